#include "kernels/glue.h"

#include "binary/elf.h"
#include "kernels/headers.h"

typedef struct {
    Buf out;
    const Program *program;
} Writer;

static Strs member_names(Arena *arena, const Writer *self, size_t source) {
    Strs spellings = {0};
    EACH(i, self->program->entries) {
        const ProgramEntry *entry = &self->program->entries.items[i];
        const Offer *offer = entry->offer;
        if (entry->source != source) continue;
        if (entry->arguments) strs_add(arena, &spellings, entry->arguments);
        if (offer->type_text) strs_add(arena, &spellings, offer->type_text);
        if (offer->template_head) strs_add(arena, &spellings, offer->template_head);
        EACH(j, offer->parameters) strs_add(arena, &spellings, offer->parameters.items[j].text);
    }
    Strs names =
        declarations_members(arena, &self->program->sources->files.items[source].declarations, spellings);
    for (const char *const *name = LIST("x", "y", "z", "w"); *name; name++)
        strs_add_new(arena, &names, *name);
    return names;
}

// A name from the command line may be a macro, and is then no member.
static void write_members(Buf *out, Strs names) {
    buf_add_str(out, "namespace cuweld_glue {\n");
    EACH(i, names)
        buf_format(
            out,
            "#ifndef %s\ncuweld_member(%s, Member%zu_)\n#else\ncuweld_member(none_, Member%zu_)\n#endif\n",
            names.items[i], names.items[i], i, i);
    buf_format(out,
               "template <class Type_, int depth_> struct Members_\n"
               "    : Same_<Row_<Node_<struct_, sizeof(Type_), alignof(Type_), %zu>",
               names.count);
    EACH(i, names) buf_format(out, ", typename Member%zu_<Type_, depth_>::type_", i);
    buf_add_str(out, ">> {};\n}\n");
}

// A template's arguments may name types that its source has no header for.
static void write_argument_headers(Writer *self, const char *arguments) {
    if (strstr(arguments, "nv_fp8")) buf_add_str(&self->out, "#include <cuda_fp8.h>\n");
    if (strstr(arguments, "_t")) buf_add_str(&self->out, "#include <stdint.h>\n");
    if (strstr(arguments, "half")) buf_add_str(&self->out, "#include <cuda_fp16.h>\n");
    if (strstr(arguments, "nv_bfloat16")) buf_add_str(&self->out, "#include <cuda_bf16.h>\n");
}

// The compiler reads the parameters again, where it read them first, to tell this overload from the others.
static const char *write_address(Writer *self, const ProgramEntry *entry) {
    Buf *out = &self->out;
    Arena *arena = out->arena;
    const Offer *offer = entry->offer;
    if (offer->kind == OFFERS_VARIABLE) return str_format(arena, "&::%s", entry->name);
    const char *arguments = offer->template_head ? str_format(arena, "<%s >", entry->arguments) : "";
    EACH(i, offer->scopes) buf_format(out, "%s { ", offer->scopes.items[i]);
    if (offer->template_head) buf_format(out, "template <%s> ", offer->template_head);
    buf_format(out, "using cuweld_like_%zu = void(", entry->number);
    EACH(i, offer->parameters) buf_format(out, "%s%s", i ? ", " : "", offer->parameters.items[i].text);
    buf_add_str(out, ");");
    // From outside an unnamed namespace, a name such as `norm` finds CUDA's function first.
    bool unnamed = offer->scopes.count && str_equal(LAST(offer->scopes), "namespace");
    if (unnamed)
        buf_format(
            out, " struct cuweld_inside_%zu { static constexpr cuweld_like_%zu%s *cuweld_kernel = &%s%s; };",
            entry->number, entry->number, arguments, offer->name, arguments);
    EACH(i, offer->scopes) buf_add_str(out, " }");
    buf_add_char(out, '\n');

    const char *scope = offer_full_name(arena, &(Offer){.namespaces = offer->namespaces, .name = ""});
    if (unnamed) return str_format(arena, "+::%scuweld_inside_%zu::cuweld_kernel", scope, entry->number);
    return str_format(arena,
                      offer->kind == OFFERS_KERNEL
                          ? "static_cast< ::%scuweld_like_%zu%s *>(&::%s)"
                          : "cuweld_glue::Pick_< ::%scuweld_like_%zu%s>::from_(&::%s)",
                      scope, entry->number, arguments, entry->name);
}

