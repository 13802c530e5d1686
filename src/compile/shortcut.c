#include "compile/shortcut.h"

#include "base/pack.h"
#include "base/path.h"

static bool mentions_native(Strs words) {
    EACH(i, words) {
        if (strstr(words.items[i], "=native")) return true;
    }
    return false;
}

Digest shortcut_key(Arena *arena, const PlanBuild *build) {
    const Plan *plan = build->plan;
    Hasher hasher = cache_key("plan");
    hash_str(&hasher, "name", plan->name);
    hash_str(&hasher, "root", plan->source_root);
    hash_str(&hasher, "file", plan->file_name);
    hash_digest(&hasher, "tools", build_tools(build));
    hash_digest(&hasher, "environment", environment_digest(build->run->machine->env));
    hash_number(&hasher, "plain", plan->plain);
    hash_number(&hasher, "lazy", plan->lazy);
    hash_number(&hasher, "debug flags", (uint64_t)plan->pythons_debug_flags);
    hash_number(&hasher, "reproducible", plan->is_reproducible);
    hash_number(&hasher, "repairs", plan->repairs.wanted);
    bool native = false;
    EACH(i, plan->units) {
        const Unit *unit = &plan->units.items[i];
        hash_number(&hasher, "kind", unit->kind);
        hash_str(&hasher, "source", unit->source);
        hash_str(&hasher, "path", path_absolute(arena, plan->cwd, unit->source));
        hash_str(&hasher, "object", unit->object);
        hash_strs(&hasher, "command", unit->command);
        native |= mentions_native(unit->command);
    }
    if (native) hash_digest(&hasher, "processor", processor_digest(arena));
    hash_strs(&hasher, "device link", plan->device_link);
    hash_strs(&hasher, "link", plan->link);
    hash_strs(&hasher, "libraries", plan->link_libraries);
    return hash_end(&hasher);
}

// The record has no object files, and its messages are not parted by unit.
static bool applies(const PlanBuild *build) {
    const ExecuteOptions *options = build->run->options;
    EACH(i, build->plan->units) {
        if (build->plan->units.items[i].object) return false;
    }
    return build->plan->link.count && !build->plan->keep_dir && !options->list_headers &&
           !options->replay_output;
}

bool shortcut_take(PlanBuild *build, Digest key) {
    Arena *arena = build->run->arena;
    Unpacker in = {0};
    if (!applies(build) || !cache_get_record(arena, &build->run->machine->cache, key, &in.rest)) return false;
    const char *cwd = unpack_str(&in);
    if (cwd && !str_equal(cwd, build->plan->cwd)) return false;
    Outcome outcome = {.units = NEW_ARRAY(arena, UnitOutcome, build->plan->units.count)};
    outcome.binary =
        cache_named_path(arena, &build->run->machine->cache, unpack_digest(&in), build->plan->file_name);
    if (!str_equal(outcome.binary, unpack_str(&in))) return false; // the cache was copied or moved
    outcome.registers_ops = unpack_number(&in);
    outcome.op_namespaces = unpack_strs(arena, &in);
    outcome.output = unpack_str(&in);
    EACH(i, build->plan->units) {
        outcome.units[i].fallback = unpack_str(&in);
        outcome.units[i].narrowed = unpack_number(&in);
        outcome.units[i].is_lazy = unpack_number(&in);
        outcome.units[i].whole = unpack_str(&in);
        outcome.units[i].repairs = unpack_strs(arena, &in);
        outcome.units[i].repair_flags = unpack_strs(arena, &in);
    }
    outcome.manifest = unpack_bytes(&in);
    Bytes of_binary = unpack_bytes(&in);
    if (in.failed || manifest_broken(arena, &build->site, of_binary, NULL) ||
        manifest_broken(arena, &build->site, outcome.manifest, NULL))
        return false;
    cache_mark_used(path_parent(arena, outcome.binary));
    *build->outcome = outcome;
    return true;
}

static Steps steps_behind(const PlanBuild *build) {
    Arena *arena = build->run->arena;
    Steps steps = {0};
    EACH(i, build->plan->units) {
        EACH(j, build->units[i].steps) PUSH(arena, &steps, build->units[i].steps.items[j]);
    }
    EACH(i, build->link_steps) PUSH(arena, &steps, build->link_steps.items[i]);
    return steps;
}

static void write_record(PlanBuild *build, Digest key, bool uses_cwd) {
    Arena *arena = build->run->arena;
    const Outcome *outcome = build->outcome;
    Buf record = {.arena = arena};
    pack_str(&record, uses_cwd ? build->plan->cwd : NULL);
    pack_digest(&record, build->linked->digest);
    pack_str(&record, outcome->binary);
    pack_number(&record, outcome->registers_ops);
    pack_strs(&record, outcome->op_namespaces);
    pack_str(&record, outcome->output);
    EACH(i, build->plan->units) {
        pack_str(&record, outcome->units[i].fallback);
        pack_number(&record, outcome->units[i].narrowed);
        pack_number(&record, outcome->units[i].is_lazy);
        pack_str(&record, outcome->units[i].whole);
        pack_strs(&record, outcome->units[i].repairs);
        pack_strs(&record, outcome->units[i].repair_flags);
    }
    pack_bytes(&record, outcome->manifest);
    pack_bytes(&record, manifest_of_own_file(arena, outcome->binary, build->linked->digest));
    cache_put_record(arena, &build->run->machine->cache, key, buf_bytes(&record));
}

const char *shortcut_leave(PlanBuild *build, Digest key) {
    Arena *arena = build->run->arena;
    Steps steps = steps_behind(build);
    build->outcome->output = build_all_messages(arena, steps, NULL);
    bool sound = true, uses_cwd = false;
    Map seen = {0};
    ManifestUnion all = {.joined = {.arena = arena}};
    EACH(i, steps) {
        const Step *step = steps.items[i];
        if (step->result->quality == MANIFEST_OVERTAKEN)
            return str_format(arena, "%s changed", step->result->quality_detail);
        Bytes added = manifest_add(&all, step->result->manifest);
        bool holds = step->result->quality <= MANIFEST_DATED;
        const char *change = holds ? manifest_broken(arena, &build->site, added, &seen) : NULL;
        if (change) return change;
        sound &= holds && !step->result->uncached;
        if (step->effects) uses_cwd |= step->effects->uses_cwd || step->effects->debug_info;
        // Behind an option file or a variable, the key has not seen it.
        if (step->effects && step->effects->native_cpu && step->source)
            sound &= mentions_native(((UnitBuild *)step->context)->unit->command);
    }
    build->outcome->manifest = buf_bytes(&all.joined);
    if (sound && applies(build)) write_record(build, key, uses_cwd);
    return NULL;
}
