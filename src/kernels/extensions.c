#include "kernels/extensions.h"

#include "base/path.h"
#include "binary/kernel_file.h"
#include "driver/deliver.h"
#include "driver/report.h"
#include "kernels/builders.h"
#include "kernels/saved_program.h"
#include "os/files.h"
#include "plan/configured.h"

#define LOADER_MARK "# Written by cuweld, and replaced by each build."
#define LIBRARY_SUFFIX KERNEL_FILE_SUFFIX ".so"

static const char loader[] = LOADER_MARK
    "\n"
    "import os\n"
    "import sys\n"
    "\n"
    "import cuweld\n"
    "\n"
    "sys.modules[__name__] = cuweld.load(os.path.splitext(__file__)[0] + \"" KERNEL_FILE_SUFFIX "\")\n";

// Delivery

static bool is_old_library(Arena *arena, const char *file, const char *name) {
    return str_starts(file, str_format(arena, "lib%s.", name)) && str_ends(file, LIBRARY_SUFFIX);
}

// Nothing of the user's is replaced, and nothing that Python would prefer stays unnoticed.
static bool check_folder(Arena *arena, const char *folder, const char *name, Error *error) {
    Strs files = os_list_folder(arena, folder);
    EACH(i, files) {
        const char *rest = str_after(files.items[i], name), *path = path_join(arena, folder, files.items[i]);
        Bytes text = {"", 0};
        if (!rest) continue;
        bool is_module = *rest == '.' && (str_ends(rest, ".so") || str_ends(rest, ".pyd")) &&
                         !str_ends(rest, LIBRARY_SUFFIX);
        if (is_module || (!*rest && os_is_file(path_join(arena, path, "__init__.py")))) {
            fail(error, ERR_MODULE_NAME, "Python would import %s in place of the kernels of %s", path, name);
            return error_hint(error, "remove it, or give the kernels another name");
        }
        if (!str_in(rest, LIST(".py", KERNEL_FILE_SUFFIX))) continue;
        os_read_file(arena, path, &text);
        if (str_starts(text.data, LOADER_MARK) || is_kernel_file(text)) continue;
        fail(error, ERR_MODULE_NAME, "the kernels of %s would replace %s, which cuweld did not write", name,
             path);
        return error_hint(error, "give them another name or output folder");
    }
    return true;
}

static bool write_file(Arena *arena, const char *path, Bytes content, BuiltExtension *result, Error *error) {
    Bytes old;
    strs_add(arena, &result->files, path);
    return (os_read_file(arena, path, &old) && old.size == content.size &&
            !memcmp(old.data, content.data, old.size)) ||
           cache_put_named(arena, path, content, false) ||
           fail(error, ERR_IO, "cannot write %s: %s", path, os_last_error(arena));
}

// Named after its content, since the dynamic loader would take a new one for the old one of its path.
static const char *deliver_library(Arena *arena, const Machine *machine, const KernelJob *job,
                                   const char *folder, BuiltExtension *result, Error *error) {
    Built built = *job->library;
    Digest digest;
    if (!digest_of_file(built.outcome.binary, &digest, &(uint64_t){0})) {
        fail(error, ERR_IO, "cannot read %s: %s", built.outcome.binary, os_last_error(arena));
        return NULL;
    }
    built.request.output_dir = folder;
    built.plan.file_name =
        str_format(arena, "lib%s.%.12s" LIBRARY_SUFFIX, built.plan.name, digest_hex(arena, digest));
    if (!deliver(arena, machine, &built, error)) return NULL;
    strs_add(arena, &result->files, built.path);
    return built.plan.file_name;
}

static bool deliver_kernels(Arena *arena, const Machine *machine, KernelJob *job, BuiltExtension *result,
                            Error *error) {
    Program *program = &job->program;
    const char *name = program->sources->inputs.name, *library = NULL;
    const char *folder = path_absolute(arena, machine->cwd, job->request->output_dir);
    if (!check_folder(arena, folder, name, error) ||
        (program->library && !(library = deliver_library(arena, machine, job, folder, result, error))))
        return false;
    Bytes saved = program_save(arena, program, library);
    program->file = str_format(arena, "%s" KERNEL_FILE_SUFFIX, path_join(arena, folder, name));
    result->kernels = program;
    result->path = str_format(arena, "%s.py", path_join(arena, folder, name));
    if (!write_file(arena, program->file, saved, result, error) ||
        !write_file(arena, result->path, bytes_of(loader), result, error))
        return false;
    Strs files = os_list_folder(arena, folder);
    EACH(i, files) {
        if (is_old_library(arena, files.items[i], name) && !str_equal(files.items[i], library))
            os_remove_tree(arena, path_join(arena, folder, files.items[i]));
    }
    if (job->request->wheel_root && strchr(machine->cwd + 1, '/') &&
        bytes_find(saved, str_format(arena, "%s/", machine->cwd)))
        emit(machine->events, EVENT_WARNING,
             str_format(arena, "%s holds this machine's path %s, from debug information or an assert",
                        path_name(program->file), machine->cwd));
    return true;
}