static void write_finder(Writer *self, const ProgramEntry *entry, const char *address) {
    Buf *out = &self->out;
    bool on_cpu = self->program->sources->on_cpu, kernel = entry->offer->kind == OFFERS_KERNEL;
    if (on_cpu && kernel)
        buf_format(out,
                   "static void cuweld_thread_%zu(void **cuweld_arguments) {\n"
                   "    cuweld_glue::call_(%s, cuweld_arguments, nullptr);\n}\n",
                   entry->number, address);
    if (kernel && !on_cpu)
        buf_format(out,
                   "cuweld_export const char *" GLUE_NAME_SYMBOL
                   "() {\n    return cuweld_glue::name_of_((const void *)%s);\n}\n",
                   entry->number, address);
    buf_format(out, "cuweld_export int " GLUE_FIND_SYMBOL "(void **cuweld_found) {\n", entry->number);
    if (on_cpu && kernel)
        buf_format(out, "    *cuweld_found = (void *)cuweld_thread_%zu;\n    return 0;\n}\n", entry->number);
    else if (on_cpu || entry->offer->managed)
        buf_format(out, "    *cuweld_found = (void *)%s;\n    return 0;\n}\n", address);
    else if (kernel)
        buf_format(out,
                   "    return cudaGetFuncBySymbol((cudaFunction_t *)cuweld_found, (const void *)%s);\n}\n",
                   address);
    else
        buf_format(out, "    return cudaGetSymbolAddress(cuweld_found, (const void *)%s);\n}\n", address);
}

// Only XLA calls it, so its type says no more than that it is there.
static void write_handler(Buf *out, const ProgramEntry *entry) {
    buf_format(out, "cuweld_describe(" GLUE_TYPE_SYMBOL ", cuweld_glue::Of_<void *, 0>)\n", entry->number);
    buf_format(out,
               "cuweld_export int " GLUE_FIND_SYMBOL "(void **cuweld_found) {\n"
               "    *cuweld_found = (void *)+::%s;\n    return 0;\n}\n",
               entry->number, entry->name);
}

// An inner condition may be malformed where an outer one fails, as after `#ifdef __has_feature`.
static void open_guard(Buf *out, const ProgramEntry *entry) {
    Strs conditions = str_split(out->arena, entry->offer->guard, "\n");
    EACH(i, conditions) buf_format(out, "#if %s\n", conditions.items[i]);
    buf_format(out, "#define cuweld_has_%zu\n", entry->number);
    EACH(i, conditions) buf_add_str(out, "#endif\n");
    buf_format(out, "#ifdef cuweld_has_%zu\n", entry->number);
}

static void write_entry(Writer *self, const ProgramEntry *entry) {
    Buf *out = &self->out;
    const Offer *offer = entry->offer;
    bool nvrtc = self->program->builder == BUILT_BY_NVRTC;
    if (offer->guard) open_guard(out, entry);
    if (offer->kind == OFFERS_HANDLER) {
        write_handler(out, entry);
        if (offer->guard) buf_add_str(out, "#endif\n");
        return;
    }
    const char *address = write_address(self, entry);
    buf_format(out, "cuweld_describe(" GLUE_TYPE_SYMBOL ", decltype(cuweld_glue::%s(%s)))\n", entry->number,
               offer->kind == OFFERS_VARIABLE ? "variable_at_" : "signature_of_", address);
    if (nvrtc)
        buf_format(out, "#define " GLUE_ADDRESS_MACRO " %s\n", entry->number, address);
    else if (offer->kind != OFFERS_FUNCTION)
        write_finder(self, entry, address);
    else
        buf_format(out,
                   "cuweld_export int " GLUE_CALL_SYMBOL
                   "(void **cuweld_arguments, void *cuweld_result, char *cuweld_message) {\n"
                   "    return cuweld_glue::guarded_call_(%s, cuweld_arguments, cuweld_result, "
                   "cuweld_message);\n}\n",
                   entry->number, address);
    if (offer->guard && nvrtc)
        buf_format(out,
                   "#else\n__device__ char cuweld_absent_%zu;\n#define " GLUE_ADDRESS_MACRO
                   " &cuweld_absent_%zu\n",
                   entry->number, entry->number, entry->number);
    if (offer->guard) buf_add_str(out, "#endif\n");
}

