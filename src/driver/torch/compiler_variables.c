#include "driver/torch/compiler_variables.h"

#include "base/env.h"
#include "base/path.h"
#include "base/shell.h"
#include "host/tools.h"
#include "os/files.h"

const char *flags_in_setting(const char *setting) {
    return setting && !os_is_file(setting) ? strstr(setting, " -") : NULL;
}

const char *setting_without_flags(Arena *arena, const char *setting) {
    const char *flags = flags_in_setting(setting);
    return flags ? str_slice(arena, setting, (size_t)(flags - setting)) : setting;
}

static bool is_nvcc(const char *program) {
    const char *suffix = path_after(path_name(program), "nvcc");
    return suffix && (!*suffix || path_equal(suffix, EXE));
}

bool torch_nvcc_is_wrapped(Arena *arena, Strs env) {
    const char *setting = setting_without_flags(arena, env_get(env, "PYTORCH_NVCC"));
    Strs words = {0};
    if (!setting) return false;
    if (os_is_file(setting))
        strs_add(arena, &words, setting);
    else if (!shell_split(arena, setting, &words))
        return true;
    EACH(i, words) {
        if (!is_launcher(words.items[i]) && !(i + 1 == words.count && is_nvcc(words.items[i]))) return true;
    }
    return false;
}
