#include "configure/tensorflow.h"

#include "base/path.h"
#include "base/shell.h"
#include "configure/output.h"
#include "configure/tensorflow_checkout.h"
#include "host/probe.h"
#include "host/settings.h"

// A yes-or-no question of some releases. Later ones have a Bazel config for it, or nothing.
typedef struct {
    const char *name, *alias, *variable;
    int first, last; // releases that ask it; see checkout_asks
    const char *library, *requires, *excludes;
    const char *on_config, *off_config;
    bool (*export_details)(Handover *self, Error *error);
} Switch;

// clang-format off
static const Switch switches[] = {
    {"jemalloc", NULL, "TF_NEED_JEMALLOC", 100, 112, .library = NULL},
    {"gcp", NULL, "TF_NEED_GCP", 0, 112, .off_config = "nogcp"},
    {"hdfs", NULL, "TF_NEED_HDFS", 0, 112, .off_config = "nohdfs"},
    {"s3", "aws", "TF_NEED_S3", 104, 109, .off_config = "noaws"},
    {"s3", "aws", "TF_NEED_AWS", 110, 112, .off_config = "noaws"},
    {"kafka", NULL, "TF_NEED_KAFKA", 106, 112, .off_config = "nokafka"},
    {"ignite", NULL, "TF_NEED_IGNITE", 112, 112, .off_config = "noignite"},
    {"xla", NULL, "TF_ENABLE_XLA", 100, 0, .on_config = "xla"},
    {"gdr", NULL, "TF_NEED_GDR", 104, 112, "ibverbs", .on_config = "gdr"},
    {"verbs", "ibverbs", "TF_NEED_VERBS", 102, 112, "ibverbs", .on_config = "verbs"},
    {"ngraph", NULL, "TF_NEED_NGRAPH", 111, 112, .on_config = "ngraph"},
    {"mkl", NULL, "TF_NEED_MKL", 102, 102, .on_config = "mkl"},
    {"sycl", "opencl", "TF_NEED_OPENCL", 0, 104, "opencl", .excludes = "cuda", .export_details = handover_export_sycl},
    {"sycl", "opencl", "TF_NEED_OPENCL_SYCL", 105, 203, "opencl", .excludes = "cuda", .export_details = handover_export_sycl},
    {"rocm", NULL, "TF_NEED_ROCM", 112, 0, .excludes = "cuda"},
    {"tensorrt", NULL, "TF_NEED_TENSORRT", 107, 217, "tensorrt", .requires = "cuda"},
    {"mpi", "openmpi", "TF_NEED_MPI", 103, 200, "mpi", .export_details = handover_export_mpi},
    {"android", NULL, "TF_SET_ANDROID_WORKSPACE", 105, 0, .export_details = handover_export_android},
    {"nccl", NULL, "TF_NEED_NCCL", 1, 1, .off_config = "nonccl"},
};
// clang-format on

static bool is_asked(const Checkout *checkout, const Switch *row) {
    return checkout_asks(checkout, row->variable, row->first, row->last);
}

// A feature has two rows where its variable was renamed.
static void declare(Handover *self, const Switch *row) {
    Arena *arena = self->arena;
    FeatureCatalog *declarations = &self->interview->declarations;
    if (!feature_named(arena, declarations, row->name))
        PUSH(arena, &declarations->features, (Feature){row->name, .alias = row->alias});
    Feature *feature = (Feature *)feature_named(arena, declarations, row->name);
    bool asked = is_asked(&self->checkout, row);
    if (!asked && !checkout_has_config(arena, &self->checkout, row->on_config)) return;
    feature->declared = true;
    if (asked && (str_equal(row->name, "jemalloc") ||
                  (str_equal(row->name, "xla") && checkout_release(&self->checkout) >= 112)))
        feature->wish = WISH_ON;
    if (row->library) PUSH(arena, &feature->dependencies, (Dependency){.name = row->library});
    if (row->requires) strs_add(arena, &feature->requires, row->requires);
    if (row->excludes) strs_add(arena, &feature->excludes, row->excludes);
}

static void take_variable(Handover *self, const char *feature, const char *variable) {
    const char *value = setting_get(self->arena, self->machine, variable);
    Wish wish;
    if (value && wish_read(self->arena, value, &wish))
        selection_wish(interview_feature(self->interview, feature), wish, RANK_VARIABLE, variable);
}