static void write_preamble(Writer *self, Language language) {
    Buf *out = &self->out;
    const KernelSources *sources = self->program->sources;
    if (self->program->builder == BUILT_BY_NVRTC) {
        buf_add_str(out, "#include \"cuweld_prelude.h\"\n#include \"cuweld_describe.h\"\n");
        return;
    }
    if (sources->on_cpu && language == LANGUAGE_CUDA)
        buf_format(out, "#define CUWELD_ARCH %d\n", sources->cpu_arch);
    if (self->program->builder == BUILT_BY_NVCC) buf_add_str(out, "#define CUWELD_WITH_NAMES\n");
    if (sources->on_cpu || sources->inputs.needs.compiles_cuda)
        buf_format(out, "#define CUWELD_WITH_RUNTIME\n#include <%s>\n",
                   sources->on_cpu ? "cuweld_cpu.h" : "cuda_runtime.h");
    buf_add_str(out, "#include \"cuweld_describe.h\"\n#include \"cuweld_call.h\"\n");
}

bool glue_write(Arena *arena, const Program *program, size_t source, const char *path, Glue *glue,
                Error *error) {
    bool has_quote = strchr(path, '"');
    if (strpbrk(path, "\r\n") || (has_quote && strchr(path, '>'))) {
        fail(error, ERR_UNSUPPORTED, "no #include can name %s", path);
        return error_hint(error, "rename the file or its folder");
    }
    Writer self = {.out = {.arena = arena}, .program = program};
    glue->member_names = member_names(arena, &self, source);
    write_preamble(&self, program->sources->files.items[source].source.language);
    write_members(&self.out, glue->member_names);
    EACH(i, program->entries) {
        const ProgramEntry *entry = &program->entries.items[i];
        if (entry->source == source && entry->arguments) write_argument_headers(&self, entry->arguments);
    }
    if (program->sources->inputs.needs.uses_torch) buf_add_str(&self.out, glue_header("torch_types.cuh"));
    buf_format(&self.out, has_quote ? "#include <%s>\n" : "#include \"%s\"\n", path);
    EACH(i, program->entries) {
        if (program->entries.items[i].source == source) write_entry(&self, &program->entries.items[i]);
    }
    glue->text = buf_str(&self.out);
    return true;
}

bool glue_read_types(Arena *arena, Program *program, size_t source, const Glue *glue, Bytes binary,
                     Error *error) {
    Elf elf;
    const char *what = program->sources->inputs.name;
    if (!elf_read(arena, binary, what, &elf, error)) return false;
    ElfSymbols symbols =
        elf_symbols(arena, &elf, elf.machine == ELF_MACHINE_CUDA ? SECTION_SYMTAB : SECTION_DYNSYM);
    EACH(i, program->entries) {
        ProgramEntry *entry = &program->entries.items[i];
        if (entry->source != source || entry->type) continue;
        const char *name = str_format(arena, GLUE_TYPE_SYMBOL, entry->number);
        const ElfSymbol *found = NULL;
        EACH(j, symbols) {
            if (str_equal(symbols.items[j].name, name)) found = &symbols.items[j];
        }
        if (found) {
            Bytes content = elf_symbol_content(found);
            entry->description = (Bytes){str_slice(arena, content.data, content.size), content.size};
            entry->member_names = glue->member_names;
            entry->type = type_read(arena, entry->description, entry->member_names);
        }
        if (!entry->type && (found || !entry->offer->guard))
            return fail(error, ERR_BINARY_UNREADABLE, "the build of %s does not describe %s", what,
                        entry->name);
    }
    return true;
}
