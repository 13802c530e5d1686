#include "lazy/compilers.h"

#include "base/path.h"
#include "cache/tool_digests.h"
#include "os/files.h"
#include "toolchain/find/search.h"
#include "toolchain/find/toolkit.h"

Strs device_compilers(Arena *arena, Strs programs) {
    Strs found = {0};
    EACH(i, programs) {
        if (str_starts_any(path_name(programs.items[i]), LIST("cicc", "ptxas", "fatbinary", "libdevice")))
            strs_add(arena, &found, programs.items[i]);
    }
    return found;
}

const char *compiler_among(Strs paths, const char *name) {
    EACH(i, paths) {
        if (str_starts(path_name(paths.items[i]), name)) return paths.items[i];
    }
    return NULL;
}

// NULL, or what is wrong with the first that does not match.
static const char *mismatch(Arena *arena, const Machine *machine, const Recipe *recipe, Strs programs,
                            Strs *paths) {
    *paths = (Strs){0};
    EACH(i, recipe->tools) {
        const char *name = path_name(recipe->tools.items[i]), *path = compiler_among(programs, name);
        if (!path || !os_is_file(path)) return str_format(arena, "%s is missing", path ? path : name);
        strs_add(arena, paths, path);
    }
    const Digest *digests = tool_digests(arena, &machine->cache, *paths);
    EACH(i, *paths) {
        if (!digest_equal(digests[i], recipe->tool_digests.items[i]))
            return str_format(arena, "%s is a different compiler", paths->items[i]);
    }
    return NULL;
}

bool find_recipe_compilers(Arena *arena, const Machine *machine, const Recipe *recipe, Strs *paths,
                           Error *error) {
    const char *problem = mismatch(arena, machine, recipe, recipe->tools, paths);
    if (!problem) return true;
    Strs problems = {0};
    strs_add(arena, &problems, problem);
    Inventory inventory = {0};
    search_all_toolkits(arena, machine, &inventory);
    EACH(i, inventory.toolkits) {
        const Toolkit *toolkit = toolkit_facts(arena, machine, inventory.toolkits.items[i].path);
        if (!toolkit->programs.count) continue;
        if (!(problem = mismatch(arena, machine, recipe, toolkit->programs, paths))) return true;
        strs_add_format(arena, &problems, "in CUDA %s, %s", version_text(arena, toolkit->version), problem);
    }
    fail(error, ERR_TOOLKIT_NOT_FOUND,
         "%s was built lazily, and needs the compilers of CUDA %s for its kernels", recipe->unit,
         recipe->cuda);
    error->causes = problems;
    return error_hint(error, "install that toolkit and set CUDA_HOME to it, or build the package again");
}
