#include "compile/link.h"

#include "base/path.h"
#include "compile/fast_link.h"
#include "compile/msvc_steps.h"
#include "compile/sharing.h"
#include "compile/torch_ops.h"
#include "compile/unit.h"
#include "lazy/symbols.h"
#include "os/files.h"

static void publish_binary(PlanBuild *build) {
    Run *run = build->run;
    const char *path =
        cache_named_path(run->arena, &run->machine->cache, build->linked->digest, build->plan->file_name);
    Arena *scratch = arena_new();
    Bytes content;
    // A file that is already right stays: a process that has loaded it knows it by its inode.
    bool there =
        os_read_file(scratch, path, &content) && digest_equal(digest_of(content), build->linked->digest);
    if (there) os_touch(path_parent(scratch, path));
    if (there || (os_read_file(scratch, build->linked->path, &content) &&
                  cache_put_named(scratch, path, content, true))) {
        build->outcome->binary = path;
        build->done = true;
    } else {
        fail(run->error, ERR_IO, "cannot write %s: %s", path, os_last_error(scratch));
        graph_abandon(build->graph);
    }
    arena_free(scratch);
}

// Whether the linker misses something of a C++ library, whose definition narrowing may have dropped.
static bool misses_library_code(const char *output) {
    for (const char *at = output; (at = strstr(at, "undefined ")); at++) {
        int depth = 0;
        // Its own qualifiers stand outside any template arguments, and before its parameters.
        for (const char *name = at; *name && *name != '\n' && (depth || *name != '('); name++) {
            depth += (*name == '<') - (*name == '>');
            if (!depth && !is_word_char(*name) && *name != ':' &&
                str_starts_any(name + 1, LIST("std::", "__gnu_cxx::", "at::", "c10::", "caffe2::", "torch::",
                                              "nanobind::", "cuda::", "cub::", "thrust::")))
                return true;
        }
    }
    return false;
}

// Parting pybind11's functions from a unit may be the cause too, if the linker names them.
static bool retry_with_stock_units(PlanBuild *build, const Step *step) {
    if (step->result->error.code) return false;
    bool blames_parting = strstr(step->result->output, "pybind11"),
         blames_narrowing = misses_library_code(step->result->output);
    size_t done = build->units_done;
    EACH(i, build->plan->units) {
        UnitBuild *unit = &build->units[i];
        bool narrowed = unit->outcome->narrowed && !unit->outcome->fallback;
        if (!(blames_parting && unit->core_object) && !(blames_narrowing && narrowed)) continue;
        build->units_done--;
        unit->outcome->narrowed = false;
        unit_fall_back(unit, "the link failed on the tuned path");
    }
    if (build->units_done < done) build->link_steps = (Steps){0};
    return build->units_done < done;
}

void link_step_finished(Step *step) {
    PlanBuild *build = step->context;
    Arena *arena = build->run->arena;
    if (step->result->state == STEP_FAILED) {
        if (retry_with_stock_units(build, step)) return;
        build_fail(build, step, ERR_LINK_FAILED, str_format(arena, "cannot link %s", build->plan->file_name));
        return;
    }
    sharing_offer_link(build, step);
    if (!build->linked->ready) return;
    build_show_output(build, build->link_steps, NULL);
    EACH(i, build->plan->units) {
        const char *object = build->units[i].host_object->path;
        if (find_torch_ops(arena, object, build->outcome)) continue;
        fail(build->run->error, ERR_CACHE_UNUSABLE, "cannot read %s: %s", object, os_last_error(arena));
        graph_abandon(build->graph);
        return;
    }
    publish_binary(build);
    if (build->plan->msvc) msvc_publish_sidecar_files(build, LAST(build->link_steps));
}

static void add_object(PlanBuild *build, Step *step, const char *name, Artifact *object) {
    graph_add_input(build->graph, step, name, object);
    strs_add(build->run->arena, &step->argv, step_path(build->run->arena, step, name));
}