static bool gather(Handover *self, Error *error) {
    Arena *arena = self->arena;
    Interview *interview = self->interview;
    PUSH(arena, &interview->declarations.features, (Feature){"cuda", .alias = "gpu", .wish = WISH_AUTO});
    PUSH(arena, &interview->declarations.features, (Feature){.name = "cudnn"});
    for (size_t i = 0; i < COUNT_OF(switches); i++) declare(self, &switches[i]);
    catalog_add_presets(arena, &interview->declarations);
    if (!answers_gather(interview, error)) return false;

    // What is already set for ./configure counts as an answer.
    take_variable(self, "cuda", "TF_NEED_CUDA");
    for (size_t i = 0; i < COUNT_OF(switches); i++)
        take_variable(self, switches[i].name, switches[i].variable);
    static const struct {
        Topic topic;
        const char *name;
    } variables[] = {{ASK_PYTHON, "PYTHON_BIN_PATH"},
                     {ASK_ARCH, "TF_CUDA_COMPUTE_CAPABILITIES"},
                     {ASK_CPU_FLAGS, "CC_OPT_FLAGS"}};
    for (size_t i = 0; i < COUNT_OF(variables); i++)
        ranked_offer(&interview->answers[variables[i].topic],
                     setting_get(arena, self->machine, variables[i].name), variables[i].name, RANK_VARIABLE);
    Ranked compiler = interview->answers[ASK_COMPILER];
    if (compiler.value && str_starts(compiler.value, "clang") &&
        interview->answers[ASK_HOST_COMPILER].rank < compiler.rank)
        interview->answers[ASK_HOST_COMPILER] = (Ranked){"clang", compiler.origin, compiler.rank};
    if (interview->options[ASK_TOOLKIT])
        selection_wish(interview_feature(interview, "cuda"), WISH_ON, RANK_OPTION_PRESET, "--cuda");
    if (interview->answers[ASK_TENSORRT].rank == RANK_OPTION)
        selection_wish(interview_feature(interview, "tensorrt"), WISH_ON, RANK_OPTION_PRESET, "--tensorrt");
    return true;
}

static bool export_python(Handover *self, Error *error) {
    const Python *python = self->interview->tools.python;
    if (!python)
        return fail(error, ERR_PYTHON_NOT_FOUND, "there is no python3 on PATH; name one with --python");
    const char *packages = NULL;
    EACH(i, python->search_path) {
        const char *folder = python->search_path.items[i];
        if (!packages && str_ends(folder, "-packages") && path_below(folder, python->prefix))
            packages = folder;
    }
    export_variable(&self->exports, "PYTHON_BIN_PATH", python->executable);
    export_variable(&self->exports, packages ? "PYTHON_LIB_PATH" : "USE_DEFAULT_PYTHON_LIB_PATH",
                    packages ? packages : "1");
    if (checkout_release(&self->checkout) >= 214)
        export_variable(&self->exports,
                        self->checkout.era == ERA_HERMETIC ? "HERMETIC_PYTHON_VERSION" : "TF_PYTHON_VERSION",
                        release_text(self->arena, python->version));
    if (self->checkout.tested.newest_python && python->version.minor > self->checkout.tested.newest_python)
        interview_warn(self->interview,
                       "%s was made for Python up to 3.%d, and this is %s; name another with --python",
                       self->checkout.title, self->checkout.tested.newest_python,
                       release_text(self->arena, python->version));
    return true;
}

static bool is_asked_by_any_name(const Checkout *checkout, const char *name) {
    for (size_t i = 0; i < COUNT_OF(switches); i++)
        if (str_equal(switches[i].name, name) && is_asked(checkout, &switches[i])) return true;
    return false;
}

static bool export_switch(Handover *self, const Switch *row, Strs *configs, Error *error) {
    Arena *arena = self->arena;
    const Checkout *checkout = &self->checkout;
    const FeatureState *state = interview_feature(self->interview, row->name);
    if (is_asked(checkout, row)) {
        export_variable(&self->exports, row->variable, state->on ? "1" : "0");
        if (state->on && str_equal(row->name, "mkl")) export_variable(&self->exports, "TF_DOWNLOAD_MKL", "1");
        return !state->on || !row->export_details || row->export_details(self, error);
    }
    if (!state->origin || is_asked_by_any_name(checkout, row->name)) return true;
    const char *config = state->on ? row->on_config : row->off_config;
    if (checkout_has_config(arena, checkout, config))
        strs_add_new(arena, configs, str_format(arena, "--config=%s", config));
    else if (state->on && !checkout_has_config(arena, checkout, row->off_config) &&
             !str_equal(row->name, "nccl"))
        interview_warn(self->interview, "%s has no switch for %s, so %s has no effect on it", checkout->title,
                       row->name, state->origin);
    return true;
}

