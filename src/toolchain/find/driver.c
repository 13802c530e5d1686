#include "toolchain/find/driver.h"

#include "base/env.h"
#include "base/path.h"
#include "host/folders.h"
#include "host/settings.h"
#include "host/tools.h"
#include "os/files.h"
#include "os/system.h"

static Facts look_at_driver(Arena *arena, const Machine *machine, const void *subject) {
    (void)subject;
    const char *executable = own_executable(arena);
    Completed answer;
    if (executable && probe_ask(arena, machine, LIST(executable, DRIVER_QUERY_COMMAND), &answer))
        return facts_split(arena, answer.out, '\n');
    Facts facts = {0};
    fact_add(arena, &facts, "absence",
             executable ? str_format(arena, "asking the driver failed: %s", first_error_line(arena, &answer))
                        : "the cuweld executable, which asks the driver, is not beside this library");
    facts_are_fleeting(arena, &facts);
    return facts;
}

// A container shares its host's boot id, so the device files are in the key too.
Probe driver_probe(Arena *arena, const Machine *machine) {
    Hasher key = cache_key("driver");
    hash_str(&key, "boot", file_text(arena, "/proc/sys/kernel/random/boot_id"));
    hash_str(&key, "module", file_text(arena, "/sys/module/nvidia/version"));
    hash_strs(&key, "devices", paths_matching(arena, "/dev", "nvidia*"));
    hash_stamp(&key, "/etc/ld.so.cache");
    if (ON_WINDOWS) {
        // The minute of booting stands for the boot id.
        const int64_t minute = (int64_t)60 * NANOSECONDS_PER_SECOND;
        hash_number(&key, "booted", (uint64_t)((os_wall_time() - os_monotonic_time()) / minute));
        hash_str(&key, "computer", env_get(machine->env, "COMPUTERNAME"));
        hash_stamp(&key, path_join(arena, os_system_folder(arena), DRIVER_LIBRARY));
    }
    Strs folders = setting_folders(arena, machine, "LD_LIBRARY_PATH");
    EACH(i, folders) hash_stamp(&key, path_join(arena, folders.items[i], DRIVER_LIBRARY));
    EACH(i, machine->env) {
        if (str_starts_any(machine->env.items[i], LIST("CUDA_VISIBLE_DEVICES=", "CUDA_DEVICE_ORDER=",
                                                       "NVIDIA_VISIBLE_DEVICES=", "SLURM_JOB_ID=")))
            hash_str(&key, "variable", machine->env.items[i]);
    }
    return (Probe){.key = hash_end(&key), .look = look_at_driver};
}

const Driver *driver_from_facts(Arena *arena, Facts facts) {
    Driver *driver = NEW(arena, Driver);
    driver->cuda = version_of(fact_get(facts, "cuda"));
    driver->version = fact_get(facts, "version");
    Strs gpus = fact_all(arena, facts, "gpu");
    EACH(i, gpus) {
        const char *name;
        int capability = leading_number(gpus.items[i], &name);
        PUSH(arena, &driver->gpus, (Gpu){str_trim(arena, name), capability});
    }
    if (!gpus.count) driver->absence = fact_get(facts, "absence");
    if (!gpus.count && !driver->absence) driver->absence = "the driver reports none";
    return driver;
}

Archs driver_archs(Arena *arena, const Driver *driver) {
    Archs archs = {0};
    EACH(i, driver->gpus)
        archs_add(arena, &archs, (Arch){.number = driver->gpus.items[i].capability, .cubin = true});
    return archs;
}
