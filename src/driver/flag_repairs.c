#include "driver/flag_repairs.h"

#include "base/env.h"
#include "repair/repairs.h"
#include "toolchain/choose/choose.h"
#include "toolchain/find/driver.h"

// `list` is what counts where no command of cuweld's has said what the user wants.
static ArchGoal find_goal(Arena *arena, const Machine *machine, const Toolchain *tools, const char *list) {
    const char *users = env_get(machine->env, USER_ARCHS_VARIABLE);
    Needs needs = {.cuda = tools->toolkit->nvcc,
                   .host_compiler = (tools->cuda_host ? tools->cuda_host : tools->host)->cxx,
                   .arch = users  ? users
                           : list ? list
                                  : "native",
                   .uses_cuda = true,
                   .compiles_cuda = true,
                   .torch_conventions = true};
    ArchGoal goal = {.repairs = repairs_are_wanted(machine->env)};
    Toolchain chosen;
    if (!toolchain_choose(arena, machine, &needs, &chosen, &(Error){.arena = arena})) return goal;
    goal.archs = chosen.archs;
    goal.alone = env_flag(machine->env, ONLY_ARCHS_VARIABLE);
    goal.is_default =
        str_equal(needs.arch, "native") &&
        !driver_from_facts(arena, probe_facts(arena, machine, driver_probe(arena, machine)))->gpus.count;
    return goal;
}

static bool has_dropped_arch(const Toolkit *toolkit, const ArchRequest *list) {
    bool any = false;
    EACH(i, list->exact) any |= toolkit_has_dropped(toolkit, list->exact.items[i]);
    EACH(i, list->families) any |= toolkit_has_dropped(toolkit, LAST(list->families.items[i].members));
    return any;
}

static const char *list_of(Arena *arena, Archs archs) {
    return str_replace(arena, archs_text(arena, archs), ",", "");
}

bool toolchain_choose_for_project(Arena *arena, const Machine *machine, const Needs *needs,
                                  Toolchain *toolchain, FlagRepairs *repairs, Error *error) {
    const char *users = env_get(machine->env, USER_ARCHS_VARIABLE);
    Needs fitted = *needs;
    if (!toolchain_choose(arena, machine, needs, toolchain, error)) {
        // A list that the toolkit cannot serve does not matter if it is to be cut anyway.
        bool of_list = error->code == ERR_ARCH_TOO_NEW || error->code == ERR_ARCH_INVALID;
        if (!of_list || !env_flag(machine->env, ONLY_ARCHS_VARIABLE)) return false;
        *error = (Error){.arena = error->arena};
        fitted.arch = users;
        return toolchain_choose(arena, machine, &fitted, toolchain, error);
    }
    Pin pin = choice_of_archs(arena, machine, needs);
    ArchRequest list = {0};
    if (!needs->compiles_cuda || needs->arch_in_flags || !pin.value ||
        !read_archs(arena, machine, needs, &list, error))
        return !error->code;
    bool is_aged = has_dropped_arch(toolchain->toolkit, &list);
    if (is_aged) strs_add_new(arena, &repairs->names, DROPPED_ARCHS_REPAIR);
    if (users ? str_equal(users, pin.value) : !is_aged) return true;

    ArchGoal goal = find_goal(arena, machine, toolchain, NULL);
    Flags flags = flags_parse(arena, arch_nvcc_flags(arena, toolchain->archs), DIALECT_NVCC);
    fitted.arch =
        list_of(arena, archs_of_flags(arena, fit_archs(arena, toolchain->toolkit, flags, &goal, repairs)));
    if (str_equal(fitted.arch, list_of(arena, toolchain->archs))) return true;
    fitted.cuda = toolchain->toolkit->nvcc;
    return toolchain_choose(arena, machine, &fitted, toolchain, error);
}

bool repair_flags(Arena *arena, const Machine *machine, const Toolchain *toolchain, RequestFlags *flags,
                  FlagRepairs *repairs, Error *error) {
    if (repairs_are_wanted(machine->env)) {
        if (toolchain->host->family != COMPILER_MSVC &&
            !(respell_msvc_flags(arena, &flags->host, DIALECT_GCC, repairs, error) &&
              respell_msvc_flags(arena, &flags->cuda, DIALECT_NVCC, repairs, error)))
            return false;
        if (toolchain->torch) {
            flags->host = with_current_standard(arena, toolchain->torch, flags->host, DIALECT_GCC, repairs);
            flags->cuda = with_current_standard(arena, toolchain->torch, flags->cuda, DIALECT_NVCC, repairs);
        }
    }
    if (!toolchain->toolkit || !(names_archs(flags->cuda) || names_archs(flags->device_link))) return true;
    ArchGoal goal = find_goal(arena, machine, toolchain, env_get(machine->env, "TORCH_CUDA_ARCH_LIST"));
    flags->cuda = fit_archs(arena, toolchain->toolkit, flags->cuda, &goal, repairs);
    flags->device_link = fit_archs(arena, toolchain->toolkit, flags->device_link, &goal, repairs);
    return true;
}
