#include "diagnose/unresolved.h"

#include "base/path.h"
#include "binary/contents.h"
#include "loader/demangle.h"

enum { MOST_NAMED = 6 };

// A symbol's qualified name, as it is mangled, without ABI tags, template arguments and parameters.
typedef struct {
    Bytes qualified, last;
    bool is_template;
} Name;

static Name name_of(const char *symbol) {
    const char *at = str_after(symbol, "_Z");
    if (!at) return (Name){bytes_of(symbol), bytes_of(symbol), false};
    bool nested = *at == 'N';
    at += nested ? 1 + strspn(at + 1, "KVRO") : 0;
    Name name = {.qualified = {at, 0}, .last = {at, 0}};
    at += str_starts(at, "St") ? 2 : 0;
    for (bool more = is_digit(*at); more; more = nested && is_digit(*at)) {
        size_t length = (size_t)leading_number(at, &at);
        name.last = (Bytes){at, strnlen(at, length)};
        at += name.last.size;
    }
    if (nested && (*at == 'C' || *at == 'D') && is_digit(at[1])) at += 2; // a constructor or destructor
    name.is_template = *at == 'I';
    if (name.last.size) name.qualified.size = (size_t)(at - name.qualified.data);
    return name;
}

static bool bytes_equal(Bytes a, Bytes b) { return a.size == b.size && memcmp(a.data, b.data, a.size) == 0; }

typedef struct {
    const char *symbol, *file;
    enum { NO_TWIN, OTHER_SIGNATURE, OTHER_LINKAGE, OTHER_ABI } kind;
} Twin;

static Twin compare(const char *wanted, Name name, const char *defined) {
    Name other = name_of(defined);
    Twin twin = {.symbol = defined};
    if (!name.last.size || !bytes_equal(name.last, other.last)) return twin;
    if (str_starts(wanted, "_Z") != str_starts(defined, "_Z")) {
        if (!str_starts(wanted, "_ZN") && !str_starts(defined, "_ZN")) twin.kind = OTHER_LINKAGE;
    } else if (bytes_equal(name.qualified, other.qualified)) {
        CxxAbi ours = symbol_cxx_abi(wanted), theirs = symbol_cxx_abi(defined);
        bool tagged = strstr(wanted, "B5cxx11") || strstr(defined, "B5cxx11");
        twin.kind = ours != theirs && ((ours && theirs) || tagged) ? OTHER_ABI : OTHER_SIGNATURE;
    }
    return twin;
}

// What is defined under the same name. A module's own functions may be hidden, so its full table counts.
static Twin find_twin(const Loader *loader, const char *wanted) {
    Name name = name_of(wanted);
    Twin best = {0};
    EACH(i, loader->loaded) {
        const Loaded *library = loader->loaded.items[i];
        Arena *scratch = arena_new();
        bool is_user = !dynamic_defines(&library->dynamic, "Py_Initialize") &&
                       !is_torch_library(path_name(library->path));
        ElfSymbols symbols = is_user ? elf_symbols(scratch, &library->elf, SECTION_SYMTAB) : (ElfSymbols){0};
        if (!symbols.count) symbols = elf_symbols(scratch, &library->elf, SECTION_DYNSYM);
        EACH(j, symbols) {
            Twin twin = symbols.items[j].section ? compare(wanted, name, symbols.items[j].name) : (Twin){0};
            if (twin.kind > best.kind) best = (Twin){twin.symbol, path_name(library->path), twin.kind};
        }
        arena_free(scratch);
    }
    return best;
}

static bool is_python_symbol(const char *symbol) { return str_starts_any(symbol, LIST("Py", "_Py")); }

static const char *readable(const Loader *loader, const char *symbol) {
    return demangled(loader->arena, loader->machine, (Strs){&symbol, 1, 0}).items[0];
}

