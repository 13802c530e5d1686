#include "host/windows_run.h"

#include "base/env.h"
#include "base/path.h"
#include "base/shell.h"
#include "host/folders.h"
#include "os/files.h"
#include "os/locale.h"

// Windows allows 32,767 characters.
enum { LONGEST_COMMAND = 30000, LONGEST_CURRENT_FOLDER = 250 };

typedef struct {
    Arena *arena;
    Strs long_names, short_names; // of the folders that were respelled
    const char *unreadable;       // a path that nvcc cannot be given at all, or NULL
} Respelling;

static const char *respell_path(Respelling *self, const char *path) {
    Arena *arena = self->arena;
    const char *ascii = os_ascii_path(arena, path);
    if (!ascii && !os_ansi_text(arena, path)) self->unreadable = path;
    if (!ascii) return path;
    const char *from = path, *to = ascii;
    while (str_equal(path_name(from), path_name(to)) && !str_equal(from, to))
        from = path_parent(arena, from), to = path_parent(arena, to);
    if (!str_equal(from, to) && !strs_contain(self->short_names, to)) {
        strs_add(arena, &self->long_names, from);
        strs_add(arena, &self->short_names, to);
    }
    return ascii;
}

// A path is a whole word, or follows -I or -L. A short name has its own suffix, which must stay the source's.
static const char *respell_word(Respelling *self, const char *word) {
    if (str_starts(word, "\"-I") && str_ends(word, "\""))
        return str_format(self->arena, "\"%s\"",
                          respell_word(self, str_slice(self->arena, word + 1, strlen(word) - 2)));
    size_t option = str_starts_any(word, LIST("-I", "-L")) ? 2 : 0;
    if (str_is_ascii(word) || !path_is_absolute(word + option)) return word;
    const char *path = respell_path(self, word + option);
    const char *suffix =
        path_equal(path_suffix(path), path_suffix(word)) ? path_suffix(word) : path_suffix(path);
    return str_format(self->arena, "%.*s%.*s%s", (int)option, word, (int)(path_suffix(path) - path), path,
                      suffix);
}

static Bytes with_long_names(const Respelling *self, Bytes output) {
    Arena *arena = self->arena;
    const char *text = output.data;
    EACH(i, self->short_names) {
        const char *from = self->short_names.items[i], *to = self->long_names.items[i];
        text = str_replace(arena, str_replace(arena, text, from, to), path_native(arena, from),
                           path_native(arena, to));
    }
    return self->short_names.count ? bytes_of(text) : output;
}

// nvcc fails without a word if the name of its temporary folder is not ASCII, whatever the code page.
static const char *temporary_folder(Arena *arena, const Machine *machine, const char *folder,
                                    const char **made) {
    const char *ascii = os_ascii_path(arena, folder);
    if (ascii) return ascii;
    const char *shared = windows_folder(arena, machine, "ProgramData", "ProgramData");
    *made = str_format(arena, "%s/cuweld-%.16s", shared, digest_hex(arena, digest_of(bytes_of(folder))));
    return os_make_private_folder(arena, *made) ? *made : folder;
}

static bool write_arguments(Arena *arena, const char *path, Bytes content, Error *error) {
    return os_write_file(path, content) ||
           fail(error, ERR_IO, "cannot write %s: %s", path, os_last_error(arena));
}

static bool use_response_file(Arena *arena, Command *command, const char *folder, Error *error) {
    const char *path = path_join(arena, folder, "arguments.rsp");
    const char *text = shell_join(arena, (Strs){command->argv.items + 1, command->argv.count - 1, 0});
    command->argv.count = 1;
    strs_add_format(arena, &command->argv, "@%s", path_native(arena, path));
    return write_arguments(arena, path, os_encode_response_file(arena, text), error);
}

// nvcc reads quotes and backslashes otherwise in a file, and an option and its value must be in one place.
static bool suits_options_file(Strs words, size_t i) {
    const char *word = words.items[i], *before = words.items[i - 1];
    return str_starts_any(word, LIST("-D", "-I", "-U")) && word[2] && !strpbrk(word, "\"\\\r\n") &&
           str_is_ascii(word) && !str_starts(before, "-X") && !str_ends(before, "-options");
}

// Each run of such words gets a file, which nvcc opens in its place.
static bool use_options_files(Arena *arena, Command *command, const char *folder, Error *error) {
    enum { SHORTEST_RUN = 400 };
    Strs words = command->argv, rest = {0};
    strs_add(arena, &rest, words.items[0]);
    for (size_t i = 1, end; i < words.count; i = end) {
        for (end = i; end < words.count && suits_options_file(words, end);) end++;
        const char *text = shell_join(arena, (Strs){words.items + i, end - i, 0});
        if (strlen(text) < SHORTEST_RUN) {
            end += end == i;
            strs_extend(arena, &rest, (Strs){words.items + i, end - i, 0});
            continue;
        }
        const char *path = str_format(arena, "%s/arguments-%zu.rsp", folder, i);
        if (!write_arguments(arena, path, bytes_of(text), error)) return false;
        STRS_ADD(arena, &rest, "--options-file", path);
    }
    command->argv = rest;
    return true;
}

bool windows_run(Arena *arena, const Machine *machine, Command command, const char *folder,
                 Completed *completed, Error *error) {
    bool nvcc = path_equal(path_name(command.argv.items[0]), "nvcc.exe");
    Respelling respelling = {.arena = arena};
    command.argv = strs_copy(arena, command.argv);
    EACH(i, command.argv) {
        const char **word = &command.argv.items[i];
        if (nvcc) *word = respell_word(&respelling, *word);
        // A path on a server would pass for an option.
        if (str_starts(*word, "//")) *word = path_native(arena, *word);
    }
    if (nvcc && command.cwd && os_ascii_path(arena, command.cwd))
        command.cwd = respell_path(&respelling, command.cwd);
    if (respelling.unreadable) {
        fail(error, ERR_UNSUPPORTED, "nvcc cannot open %s", respelling.unreadable);
        error_cause(error,
                    "the system's code page lacks its characters, and its volume keeps no short names");
        return error_hint(error,
                          "move it to a folder whose name is ASCII; for the cache, set CUWELD_CACHE_DIR");
    }
    // No program can start in such a folder, so it is one of cuweld's, whose files the command names in full.
    if (command.cwd && strlen(command.cwd) > LONGEST_CURRENT_FOLDER && path_equal(command.cwd, folder))
        command.cwd = path_parent(arena, command.argv.items[0]);
    const char *made = NULL;
    if (folder) {
        if (nvcc) folder = temporary_folder(arena, machine, folder, &made);
        for (const char *const *name = LIST("TMP", "TEMP"); *name; name++)
            command.env = env_with(arena, command.env, *name, path_native(arena, folder));
        // The helper that writes PDB files ends with this command, so it must not serve others.
        command.env = env_with(arena, command.env, "_MSPDBSRV_ENDPOINT_",
                               digest_hex(arena, digest_of(bytes_of(folder))));
    }
    bool fits = !folder || strlen(shell_join(arena, command.argv)) <= LONGEST_COMMAND;
    bool ran = (fits || (nvcc ? use_options_files : use_response_file)(arena, &command, folder, error)) &&
               os_run(arena, machine->processes, &command, completed, error);
    if (made) os_remove_tree(arena, made);
    if (!ran) return false;
    completed->out = with_long_names(&respelling, os_decode_output(arena, completed->out));
    completed->err = with_long_names(&respelling, os_decode_output(arena, completed->err));
    return true;
}