// Building

static const char *importable(Arena *arena, const char *name) {
    Buf out = {.arena = arena};
    if (is_digit(*name)) buf_add_char(&out, '_');
    for (; *name; name++) buf_add_char(&out, (char)(is_word_char(*name) ? *name : '_'));
    return buf_str(&out);
}

// If its sources have no binding, the request as bare kernels take it, with all that its features add.
static bool read_as_kernels(Arena *arena, const Machine *machine, Request *request, Strs *warnings) {
    Request configured = *request;
    Error error = {.arena = arena};
    Inputs inputs;
    if (request->kind != KIND_MODULE || request->framework.row ||
        !request_configure(arena, machine, &configured, warnings, &error) ||
        inputs_read(arena, machine, &configured, &inputs, &error) || error.code != ERR_NO_BINDING)
        return false;
    *request = configured;
    request->features.ignored = true;
    request->kind = KIND_SHARED;
    request->kernels.only_torch_headers = true;
    request->abi3 = 0;
    request->name =
        importable(arena, request->name ? request->name : path_stem(arena, inputs.sources.items[0].path));
    if (request->wheel_root) request->device = "gpu";
    return true;
}

static bool build_apart(Arena *arena, const Machine *machine, ExtensionsJob *job, Error *error) {
    size_t count = job->build.count;
    Request *all = NEW_ARRAY(arena, Request, count), *others = NEW_ARRAY(arena, Request, count);
    bool *is_bare = NEW_ARRAY(arena, bool, count);
    BuildJob rest = {.requests = others, .options = job->build.options};
    for (size_t i = 0; i < count; i++) {
        Strs warnings = {0};
        all[i] = job->build.requests[i];
        is_bare[i] = read_as_kernels(arena, machine, &all[i], &warnings);
        if (!is_bare[i]) others[rest.count++] = all[i];
        for (size_t j = 0; is_bare[i] && j < warnings.count; j++)
            emit(machine->events, EVENT_WARNING, warnings.items[j]);
    }
    if (rest.options.compile_commands &&
        !build_describe_only(arena, machine, &(BuildJob){all, count, rest.options, NULL}, error))
        return false;
    rest.options.compile_commands = NULL;
    for (size_t i = 0; i < count; i++) {
        if (!is_bare[i]) continue;
        KernelJob *kernels = NEW(arena, KernelJob);
        *kernels = (KernelJob){.request = &all[i], .options = rest.options};
        if (!kernel_job(arena, machine, kernels, error) ||
            !deliver_kernels(arena, machine, kernels, &job->results[i], error))
            return false;
    }
    job->built_count = rest.count;
    bool built = build_job(arena, machine, &rest, error);
    job->build.built = rest.built;
    return built;
}

bool extensions_job(Arena *arena, const Machine *machine, void *context, Error *error) {
    ExtensionsJob *job = context;
    job->results = NEW_ARRAY(arena, BuiltExtension, job->build.count);
    job->built_count = job->build.count;
    // A missing binding is found before anything is compiled.
    if (!build_job(arena, machine, &job->build, error)) {
        if (error->code != ERR_NO_BINDING) return false;
        *error = (Error){.arena = error->arena};
        if (!build_apart(arena, machine, job, error)) return false;
    }
    const Built *built = job->build.built;
    for (BuiltExtension *result = job->results; result < job->results + job->build.count; result++) {
        if (result->kernels) continue;
        *result = (BuiltExtension){.built = built, .path = built->path};
        built++;
    }
    return true;
}

// Reports

const char *extension_json(Arena *arena, const BuiltExtension *extension) {
    return extension->built ? report_json(arena, extension->built) : program_json(arena, extension->kernels);
}

const char *extensions_json(Arena *arena, const ExtensionsJob *job) {
    const BuiltExtension *results = job->results;
    Json json = {.out = {.arena = arena}};
    int kernel_steps = 0;
    for (size_t i = 0; i < job->build.count; i++)
        kernel_steps += results[i].kernels ? results[i].kernels->steps_run : 0;
    json_begin_object(&json, NULL);
    if (job->built_count) {
        report_add_summary(&json, job->build.built, job->built_count, kernel_steps);
    } else {
        Program first = *results->kernels;
        first.steps_run = kernel_steps;
        program_add_report(&json, &first);
    }
    json_begin_array(&json, "extensions");
    for (size_t i = 0; i < job->build.count; i++) {
        if (results[i].built) {
            report_add(&json, results[i].built);
            continue;
        }
        json_begin_object(&json, NULL);
        program_add_report(&json, results[i].kernels);
        json_end_object(&json);
    }
    json_end_array(&json);
    return report_end(&json);
}
