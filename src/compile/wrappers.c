#include "compile/wrappers.h"

#include "base/path.h"
#include "base/shell.h"
#include "host/probe.h"
#include "host/tools.h"

typedef struct {
    Arena *arena;
    const Machine *machine;
    Hasher commands, local;
    Wrapping result;
} Asker;

static void read_command(Asker *self, const char *line) {
    Strs words = {0};
    if (!shell_split(self->arena, line, &words) || !words.count) {
        self->result.unknown = true;
        return;
    }
    EACH(i, words) {
        // clang's note of the current folder
        if (!strstr(words.items[i], "-compilation-dir=")) hash_str(&self->commands, "word", words.items[i]);
    }
    const char *program = os_find_program(self->arena, self->machine->env, words.items[0]);
    if (program) hash_stamp(&self->local, program);
}

// gcc and clang start each command with a space, nvcc with "#$ ". Returns all that was printed.
static const char *ask(Asker *self, const char *const *argv) {
    Completed answer;
    bool answered = probe_ask(self->arena, self->machine, argv, &answer), any = false;
    Strs lines = str_split(self->arena, answer.err.data, "\n");
    EACH(i, lines) {
        const char *line = lines.items[i], *of_nvcc = str_after(line, "#$ ");
        if (of_nvcc ? of_nvcc[strcspn(of_nvcc, " =")] == '=' : *line != ' ') continue;
        read_command(self, of_nvcc ? of_nvcc : line);
        any = true;
    }
    self->result.unknown |= !answered || !any;
    return answer.err.data;
}

// gcc says what it was given. Of clang's own command, those that bear on preprocessing are taken.
static Strs flags_for(Asker *self, const char *program, const char *action) {
    Arena *arena = self->arena;
    const char *answer = ask(self, LIST(program, "-###", "-pipe", action, "-x", "c++", "/dev/null"));
    const char *of_gcc = line_after(arena, answer, "COLLECT_GCC_OPTIONS="),
               *of_clang = line_after(arena, answer, "\"-cc1\"");
    Strs words = {0}, flags = {0};
    shell_split(arena, of_gcc ? of_gcc : of_clang ? of_clang : "", &words);
    EACH(i, words) {
        const char *word = words.items[i];
        bool has_value = !of_gcc && i + 1 < words.count &&
                         str_in(word, LIST("-D", "-U", "-I", "-isystem", "-iquote", "-include", "-target-cpu",
                                           "-target-feature"));
        if (of_gcc ? !str_equal(word, action)
                   : has_value || str_starts_any(word, LIST("-std", "-O", "-fopenmp")))
            strs_add(arena, &flags, word);
        if (has_value) strs_add(arena, &flags, words.items[++i]);
    }
    return flags;
}

// -pipe, -save-temps and --keep spare the commands their random names.
static void ask_host_compiler(Asker *self, const char *program) {
    Strs compiling = flags_for(self, program, "-c"), preprocessing = flags_for(self, program, "-E");
    strs_extend(self->arena, &self->result.flags, compiling);
    self->result.preprocesses_otherwise |=
        !str_equal(strs_join(self->arena, compiling, "\n"), strs_join(self->arena, preprocessing, "\n"));
    ask(self, LIST(program, "-###", "-save-temps", "/dev/null"));
}

// Debian's nvcc is such a script, and asking nvcc takes longer than all the rest of a warm load.
static bool only_passes_on(Arena *arena, const char *script) {
    Strs lines = str_split(arena, file_text(arena, script), "\n"), words = {0};
    EACH(i, lines) {
        if (*lines.items[i] != '#') strs_extend(arena, &words, str_split(arena, lines.items[i], " \t"));
    }
    return words.count == 3 && str_equal(words.items[0], "exec") && path_is_absolute(words.items[1]) &&
           !strpbrk(words.items[1], "$`") && !is_script(words.items[1]) &&
           str_equal(words.items[2], "\"$@\"");
}

Wrapping wrappers_ask(Arena *arena, const Machine *machine, const Plan *plan) {
    Asker self = {.arena = arena, .machine = machine, .commands = hash_begin(), .local = hash_begin()};
    bool asks_nvcc = plan->nvcc && is_script(plan->nvcc) && !only_passes_on(arena, plan->nvcc);
    if (!asks_nvcc && !plan->wrappers.count) return self.result;
    EACH(i, plan->wrappers) {
        hash_script_variables(arena, &self.local, machine, plan->wrappers.items[i]);
        ask_host_compiler(&self, plan->wrappers.items[i]);
    }
    if (asks_nvcc) {
        hash_script_variables(arena, &self.local, machine, plan->nvcc);
        ask(&self,
            LIST(plan->nvcc, "-ccbin", plan->nvcc_host, "--dryrun", "--keep", "-c", "-x", "cu", "/dev/null"));
    }
    self.result.commands = hash_end(&self.commands);
    self.result.local = hash_end(&self.local);
    return self.result;
}
