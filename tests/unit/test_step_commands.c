// The commands of the tuned path's steps. No tool is run, or needs to exist.
#include "compile/fast_link.h"
#include "compile/nvcc_steps.h"
#include "compile/unit.h"
#include "os/system.h"

#include "unit.h"

// The steps of a CUDA unit that leaves an object, if nvcc gives these flags to its host compiler.
static Graph *steps_with_host_flags(Fixture *fixture, const char *flags) {
    Arena *arena = fixture->arena;
    Machine *machine = NEW(arena, Machine);
    Run *run = NEW(arena, Run);
    *run = (Run){arena, machine, .options = NEW(arena, ExecuteOptions)};
    Plan *plan = NEW(arena, Plan);
    *plan = (Plan){.name = "k", .cwd = fixture->folder, .platform = &LINUX_PLATFORM};
    PUSH(arena, &plan->units, (Unit){UNIT_NVCC, "k.cu", str_split(arena, "nvcc", " "), "k.o"});
    PlanBuild *build = NEW(arena, PlanBuild);
    *build = (PlanBuild){run, graph_new(arena, machine, (GraphOptions){.folder = fixture->folder}), plan,
                         NEW(arena, Outcome), .units = NEW(arena, UnitBuild)};
    build->site = (Site){fixture->folder, .installed_dirs = str_split(arena, "/cuda", " ")};
    build->outcome->units = NEW(arena, UnitOutcome);
    unit_describe(build, 0);

    const char *commands =
        str_format(arena,
                   "#$ gcc -E -x c++ k.cu -o /./k.ii\n"
                   "#$ cudafe++ --gen_c_file_name /./k.cpp --stub_file_name k.stub.c "
                   "--module_id_file_name /./k.id /./k.ii\n"
                   "#$ cicc --module_id_file_name /./k.id --include_file_name k.fatbin.c "
                   "--gen_c_file_name /./k.c --gen_device_file_name /./k.gpu --stub_file_name /./k.stub.c "
                   "/./k.ii -o /./k.ptx\n"
                   "#$ fatbinary --image3=kind=ptx,file=/./k.ptx --embedded-fatbin=/./k.fatbin.c\n"
                   "#$ gcc -c %s /./k.cpp -o unit.o\n",
                   flags);
    const char *problem = nvcc_steps_add(build->units, &(Step){.result = &(StepResult){.output = commands}});
    if (problem) fail_msg("%s", problem);
    return build->graph;
}

static void assert_command_starts(Fixture *fixture, const char *flags, const char *tool, const char *start) {
    Graph *graph = steps_with_host_flags(fixture, flags);
    Steps steps = graph_steps(graph);
    const char *command = "";
    EACH(i, steps) {
        if (str_equal(steps.items[i]->tool, tool))
            command = strs_join(fixture->arena, steps.items[i]->argv, " ");
    }
    graph_free(graph);
    if (!str_starts(command, start)) fail_msg("with %s, %s is: %s", flags, tool, command);
}

static void the_host_compile_keeps_only_installed_folders(void **state) {
    Arena *arena = ((Fixture *)*state)->arena;
    for (const char *const *option =
             LIST("-I", "-I ", "-isystem", "-isystem ", "-iquote", "-iquote ", "-idirafter", "-idirafter ");
         *option; option++)
        assert_command_starts(*state, str_format(arena, "%s/mine %s/cuda/include -O2", *option, *option),
                              "gcc", str_format(arena, "gcc -c %s/cuda/include -O2 ", *option));
}

static void the_merge_of_two_objects_is_for_the_same_target(void **state) {
    Arena *arena = ((Fixture *)*state)->arena;
    for (const char *const *flag =
             LIST("--sysroot=/other", "--sysroot /other", "-B/tools", "-B /tools", "-m64");
         *flag; flag++)
        assert_command_starts(*state, str_format(arena, "-O2 %s -fPIC", *flag), "merge",
                              str_format(arena, "gcc %s -r ", *flag));
}

static bool tries_gold(Arena *arena, const char *flags) {
    Plan plan = {.link = str_split(arena, "g++ -shared", " "),
                 .link_libraries = str_split(arena, str_format(arena, "-ltorch_cpu %s", flags), " ")};
    Step link = {0};
    use_fast_linker(arena, &plan, &link);
    return link.perform;
}

static void gold_gets_no_unusual_flag(void **state) {
    Arena *arena = ((Fixture *)*state)->arena;
    assert_int_equal(tries_gold(arena, "/a/libx.so -Xlinker -rpath -Xlinker /a,b"),
                     str_equal(os_cpu_name(), "x86_64"));
    for (const char *const *flags =
             LIST("-Wl,--wrap=f", "-Wl,/a/libx.so,--wrap=f", "-Wl,-rpath -Wl,/a,--wrap=f", "/a/libx.a");
         *flags; flags++)
        if (tries_gold(arena, *flags)) fail_msg("%s", *flags);
}

int main(void) {
    const struct CMUnitTest tests[] = {TEST(the_host_compile_keeps_only_installed_folders),
                                       TEST(the_merge_of_two_objects_is_for_the_same_target),
                                       TEST(gold_gets_no_unusual_flag)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
