#include "plan/cpu_variable.h"

#include "host/settings.h"
#include "toolchain/find/driver.h"

bool check_cpu_variable(Arena *arena, const Machine *machine, const Request *request, const Needs *needs,
                        Error *error) {
    // A wheel or a file that `cuweld build` leaves may run on another machine.
    bool is_load = request->python_path.count && !request->output_dir &&
                   !request_builder(request)->of_framework && request->kind == KIND_MODULE;
    if (!is_load || request->device || !needs->compiles_cuda) return true;
    const char *device = setting_get(arena, machine, "CUWELD_DEVICE");
    if (!device || !str_equal(str_lower(arena, device), "cpu")) return true;
    const Driver *driver =
        driver_from_facts(arena, probe_facts(arena, machine, driver_probe(arena, machine)));
    if (driver->gpus.count) return true;
    fail(error, ERR_USAGE, "CUWELD_DEVICE=cpu is for bare kernels, and these sources have a binding");
    error_cause(error, "their kernels need a GPU, and there is none: %s", driver->absence);
    return error_hint(error, "leave the binding out, or load with device=\"gpu\" to use only the host code");
}
