#include "base/env.h"

#include "base/path.h"

// Where the case of file names does not count, that of variables' names does not either.
static const char *value_of(const char *entry, const char *name) {
    const char *rest = path_after(entry, name);
    return rest && *rest == '=' ? rest + 1 : NULL;
}

const char *env_get(Strs env, const char *name) {
    EACH(i, env) {
        const char *value = value_of(env.items[i], name);
        if (value) return *value ? value : NULL;
    }
    return NULL;
}

bool env_flag(Strs env, const char *name) {
    const char *value = env_get(env, name);
    return value &&
           !str_in(value, LIST("0", "false", "False", "FALSE", "no", "No", "NO", "off", "Off", "OFF"));
}

Strs env_with(Arena *arena, Strs env, const char *name, const char *value) {
    Strs changed = {0};
    EACH(i, env) {
        if (!value_of(env.items[i], name)) strs_add(arena, &changed, env.items[i]);
    }
    if (value) strs_add_format(arena, &changed, "%s=%s", name, value);
    return changed;
}

Strs env_with_folder(Arena *arena, Strs env, const char *name, const char *folder) {
    const char *list = env_get(env, name);
    if (strs_contain(str_split(arena, list, PATH_LIST_SEPARATOR), folder)) return env;
    return env_with(arena, env, name,
                    list ? str_format(arena, "%s" PATH_LIST_SEPARATOR "%s", folder, list) : folder);
}
