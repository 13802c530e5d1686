#include "kernels/program.h"

#include "base/json.h"
#include "binary/elf.h"
#include "host/folders.h"
#include "kernels/glue.h"
#include "kernels/shared_library.h"
#include "kernels/nvrtc.h"

bool program_read_types(Arena *arena, Program *program, size_t source, Bytes binary, Strs member_names,
                        Error *error) {
    Elf elf;
    const char *what = program->sources->inputs.name;
    if (!elf_read(arena, binary, what, &elf, error)) return false;
    ElfSymbols symbols =
        elf_symbols(arena, &elf, elf.machine == ELF_MACHINE_CUDA ? SECTION_SYMTAB : SECTION_DYNSYM);
    EACH(i, program->entries) {
        Entry *entry = &program->entries.items[i];
        if (entry->source != source || entry->type) continue;
        const char *name = str_format(arena, GLUE_TYPE_SYMBOL, entry->number);
        const ElfSymbol *found = NULL;
        EACH(j, symbols) {
            if (str_equal(symbols.items[j].name, name)) found = &symbols.items[j];
        }
        if (found) entry->type = type_read(arena, elf_symbol_content(found), member_names);
        if (!entry->type && (found || !entry->offer->guard))
            return fail(error, ERR_BINARY_UNREADABLE, "the build of %s does not describe %s", what,
                        entry->name);
    }
    return true;
}

// Two sources may include one header.
static bool is_listed(Entries entries, const Offer *offer, const char *name, size_t source) {
    EACH(i, entries) {
        const Entry *other = &entries.items[i];
        if (other->source != source && str_equal(other->offer->file, offer->file) &&
            str_equal(other->name, name))
            return true;
    }
    return false;
}

static void add_entry(Arena *arena, Program *program, const Offer *offer, size_t source, const char *name) {
    size_t number = program->entries.count;
    if (!is_listed(program->entries, offer, name, source))
        PUSH(arena, &program->entries,
             (Entry){.offer = offer, .name = name, .number = number, .source = source});
}

static void list_entries(Arena *arena, Program *program, bool only_variables) {
    EACH(i, program->sources->files) {
        Offers offers = program->sources->files.items[i].declarations.offers;
        EACH(j, offers) {
            const Offer *offer = &offers.items[j];
            if (only_variables ? offer->kind == OFFERS_VARIABLE : !offer->template_head)
                add_entry(arena, program, offer, i, offer_full_name(arena, offer));
        }
    }
}

// Enough to tell overloads apart, and `m.fill[blocks, threads]` from `m.fill["float"]`.
static bool may_take(Arena *arena, const Offer *offer, WordLists arguments) {
    Strs parameters = offer->template_parameters;
    bool variadic = strstr(offer->template_head, "...");
    if (arguments.count < offer->required_arguments || (arguments.count > parameters.count && !variadic))
        return false;
    for (size_t i = 0; i < arguments.count && i < parameters.count; i++) {
        Words parameter = words_of(arena, parameters.items[i]), argument = arguments.items[i];
        bool wants_type = (word_is(parameter, 0, "typename") || word_is(parameter, 0, "class")) &&
                          !words_have(parameter, ":");
        bool wants_number =
            str_in(parameter.items[0].text, LIST("int", "unsigned", "bool", "size_t", "long"));
        bool is_number = argument.count && argument.items[0].kind == SCAN_NUMBER;
        bool is_type =
            argument.count && str_in(argument.items[0].text, LIST("float", "double", "int", "__half"));
        if ((wants_type && is_number) || (wants_number && is_type && argument.count == 1)) return false;
    }
    return true;
}

static bool list_instances(Arena *arena, Program *program, const Instance *instance, Error *error) {
    const char *text = instance->arguments;
    if (strpbrk(text, ";#{}\"\\\r\n") || strstr(text, "//") || strstr(text, "/*"))
        return fail(error, ERR_USAGE, "'%s' cannot be the template arguments of %s", text, instance->name);
    WordLists arguments = words_split(arena, words_of(arena, text));
    size_t before = program->entries.count;
    Strs heads = {0};
    EACH(i, program->sources->files) {
        Offers offers = program->sources->files.items[i].declarations.offers;
        EACH(j, offers) {
            const Offer *offer = &offers.items[j];
            if (!offer->template_head || !str_equal(offer_full_name(arena, offer), instance->name)) continue;
            strs_add_new(arena, &heads,
                         str_format(arena, "template <%s> %s", offer->template_head, instance->name));
            if (may_take(arena, offer, arguments))
                add_entry(arena, program, offer, i, str_format(arena, "%s<%s>", instance->name, text));
        }
    }
    if (program->entries.count > before) return true;
    fail(error, ERR_USAGE, "%s cannot take the template arguments <%s>", instance->name, text);
    error->causes = heads;
    return error_hint(
        error, "the template's arguments come first, then the launch's: %s[\"float\", 4][grid, block](...)",
        instance->name);
}

static const char *first_error(Arena *arena, const char *log) {
    Strs lines = str_split(arena, log, "\n");
    EACH(i, lines) {
        if (strstr(lines.items[i], "error")) return lines.items[i];
    }
    return "it gave no reason";
}

static bool lacks_tools(const Error *error) {
    return error->code == ERR_TOOLKIT_NOT_FOUND || error->code == ERR_HOST_COMPILER_NOT_FOUND ||
           error->code == ERR_TOOLKIT_INCOMPLETE || error->code == ERR_HOST_COMPILER_UNUSABLE;
}

