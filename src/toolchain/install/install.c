#include "toolchain/install/install.h"

#include "toolchain/choose/choose.h"
#include "toolchain/choose/library_choice.h"

// A new toolkit's test compile can call for a compiler, and then for torch's headers.
enum { MOST_ROUNDS = 4 };

static bool add_and_install(Arena *arena, const Machine *machine, const Needs *needs, Additions additions,
                            Installation *installation, Error *error) {
    size_t first = installation->bundles.count;
    if (!bundles_add(arena, machine, additions, &installation->bundles, error)) return false;
    for (size_t i = first; i < installation->bundles.count && !installation->dry_run; i++)
        if (!bundle_install(arena, machine, needs->python, &installation->bundles.items[i], error))
            return false;
    return true;
}

static Additions what_is_missing(Discovery *discovery) {
    Solution solution = discovery_solve(discovery, &discovery->constraints);
    if (solution.answer != SOLVED) return conflict_additions(discovery);
    if (!discovery->constraints.uses_torch) return (Additions){0};
    const Toolkit *toolkit = discovery->inventory.toolkits.items[solution.toolkit].facts;
    return (Additions){.libraries = libraries_missing_for_torch(discovery, toolkit),
                       .libraries_for = toolkit->version};
}

static bool install_for(Arena *arena, const Machine *machine, const Needs *needs, Installation *installation,
                        Error *error) {
    for (int round = 0; round < MOST_ROUNDS; round++) {
        size_t before = installation->bundles.count;
        Discovery discovery;
        if (!discovery_begin(arena, machine, needs, &discovery, error) ||
            !add_and_install(arena, machine, needs, what_is_missing(&discovery), installation, error))
            return false;
        if (installation->bundles.count == before) break;
    }
    return true;
}

// torch comes first: a toolkit that suits it mostly serves other builds too.
bool install_missing(Arena *arena, const Machine *machine, Needs needs, Installation *installation,
                     Error *error) {
    needs.compiles_cuda = needs.confirm = true;
    Needs with_torch;
    return (!needs_with_cuda_torch(arena, machine, needs, &with_torch) ||
            install_for(arena, machine, &with_torch, installation, error)) &&
           install_for(arena, machine, &needs, installation, error);
}

static bool has_release(Discovery *discovery, Version release) {
    EACH(i, discovery->inventory.toolkits) {
        const Toolkit *toolkit = discovery->inventory.toolkits.items[i].facts;
        if (!toolkit->defect.code && release_compare(toolkit->version, release) == 0) return true;
    }
    return false;
}

bool install_order(Arena *arena, const Machine *machine, Needs needs, const Order *order,
                   Installation *installation, Error *error) {
    if (!order->cuda.version_parts && !order->gcc && !order->libraries.count)
        return install_missing(arena, machine, needs, installation, error);
    needs.compiles_cuda = needs.confirm = true;
    Discovery discovery;
    if (!discovery_begin(arena, machine, &needs, &discovery, error)) return false;
    discovery_everything(&discovery);
    Additions additions = {.gcc = order->gcc, .libraries = order->libraries};
    if (order->cuda.version_parts) {
        additions.libraries_for = installable_release(&order->cuda, discovery.inventory.torch);
        // Beside a library, --cuda says which toolkit it is for.
        if (!order->libraries.count || !has_release(&discovery, additions.libraries_for))
            additions.cuda = additions.libraries_for;
    } else if (order->libraries.count) {
        Toolchain chosen;
        if (!discovery_choose(&discovery, &chosen, error)) return false;
        additions.libraries_for = chosen.toolkit->version;
    }
    if (!add_and_install(arena, machine, &needs, additions, installation, error)) return false;
    if (!additions.cuda.major || order->gcc) return true;
    needs.cuda = release_text(arena, additions.cuda);
    if (!discovery_begin(arena, machine, &needs, &discovery, error)) return false;
    return add_and_install(arena, machine, &needs, (Additions){.gcc = what_is_missing(&discovery).gcc},
                           installation, error);
}

void installation_json(Json *json, const Installation *installation) {
    json_begin_array(json, installation->dry_run ? "would_install" : "installed");
    EACH(i, installation->bundles) {
        const Bundle *bundle = &installation->bundles.items[i];
        json_begin_object(json, NULL);
        json_str(json, "name", bundle->name);
        json_str(json, "path", bundle->folder);
        json_str(json, "source", bundle->conda ? "conda-forge" : "wheels");
        json_strs(json, "packages", bundle->packages);
        json_end_object(json);
    }
    json_end_array(json);
}