static void add_commands(Handover *self, Strs configs, Buf *text) {
    Arena *arena = self->arena;
    const Checkout *checkout = &self->checkout;
    const Interview *interview = self->interview;
    const char *package = "tensorflow/tools/pip_package",
               *python = shell_quote(arena, interview->tools.python->executable);
    bool cuda = interview->uses_cuda || self->downloads_cuda,
         has_wheel_target = checkout_release(checkout) >= 217;
    const char *mode = !interview->selection.debug                   ? "--config=opt"
                       : checkout_has_config(arena, checkout, "dbg") ? "--config=dbg"
                                                                     : "-c dbg";
    if (cuda && interview->tools.host->family == COMPILER_GCC) strs_add(arena, &configs, "--config=cuda");
    if (cuda && checkout_has_config(arena, checkout, "cuda_wheel"))
        strs_add(arena, &configs, "--config=cuda_wheel");
    // Early scripts record these two answers, but leave their configs to the command.
    if (self->sycl_config) strs_add_format(arena, &configs, "--config=%s", self->sycl_config);
    if (interview_feature(interview, "rocm")->on && is_asked_by_any_name(checkout, "rocm"))
        strs_add(arena, &configs, "--config=rocm");
    if (interview->selection.links_statically) strs_add(arena, &configs, "--config=monolithic");
    if (self->last_option) strs_add(arena, &configs, self->last_option);
    Strs bazel =
        str_split(arena, file_text(arena, path_join(arena, checkout->root, ".bazelversion")), " \r\n");
    buf_format(text, "\n# Then, in the checkout's top folder%s%s:\n", bazel.count ? " and with Bazel " : "",
               bazel.count ? bazel.items[0] : "");
    buf_format(text, "#   %s\n",
               checkout->era == ERA_SHELL ? "yes '' | ./configure" : "./configure </dev/null");
    buf_format(text, "#   bazel build %s%s%s //%s:%s\n", mode, configs.count ? " " : "",
               strs_join(arena, configs, " "), package, has_wheel_target ? "wheel" : "build_pip_package");
    if (has_wheel_target)
        buf_format(text, "#   %s -m pip install bazel-bin/%s/wheel_house/*.whl\n", python, package);
    else
        buf_format(text,
                   "#   bazel-bin/%s/build_pip_package \"$PWD/dist\"\n#   %s -m pip install dist/*.whl\n",
                   package, python);
}

static void warn_of_own_compiler(Handover *self) {
    const char *own = checkout_default(self->arena, &self->checkout, "USE_HERMETIC_CC_TOOLCHAIN");
    Ranked named = self->interview->answers[ASK_HOST_COMPILER];
    if (own && *own == '1' && named.rank == RANK_OPTION && !interview_feature(self->interview, "rocm")->on)
        interview_warn(
            self->interview,
            "%s builds with a clang that Bazel downloads, and not with %s; see clang_local in its .bazelrc",
            self->checkout.title, self->interview->tools.host->cc);
}

static bool decide(Handover *self, Error *error) {
    Arena *arena = self->arena;
    Interview *interview = self->interview;
    if (!gather(self, error) || !selection_resolve(arena, &interview->selection, NULL, RANK_DEFAULT, error) ||
        !handover_choose_cuda(self, error))
        return false;
    DependencyFinder finder = answers_finder(interview);
    if (!selection_resolve(arena, &interview->selection, &finder, RANK_DEFAULT, error)) return false;
    EACH(i, interview->selection.notes) interview_warn(interview, "%s", interview->selection.notes.items[i]);
    warn_of_own_compiler(self);
    interview_warn_of_costs(interview, ASK_ARCH);
    interview_warn_of_costs(interview, ASK_CPU_FLAGS);
    return true;
}

bool tensorflow_script(Arena *arena, const Machine *machine, Interview *interview, const char **script,
                       Error *error) {
    static const char *const eras[] = {[ERA_SHELL] = "is a shell script",
                                       [ERA_PATHS] = "takes a path for each library",
                                       [ERA_SEARCH] = "searches for CUDA",
                                       [ERA_HERMETIC] = "has hermetic CUDA"};
    Handover self = {.arena = arena, .machine = machine, .interview = interview, .exports = {.arena = arena}};
    Strs configs = {0};
    interview->arena = arena;
    interview->machine = machine;
    if (!checkout_find(arena, machine, &self.checkout, error) || !decide(&self, error) ||
        !export_python(&self, error))
        return false;
    for (size_t i = 0; i < COUNT_OF(switches); i++)
        if (!export_switch(&self, &switches[i], &configs, error)) return false;
    handover_export_cuda(&self);
    // An empty value would be asked for. This one is the script's own way to say "no flags".
    export_variable(&self.exports, "CC_OPT_FLAGS",
                    interview->cpu_flags.count ? strs_join(arena, interview->cpu_flags, " ")
                                               : "-Wno-sign-compare");
    if (checkout_asks(&self.checkout, "TF_CONFIGURE_IOS", 114, 0))
        export_variable(&self.exports, "TF_CONFIGURE_IOS", "0");

    Buf text = {.arena = arena};
    buf_format(&text, "# Answers for %s, whose ./configure %s.\n", self.checkout.title,
               eras[self.checkout.era]);
    EACH(i, interview->told)
        buf_format(&text, "# Note: %s\n", str_replace(arena, interview->told.items[i], "\n", " "));
    buf_add_str(&text, buf_str(&self.exports));
    add_commands(&self, configs, &text);
    *script = buf_str(&text);
    return true;
}