// NVRTC has no C++ library, so what it refuses may still be good CUDA.
static bool build_with_either(Arena *arena, const Machine *machine, KernelJob *job, Error *error) {
    Program *program = &job->program;
    Error refusal = {.arena = error->arena};
    if (nvrtc_build(arena, machine, job, &refusal)) return true;
    bool refused = refusal.code == ERR_COMPILE_FAILED;
    if (!refused && refusal.code != ERR_TOOLKIT_NOT_FOUND) {
        *error = refusal;
        return false;
    }
    program->fallback = refused
                            ? str_format(arena, "%s: %s", refusal.message, first_error(arena, refusal.output))
                            : refusal.message;
    EACH(i, program->entries) program->entries.items[i].type = NULL;
    bool asked_now = program->steps_run;
    if (!shared_library_build(arena, machine, job, error)) {
        if (!refused || !lacks_tools(error)) return false;
        error_cause(&refusal, "nvcc, which accepts more, cannot be tried: %s", error->message);
        *error = refusal;
        return false;
    }
    if (asked_now)
        emit(machine->events, EVENT_NOTE, str_format(arena, "built with nvcc, since %s", program->fallback));
    return true;
}

static bool build(Arena *arena, const Machine *machine, KernelJob *job, Error *error) {
    const KernelSources *sources = job->program.sources;
    const char *given = setting_text(arena, sources->request.compiler);
    const char *compiler = given ? str_lower(arena, given) : "auto";
    if (!str_in(compiler, LIST("auto", "nvrtc", "nvcc", "clang", "clang++")))
        return fail(error, ERR_USAGE, "the compiler for bare kernels must be nvrtc, nvcc or clang, not '%s'",
                    given);
    bool insists = str_equal(compiler, "nvrtc");
    if (sources->on_cpu || (!insists && !str_equal(compiler, "auto")) || (job->base && job->base->library))
        return shared_library_build(arena, machine, job, error);
    const char *obstacle = nvrtc_obstacle(arena, sources);
    if (!insists)
        return obstacle ? shared_library_build(arena, machine, job, error)
                        : build_with_either(arena, machine, job, error);
    if (obstacle) fail(error, ERR_UNSUPPORTED, "NVRTC cannot build %s: %s", sources->inputs.name, obstacle);
    if (!obstacle && nvrtc_build(arena, machine, job, error)) return true;
    return error->hint ? false : error_hint(error, "compiler=\"nvcc\" builds any CUDA source");
}

// Templates are not in the code, so all that could change one counts too.
static Digest identity_of(Arena *arena, const Program *program) {
    const KernelSources *sources = program->sources;
    const Request *request = &sources->request;
    Hasher hasher = hash_begin();
    hash_digest(&hasher, "code", program->identity);
    hash_digest(&hasher, "sources", sources->content);
    hash_str(&hasher, "name", sources->inputs.name);
    hash_str(&hasher, "compiler", request->compiler);
    hash_strs(&hasher, "defines", request->defines);
    hash_strs(&hasher, "cflags", request->cflags);
    hash_strs(&hasher, "CUDA flags", kernel_cuda_flags(arena, sources));
    hash_number(&hasher, "debug", request->debug + 2U * request->lineinfo);
    return hash_end(&hasher);
}

// An #if that only the compiler could decide may have left the template out.
static bool check_instance(const Program *program, const Instance *instance, Error *error) {
    EACH(i, program->entries) {
        if (program->entries.items[i].offer->template_head && program->entries.items[i].type) return true;
    }
    return fail(error, ERR_USAGE, "an #if leaves the template %s out of this build", instance->name);
}

bool kernel_job(Arena *arena, const Machine *machine, void *context, Error *error) {
    enum { MOST_ATTEMPTS = 3 };
    KernelJob *job = context;
    if (job->base) {
        job->program = (Program){.sources = job->base->sources};
        Machine as_loaded = *machine;
        as_loaded.env = job->base->sources->env;
        as_loaded.cwd = job->base->sources->cwd;
        list_entries(arena, &job->program, true);
        return list_instances(arena, &job->program, &job->instance, error) &&
               kernel_sources_unchanged(job->base->sources, error) && build(arena, &as_loaded, job, error) &&
               check_instance(&job->program, &job->instance, error);
    }
    for (int attempt = 0; attempt < MOST_ATTEMPTS; attempt++) {
        KernelSources *sources = NEW(arena, KernelSources);
        job->program = (Program){.sources = sources};
        if (!kernel_sources_read(arena, machine, job->request, sources, error)) return false;
        list_entries(arena, &job->program, false);
        if (build(arena, machine, job, error)) {
            job->program.identity = identity_of(arena, &job->program);
            return true;
        }
        if (error->code != ERR_SOURCE_CHANGED) break;
    }
    return false;
}

const char *program_json(Arena *arena, const Program *program) {
    enum { REPORT_VERSION = 1 };
    const KernelSources *sources = program->sources;
    Json json = {.out = {.arena = arena}};
    json_begin_object(&json, NULL);
    json_int(&json, "version", REPORT_VERSION);
    json_str(&json, "module", program->library);
    json_str(&json, "name", sources->inputs.name);
    json_str(&json, "kind", "kernels");
    json_str(&json, "device", sources->on_cpu ? "cpu" : "gpu");
    json_str(&json, "compiler", LIST("nvrtc", "nvcc", "host")[program->builder]);
    json_int(&json, "steps_run", program->steps_run);
    json_str(&json, "cuda", program->cuda);
    json_str(&json, "host_compiler", program->host_compiler);
    json_strs(&json, "archs", program->archs);
    json_begin_array(&json, "fallbacks");
    if (program->fallback) {
        json_begin_object(&json, NULL);
        json_str(&json, "source", sources->files.items[0].source.path);
        json_str(&json, "reason", program->fallback);
        json_end_object(&json);
    }
    json_end_array(&json);
    json_end_object(&json);
    return buf_str(&json.out);
}
