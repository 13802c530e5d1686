#include "driver/recorded/module_load.h"

#include "base/env.h"
#include "cache/recording.h"
#include "driver/deliver.h"
#include "driver/recorded/recorder.h"
#include "driver/recorded/serving.h"

static bool record(Arena *arena, const Load *load, const Built *built, Error *error) {
    RecordedLoad entry = {0};
    BuildTraces traces = {.root = built->inputs.source_root};
    entry_take_build(arena, load, built, &entry, &traces);
    // See check_cpu_variable.
    if (entry.archs.count && !request_builder(load->request)->of_framework)
        entry_require(arena, load, ABI_DEVICE, &entry);
    Buf result = {.arena = arena};
    pack_str(&result, built->plan.name);
    pack_number(&result, built->inputs.needs.uses_torch);
    pack_number(&result, built->inputs.needs.binding == BINDING_NANOBIND);
    pack_number(&result, built->outcome.registers_ops);
    pack_strs(&result, built->outcome.op_namespaces);
    entry.result = buf_bytes(&result);
    return !entry_complete(arena, load, &traces, &entry) ||
           (build_is_current(arena, built, error) && entry_save(arena, load, entry, error));
}

static Built *restore(Arena *arena, const Load *load, const RecordedLoad *entry) {
    Built *built = NEW(arena, Built);
    Unpacker in = {.rest = entry->result};
    built->request = *load->request;
    built->plan.name = unpack_str(&in);
    built->plan.file_name = entry->binary_name;
    built->inputs.needs.uses_torch = unpack_number(&in);
    built->inputs.needs.binding = unpack_number(&in) ? BINDING_NANOBIND : BINDING_NONE;
    built->outcome.registers_ops = unpack_number(&in);
    built->outcome.op_namespaces = unpack_strs(arena, &in);
    built->outcome.binary = entry->binary;
    EACH(i, load->places) {
        if (load->places.items[i].kind == PLACE_LIBRARIES)
            strs_add(arena, &built->plan.dll_dirs, load->places.items[i].path);
    }
    // Torch's callers may look in the build directory, but it need not be writable.
    if (!deliver(arena, load->machine, built, &(Error){.arena = arena})) built->path = entry->binary;
    return built;
}

// Finding that out from the sources would write their texts to the cache.
static bool is_recorded_as_kernels(Arena *arena, const Load *load) {
    Load kernels = {
        .machine = load->machine, .request = load->request, .kind = "kernels", .driver = load->driver};
    if (request_builder(load->request)->of_framework || load->request->kind != KIND_MODULE) return false;
    load_describe(arena, &kernels);
    return recording_members(arena, load->machine->env, &kernels.key, &(Error){.arena = arena}).count &&
           entry_find(arena, &kernels, &(Error){.arena = arena});
}

bool load_or_build(Arena *arena, const Machine *machine, BuildJob *job, Error *error) {
    bool records = env_get(machine->env, RECORD_VARIABLE), serves = env_get(machine->env, PREBUILT_VARIABLE);
    if ((!records && !serves) || job->count != 1 || request_builder(job->requests)->flags_are_complete)
        return build_job(arena, machine, job, error);
    Load load = {.machine = machine,
                 .request = job->requests,
                 .kind = "module",
                 .module_suffix = job->options.module_suffix};
    load_describe(arena, &load);
    const RecordedLoad *entry = entry_find(arena, &load, error);
    if (error->code) return false;
    if (entry) {
        job->built = restore(arena, &load, entry);
        return entry_serve(arena, &load, entry, error);
    }
    if (serves && is_recorded_as_kernels(arena, &load))
        return fail(error, ERR_NO_BINDING, "%s defines no Python module", load.name);
    if (!build_job(arena, machine, job, error)) return explain_miss(arena, &load, error);
    if (job->built->outcome.steps_run) note_miss(arena, &load);
    return !records || record(arena, &load, job->built, error);
}