// Linkers name these files in their messages, so they are called after the sources.
static void add_unit_objects(PlanBuild *build, Step *step, bool only_cuda) {
    Arena *arena = build->run->arena;
    Map taken = {0};
    EACH(i, build->plan->units) {
        const UnitBuild *unit = &build->units[i];
        if (only_cuda && (unit->unit->kind == UNIT_CXX || unit->unit->kind == UNIT_C)) continue;
        char *name = (char *)str_copy(arena, path_name(unit->name));
        for (char *at = name; *at; at++)
            if (!is_word_char(*at) && *at != '.') *at = '_';
        const char *stem = map_add(arena, &taken, name) ? name : str_format(arena, "%s-%zu", name, i);
        add_object(build, step, str_format(arena, "%s.o", stem), unit->host_object);
        if (unit->device_object)
            add_object(build, step, str_format(arena, "%s+device.o", stem), unit->device_object);
        if (unit->core_object && !only_cuda)
            add_object(build, step, str_format(arena, "%s+pybind11.o", stem), unit->core_object);
    }
}

static void add_hooks(PlanBuild *build, Step *step) {
    EACH(i, build->plan->units) {
        if (!build->units[i].outcome->is_lazy) continue;
        add_object(build, step, "cuweld+hooks.o", build->units[i].hooks_object);
        strs_add(build->run->arena, &step->argv, hook_link_flag(build->run->arena));
        return;
    }
}

static Step *new_link_step(PlanBuild *build, const char *tool, Strs command, Strs libraries, bool is_nvcc) {
    Run *run = build->run;
    Step *step = build_new_step(build, STEP_LINK, tool, build->plan->file_name, command);
    Strs flags = {0};
    strs_extend(run->arena, &flags, command);
    strs_extend(run->arena, &flags, libraries);
    FlagEffects *effects = NEW(run->arena, FlagEffects);
    *effects = build_flag_effects(build, flags, is_nvcc);
    step->effects = effects;
    step->uncached = effects->uncached != NULL;
    step->search_dirs = build->plan->system_library_dirs;
    step->context = build;
    PUSH(run->arena, &build->link_steps, step);
    return step;
}

// nvlink does not list what it reads, so every archive that a flag could mean counts.
static Artifact *add_device_link(PlanBuild *build) {
    Arena *arena = build->run->arena;
    Step *step = new_link_step(build, "nvlink", build->plan->device_link, (Strs){0}, true);
    FlagEffects *effects = (FlagEffects *)step->effects;
    EACH(i, effects->library_dirs) {
        EACH(j, effects->libraries) {
            const char *path = path_join(arena, effects->library_dirs.items[i], effects->libraries.items[j]);
            if (str_ends(path, build->plan->msvc ? ".lib" : ".a") && os_is_file(path))
                strs_add(arena, &effects->named_files, path);
        }
    }
    add_unit_objects(build, step, true);
    STRS_ADD(arena, &step->argv, "-o", step_path(arena, step, "device-link.o"));
    Artifact *object = graph_add_output(build->graph, step, "device-link.o");
    sharing_prepare_link(build, step);
    graph_submit(build->graph, step);
    return object;
}

void link_start(PlanBuild *build) {
    const Plan *plan = build->plan;
    Arena *arena = build->run->arena;
    if (!plan->link.count) {
        build->done = true;
        return;
    }
    Artifact *device_code = plan->device_link.count ? add_device_link(build) : NULL;
    Step *step = new_link_step(build, "link", plan->link, plan->link_libraries, false);
    add_unit_objects(build, step, false);
    if (device_code) add_object(build, step, "device-link.o", device_code);
    add_hooks(build, step);
    strs_extend(arena, &step->argv, plan->link_libraries);
    build->linked = graph_add_output(build->graph, step, plan->file_name);
    if (plan->msvc)
        msvc_complete_link(build, step);
    else
        STRS_ADD(arena, &step->argv, "-Wl,-t", "-o", step_path(arena, step, plan->file_name));
    use_fast_linker(arena, plan, step);
    sharing_prepare_link(build, step);
    graph_submit(build->graph, step);
}
