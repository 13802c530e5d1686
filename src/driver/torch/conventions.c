#include "driver/torch/conventions.h"

#include "base/env.h"
#include "base/path.h"
#include "base/shell.h"
#include "driver/recorded/module_load.h"
#include "driver/torch/compiler_variables.h"
#include "driver/torch/ninja.h"
#include "flags/effects.h"
#include "host/tools.h"
#include "os/files.h"

Machine torch_machine(Arena *arena, const Machine *machine) {
    Machine adjusted = *machine;
    const char *jobs = env_get(machine->env, "MAX_JOBS"), *cxx = env_get(machine->env, "CXX");
    if (jobs && jobs[strspn(jobs, "0123456789")])
        adjusted.env = env_with(arena, adjusted.env, "MAX_JOBS", NULL);
    if (flags_in_setting(cxx))
        adjusted.env = env_with(arena, adjusted.env, "CXX", setting_without_flags(arena, cxx));
    return adjusted;
}

bool torch_shell_words(Arena *arena, const Machine *machine, const char *cwd, const char *text, Strs *words,
                       Error *error) {
    ShellText read =
        THIS_PLATFORM->shell == SHELL_WINDOWS ? (ShellText){.arguments = text} : shell_read(arena, text);
    Strs all = {0};
    if (read.expands) {
        os_make_folders(arena, cwd);
        Command command = {.env = machine->env, .cwd = cwd};
        STRS_ADD(arena, &command.argv, "/bin/sh", "-c",
                 str_format(arena, "printf '%%s\\0' %s", read.arguments));
        Completed done;
        if (!os_run(arena, machine->processes, &command, &done, error)) return false;
        if (done.status) {
            fail(error, ERR_USAGE, "the shell cannot read the flags: %s", text);
            return error_cause(error, "%s", str_trim(arena, done.err.data));
        }
        if (done.err.size) emit(machine->events, EVENT_OUTPUT, done.err.data);
        for (size_t at = 0; at < done.out.size; at += strlen(done.out.data + at) + 1)
            strs_add(arena, &all, done.out.data + at);
    } else if (!shell_split(arena, read.arguments, &all)) {
        return fail(error, ERR_USAGE, "a quote is not closed in the flags: %s", text);
    }
    EACH(i, all) {
        if (*all.items[i]) strs_add(arena, words, all.items[i]);
    }
    return true;
}

typedef struct {
    Arena *arena;
    const Machine *machine;
    Request *request;
    const char *folder; // where torch's commands would run
    Error *error;
} FlagExpander;

static bool add_ninja_words(const FlagExpander *self, const char *text, Strs *words) {
    Map variables = {0};
    const char *cxx = env_get(self->machine->env, "CXX");
    map_put(self->arena, &variables, "cxx", (void *)(cxx ? cxx : "c++"));
    const char *line = ninja_expand(self->arena, text, &variables);
    if (line) return torch_shell_words(self->arena, self->machine, self->folder, line, words, self->error);
    fail(self->error, ERR_USAGE, "a $ in the flags starts no variable of ninja's: %s", text);
    return error_hint(self->error, "as in torch's builder, write $$ for a $ that the shell is to see");
}

static bool expand_list(const FlagExpander *self, Strs *list) {
    const char *text = strs_join(self->arena, *list, " ");
    *list = (Strs){0};
    return add_ninja_words(self, text, list);
}

// Without a -std, since torch's own comes later on the line.
static bool flags_of_variable(const FlagExpander *self, const char *name, Dialect dialect, Strs *flags) {
    const char *text = flags_in_setting(env_get(self->machine->env, name));
    Strs words = {0};
    if (text && !add_ninja_words(self, text, &words)) return false;
    *flags = flags_without(self->arena, flags_parse(self->arena, words, dialect), OPTION_STANDARD);
    return true;
}

static const char *nvcc_of_variable(const FlagExpander *self) {
    const char *setting = setting_without_flags(self->arena, env_get(self->machine->env, "PYTORCH_NVCC"));
    Strs words = {0};
    if (!setting || !shell_split(self->arena, setting, &words) || !words.count) return NULL;
    const char *name = os_is_file(setting) ? setting : LAST(words);
    const char *program = find_tool(self->arena, self->machine, name);
    return program ? program : name;
}

static bool add_compiler_variables(const FlagExpander *self) {
    Request *request = self->request;
    Strs of_cxx = {0}, of_nvcc = {0};
    if (!flags_of_variable(self, "CXX", DIALECT_GCC, &of_cxx)) return false;
    request->ldflags = both_lists(self->arena, of_cxx, request->ldflags);
    // Setuptools has put CXX's among the flags, and does not know PYTORCH_NVCC.
    if (request->torch.without_ninja) return true;
    if (!flags_of_variable(self, "PYTORCH_NVCC", DIALECT_NVCC, &of_nvcc)) return false;
    request->cflags = both_lists(self->arena, of_cxx, request->cflags);
    request->cuda_flags = both_lists(self->arena, of_nvcc, request->cuda_flags);
    if (request->dlink_flags.count)
        request->dlink_flags = both_lists(self->arena, of_nvcc, request->dlink_flags);
    const char *nvcc = nvcc_of_variable(self);
    if (nvcc) request->cuda = nvcc;
    return true;
}

static bool depends_on_folder(const FlagExpander *self, Strs flags, bool is_nvcc) {
    Strs command = {0};
    strs_add(self->arena, &command, "compiler");
    strs_extend(self->arena, &command, flags);
    FlagEffects effects =
        flag_effects(self->arena, command, is_nvcc, (Strs){0}, self->machine->env, self->folder);
    return effects.uses_cwd || effects.uncached;
}

static bool expand_request(Arena *arena, const Machine *machine, Request *request, Error *error) {
    FlagExpander self = {arena, machine, request, machine->cwd, error};
    const BuilderRules *builder = request_builder(request);
    if (builder->has_ninja_folder && request->flags_dir)
        self.folder = path_absolute(arena, machine->cwd, request->flags_dir);
    if (builder->flag_item == ITEM_FOR_SHELL && request_platform(request)->shell == SHELL_POSIX &&
        !(expand_list(&self, &request->cflags) && expand_list(&self, &request->cuda_flags) &&
          expand_list(&self, &request->ldflags) && expand_list(&self, &request->torch.nvcc_flags)))
        return false;
    if (!add_compiler_variables(&self)) return false;
    // Build directories come and go, and would be part of every key that has debug information.
    bool needs_folder = builder->has_ninja_folder && (depends_on_folder(&self, request->cflags, false) ||
                                                      depends_on_folder(&self, request->cuda_flags, true) ||
                                                      depends_on_folder(&self, request->ldflags, false));
    request->flags_dir = needs_folder && os_make_folders(arena, self.folder) ? self.folder : NULL;
    return true;
}

bool torch_aware_build_job(Arena *arena, const Machine *machine, void *context, Error *error) {
    BuildJob *job = context, expanded = *job;
    if (!job->count || !request_builder(job->requests)->of_framework)
        return load_or_build(arena, machine, job, error);
    Request *requests = NEW_ARRAY(arena, Request, job->count);
    for (size_t i = 0; i < job->count; i++) {
        requests[i] = job->requests[i];
        if (!expand_request(arena, machine, &requests[i], error)) return false;
    }
    expanded.requests = requests;
    Machine adjusted = torch_machine(arena, machine);
    bool succeeded = load_or_build(arena, &adjusted, &expanded, error);
    job->built = expanded.built;
    return succeeded;
}
