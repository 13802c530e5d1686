#include "install/targets.h"

#include "base/path.h"
#include "os/files.h"
#include "os/locale.h"

enum { DEEPEST_FILE = 16 };

void target_add_words(Arena *arena, InstallTarget target, Strs *words) {
    if (target.kind != TARGET_PLAIN) strs_add(arena, words, target.kind == TARGET_FILE ? "-r" : "-e");
    strs_add(arena, words, target.text);
}

// NULL if the line does not start with one of the option's names.
static const char *option_value(Arena *arena, const char *line, const char *name, const char *alias) {
    const char *rest = str_after(line, name);
    if (!rest && alias) rest = str_after(line, alias);
    return rest ? str_trim(arena, rest + (*rest == '=')) : NULL;
}

static const char *without_comment(Arena *arena, const char *line) {
    size_t size = 0;
    while (line[size] && !(line[size] == '#' && (!size || is_space(line[size - 1])))) size++;
    return str_trim(arena, str_slice(arena, line, size));
}

static void add_lines(Arena *arena, const char *path, int depth, InstallTargets *all, Strs *index_options) {
    static const char *const of_index[][2] = {
        {"--index-url", "-i"}, {"--extra-index-url", NULL}, {"--find-links", "-f"}};
    Bytes bytes;
    if (depth == DEEPEST_FILE || !os_read_file(arena, path, &bytes)) return; // the installer will say why
    const char *text = str_replace(arena, os_decode_source(arena, bytes).data, "\xEF\xBB\xBF", "");
    Strs lines =
        str_split(arena, str_replace(arena, str_replace(arena, text, "\r\n", "\n"), "\\\n", ""), "\r\n");
    EACH(i, lines) {
        const char *line = without_comment(arena, lines.items[i]), *value, *hashes = strstr(line, " --");
        if ((value = option_value(arena, line, "--requirement", "-r")))
            add_lines(arena, path_absolute(arena, path_parent(arena, path), value), depth + 1, all,
                      index_options);
        else if ((value = option_value(arena, line, "--editable", "-e")))
            PUSH(arena, all, (InstallTarget){TARGET_EDITABLE, value});
        else if (*line && *line != '-')
            PUSH(arena, all,
                 (InstallTarget){TARGET_PLAIN,
                                 hashes ? str_slice(arena, line, (size_t)(hashes - line)) : line});
        for (size_t k = 0; k < COUNT_OF(of_index); k++)
            if ((value = option_value(arena, line, of_index[k][0], of_index[k][1])))
                STRS_ADD(arena, index_options, of_index[k][0], value);
    }
}

InstallTargets targets_expand(Arena *arena, const char *cwd, InstallTargets targets, Strs *index_options) {
    InstallTargets all = {0};
    EACH(i, targets) {
        if (targets.items[i].kind == TARGET_FILE)
            add_lines(arena, path_absolute(arena, cwd, targets.items[i].text), 0, &all, index_options);
        else
            PUSH(arena, &all, targets.items[i]);
    }
    return all;
}

static const char *normalised(Arena *arena, const char *text) {
    return strs_join(arena, str_split(arena, str_lower(arena, text), "-_."), "-");
}

const char *requirement_name(Arena *arena, const char *requirement) {
    requirement = str_trim(arena, requirement);
    size_t size = 0;
    while (is_word_char(requirement[size]) || (size && requirement[size] && strchr("-.", requirement[size])))
        size++;
    const char *name = str_slice(arena, requirement, size);
    if (!size || !strchr(" \t[(<>=!~;@", requirement[size]) ||
        str_in(path_suffix(name), LIST(".whl", ".gz", ".zip")))
        return NULL;
    return normalised(arena, name);
}

bool target_means(Arena *arena, const char *cwd, InstallTarget target, const char *name, const char *url) {
    const char *named = target.kind == TARGET_PLAIN ? requirement_name(arena, target.text) : NULL;
    if (named) return str_equal(named, name);
    const char *place = str_after(url, "file://"),
               *text = str_slice(arena, target.text, strcspn(target.text, "["));
    if (strstr(text, "://"))
        return (*url && strstr(text, url)) ||
               strstr(normalised(arena, text), str_format(arena, "egg=%s", name));
    const char *path = os_real_path(arena, path_absolute(arena, cwd, text));
    if (!path) return false;
    return (place && path_equal(path, str_replace(arena, place + ON_WINDOWS, "%20", " "))) ||
           str_equal(normalised(arena, path_name(path)), name);
}

bool is_torch_or_companion(const char *name) {
    return str_in(name, LIST("torch", "torchvision", "torchaudio"));
}