static void explain_twin(const Loader *loader, const char *symbol, Twin twin, Finding *finding) {
    Arena *arena = loader->arena;
    bool is_frameworks = finding->code == ERR_ABI_MISMATCH;
    if (twin.kind == OTHER_ABI) {
        int theirs = symbol_cxx_abi(twin.symbol) == CXX_ABI_11;
        finding->code = ERR_ABI_MISMATCH;
        finding->cause = str_format(arena, "%s has it for the other C++ ABI, _GLIBCXX_USE_CXX11_ABI=%d",
                                    twin.file, theirs);
        finding->remedy = str_format(arena, "rebuild with `-D_GLIBCXX_USE_CXX11_ABI=%d`", theirs);
    } else if (twin.kind == OTHER_LINKAGE) {
        finding->cause = str_format(arena, "%s defines it with %s linkage", twin.file,
                                    str_starts(symbol, "_Z") ? "C" : "C++");
        finding->remedy = "make the declaration and the definition both extern \"C\"";
    } else if (is_frameworks) {
        finding->cause =
            str_format(arena, "%s; %s has %s", finding->cause, twin.file, readable(loader, twin.symbol));
    } else {
        finding->cause = str_format(arena, "%s has %s instead", twin.file, readable(loader, twin.symbol));
        finding->remedy = "make the declaration match the definition";
    }
}

static Finding explain(const Loader *loader, const char *symbol, const Torch *torch, const Needs *needs) {
    Arena *arena = loader->arena;
    const Loaded *unlinked = loader_local_definer(loader, symbol);
    if (unlinked) {
        const char *file = path_name(unlinked->path), *name = str_starts(file, "lib") ? file + 3 : file;
        return (Finding){.code = ERR_UNDEFINED_SYMBOL,
                         .cause = str_format(arena, "%s defines it, and the binary does not link that", file),
                         .remedy = str_format(arena, "link it with `-l%.*s`", (int)strcspn(name, "."), name)};
    }
    Findings known = diagnose_log(arena, loader->machine, needs,
                                  bytes_of(str_format(arena, "undefined symbol: %s\n", symbol)));
    Finding finding = known.count ? known.items[0]
                                  : (Finding){.code = ERR_UNDEFINED_SYMBOL,
                                              .remedy = error_code_remedy(ERR_UNDEFINED_SYMBOL)};
    bool plain = finding.code == ERR_UNDEFINED_SYMBOL;
    if (plain) finding.cause = "neither the binary nor a library that it loads defines it";
    if (plain && str_starts(symbol, "_Z"))
        finding.remedy = "add the source file or library that defines it to the build";
    if (torch && finding.code == ERR_ABI_MISMATCH)
        finding.cause =
            strstr(symbol, "4cuda") && !torch->cuda.major
                ? "the installed torch has no CUDA"
                : str_format(arena, "the installed torch %s lacks it, so the binary was built for another",
                             version_text(arena, torch->version));
    Twin twin = find_twin(loader, symbol);
    if (is_python_symbol(symbol)) {
        finding.code = ERR_ABI_MISMATCH;
        finding.cause = "this Python lacks it, so the binary was built for another version";
        finding.remedy = "rebuild it with this Python's headers";
    } else if (plain && name_of(symbol).is_template && twin.kind != OTHER_ABI) {
        finding.cause = "it is a template, and no source instantiates it with these arguments";
        finding.remedy = "instantiate it explicitly beside its definition, or move that to the header";
    } else if (twin.kind) {
        explain_twin(loader, symbol, twin, &finding);
    } else if (plain && str_starts_any(symbol, LIST("_ZTV", "_ZTI"))) {
        finding.cause = "the class's first virtual function is declared, and defined nowhere";
    }
    return finding;
}

Unresolved unresolved_symbols(const Loader *loader, Strs imports, const Torch *torch, const Needs *needs) {
    Unresolved unresolved = {0};
    Strs symbols = {0};
    // sys.executable may be a wrapper, which says nothing of the interpreter behind it.
    bool sees_python = loader_defines(loader, "Py_Initialize");
    EACH(i, imports) {
        if (!sees_python && is_python_symbol(imports.items[i])) continue;
        if (!loader_defines(loader, imports.items[i]) && unresolved.count++ < MOST_NAMED)
            strs_add(loader->arena, &symbols, imports.items[i]);
    }
    if (!symbols.count) return unresolved;
    unresolved.names = demangled(loader->arena, loader->machine, symbols);
    unresolved.finding = explain(loader, symbols.items[0], torch, needs);
    unresolved.finding.evidence = symbols.items[0];
    return unresolved;
}

const char *unresolved_others(Arena *arena, const Unresolved *unresolved) {
    if (unresolved->count < 2) return NULL;
    Strs names = {unresolved->names.items + 1, unresolved->names.count - 1, 0};
    size_t more = unresolved->count - unresolved->names.count;
    return str_format(arena, "also undefined: %s%s", strs_join(arena, names, "; "),
                      more ? str_format(arena, "; and %zu more", more) : "");
}
