#include "cli/cli.h"

#include "base/json.h"
#include "base/path.h"
#include "host/folders.h"
#include "host/probe.h"
#include "os/files.h"
#include "os/system.h"

#include <stdio.h>

static const CliOption options[] = {
    {"--name", NULL, "NAME", "name", "the package's name; by default the folder's"},
    {"--torch", NULL, NULL, "torch", "an extension that takes torch's tensors"},
    {"--kernels", NULL, NULL, "kernels", "bare kernels, whose one wheel serves every Python and torch"},
    {0}};

static const char project_file[] = "[build-system]\n"
                                   "requires = [\"@CUWELD@\"]\n"
                                   "build-backend = \"cuweld.build_meta\"\n"
                                   "\n"
                                   "[project]\n"
                                   "name = \"@NAME@\"\n"
                                   "version = \"0.1.0\"\n"
                                   "# cuweld adds what the binaries need, such as torch or cuBLAS.\n"
                                   "dynamic = [\"dependencies\"]\n"
                                   "\n"
                                   "[tool.cuweld]\n"
                                   "# Each adds build time. Later GPUs compile the PTX on first use.\n"
                                   "arch = [\"7.5\", \"8.0\", \"9.0+PTX\"]\n"
                                   "\n"
                                   "[[tool.cuweld.extensions]]\n"
                                   "name = \"@NAME@._kernels\"\n"
                                   "sources = [\"csrc/*.cu\"]\n";

static const char package_file[] = "from ._kernels import add, add_one\n\n__all__ = [\"add\", \"add_one\"]\n";

static const char kernel[] =
    "\n"
    "__host__ __device__ float add_one(float a, float b) { return a + b; }\n"
    "\n"
    "__global__ void add_kernel(const float *a, const float *b, float *out, size_t n) {\n"
    "    size_t i = size_t(blockIdx.x) * blockDim.x + threadIdx.x;\n"
    "    if (i < n) out[i] = add_one(a[i], b[i]);\n"
    "}\n"
    "\n";

static const char plain_headers[] =
    "#include <pybind11/pybind11.h>\n#include <pybind11/stl.h>\n\n#include <memory>\n";

static const char plain_launch[] =
    "static void check(cudaError_t status) {\n"
    "    if (status != cudaSuccess) throw std::runtime_error(cudaGetErrorString(status));\n"
    "}\n"
    "\n"
    "std::vector<float> add(const std::vector<float> &a, const std::vector<float> &b) {\n"
    "    size_t n = a.size();\n"
    "    if (b.size() != n) throw std::invalid_argument(\"the lengths differ\");\n"
    "    if (!n) return {};\n"
    "    float *data;\n"
    "    check(cudaMallocManaged(&data, 3 * n * sizeof(float)));\n"
    "    std::unique_ptr<float, cudaError_t (*)(void *)> owner(data, cudaFree);\n"
    "    std::copy(a.begin(), a.end(), data);\n"
    "    std::copy(b.begin(), b.end(), data + n);\n"
    "    add_kernel<<<(n + 255) / 256, 256>>>(data, data + n, data + 2 * n, n);\n"
    "    check(cudaGetLastError());\n"
    "    check(cudaDeviceSynchronize());\n"
    "    return {data + 2 * n, data + 3 * n};\n"
    "}\n";

static const char torch_headers[] = "#include <c10/cuda/CUDAGuard.h>\n#include <torch/extension.h>\n";

static const char torch_launch[] =
    "torch::Tensor add(torch::Tensor a, torch::Tensor b) {\n"
    "    TORCH_CHECK(a.is_cuda() && b.device() == a.device(), \"both tensors must be on one GPU\");\n"
    "    TORCH_CHECK(a.sizes() == b.sizes(), \"the shapes differ\");\n"
    "    c10::cuda::CUDAGuard guard(a.device());\n"
    "    a = a.contiguous(), b = b.contiguous();\n"
    "    torch::Tensor out = torch::empty_like(a);\n"
    "    size_t n = a.numel();\n"
    "    if (!n) return out;\n"
    "    add_kernel<<<(n + 255) / 256, 256, 0, c10::cuda::getCurrentCUDAStream()>>>(\n"
    "        a.data_ptr<float>(), b.data_ptr<float>(), out.data_ptr<float>(), n);\n"
    "    C10_CUDA_KERNEL_LAUNCH_CHECK();\n"
    "    return out;\n"
    "}\n";

static const char bindings[] = "\n"
                               "PYBIND11_MODULE(_kernels, m) {\n"
                               "    m.def(\"add\", &add, \"Adds element by element, on the GPU.\");\n"
                               "    m.def(\"add_one\", &add_one, \"The same for one pair, on the host.\");\n"
                               "}\n";

static const char bare_kernel[] =
    "template <typename T> __global__ void add(const T *a, const T *b, T *out, size_t n) {\n"
    "    size_t i = size_t(blockIdx.x) * blockDim.x + threadIdx.x;\n"
    "    if (i < n) out[i] = a[i] + b[i];\n"
    "}\n";

static const char bare_instances[] =
    "# A wheel has no compiler, so it holds only these instances of the templates.\n"
    "instances = [\"add<float>\", \"add<double>\"]\n";

static const char bare_package[] =
    "import math\n"
    "\n"
    "from . import _kernels\n"
    "\n"
    "__all__ = [\"add\"]\n"
    "\n"
    "\n"
    "def add(a, b, out):\n"
    "    \"\"\"Fills `out` with a + b, for arrays of NumPy, torch or CuPy.\"\"\"\n"
    "    if not a.shape == b.shape == out.shape:\n"
    "        raise ValueError(\"the shapes differ\")\n"
    "    n = math.prod(out.shape)\n"
    "    _kernels.add[out.dtype][(n + 255) // 256, 256](a, b, out, n)\n"
    "    return out\n";

static const char *json_text(Arena *arena, const char *json, const char *key) {
    Strs values = json_strings_named(arena, json, key);
    return values.count ? values.items[0] : NULL;
}

// cuweld is not on PyPI, so an isolated build must get it from where this copy came from. pip records that.
static const char *own_origin(Arena *arena) {
    const char *self = os_own_binary(arena),
               *above = path_parent(arena, path_parent(arena, self ? self : "/"));
    Strs records = paths_matching(arena, path_parent(arena, above), "cuweld-*.dist-info/direct_url.json");
    strs_extend(arena, &records,
                paths_matching(arena, above,
                               ON_WINDOWS ? "Lib/site-packages/cuweld-*.dist-info/direct_url.json"
                                          : "lib/python3*/site-packages/cuweld-*.dist-info/direct_url.json"));
    const char *json = records.count ? file_text(arena, records.items[0]) : "",
               *url = json_text(arena, json, "url"), *commit = json_text(arena, json, "commit_id");
    return url && commit ? str_format(arena, "%s+%s@%s", json_text(arena, json, "vcs"), url, commit) : url;
}

static const char *package_name(Arena *arena, const char *given) {
    Buf name = {.arena = arena};
    for (const char *at = str_lower(arena, given); *at; at++)
        if (is_word_char(*at) && *at != '_')
            buf_add_char(&name, *at);
        else if (name.size && at[1])
            buf_add_char(&name, '_');
    return buf_str(&name);
}

static bool run(CliCall *call, Error *error) {
    Arena *arena = call->arena;
    if (call->operands.count > 1) return fail(error, ERR_USAGE, "`cuweld init` takes one folder");
    const char *given = call->operands.count ? call->operands.items[0] : ".", *cwd = os_current_folder(arena);
    const char *folder = path_absolute(arena, cwd ? cwd : "/", given), *asked = cli_value(call, "name");
    const char *name = package_name(arena, asked ? asked : path_name(folder)), *origin = own_origin(arena);
    if (!*name || is_digit(*name) || str_ends(name, "_") ||
        str_in(name, LIST("cuweld", "torch", "setuptools"))) {
        fail(error, ERR_USAGE, "'%s' cannot be the name of the package", asked ? asked : path_name(folder));
        return error_hint(error, "give one with --name, such as my_kernels");
    }
    bool torch = cli_value(call, "torch"), bare = cli_value(call, "kernels");
    if (torch && bare) {
        fail(error, ERR_USAGE, "give one of --torch and --kernels");
        return error_hint(error, "bare kernels take torch's tensors as they are");
    }
    const char *project = str_format(arena, "%s%s", project_file, bare ? bare_instances : "");
    const char *requirement = origin ? str_format(arena, "cuweld @ %s", origin) : "cuweld";
    const char *const files[][2] = {
        {"pyproject.toml",
         str_replace(arena, str_replace(arena, project, "@NAME@", name), "@CUWELD@", requirement)},
        {str_format(arena, "src/%s/__init__.py", name),
         str_format(arena, "%s%s", torch ? "import torch  # noqa: F401 (loads its libraries)\n\n" : "",
                    bare ? bare_package : package_file)},
        {"csrc/add.cu", bare ? bare_kernel
                             : str_format(arena, "%s%s%s%s", torch ? torch_headers : plain_headers, kernel,
                                          torch ? torch_launch : plain_launch, bindings)},
    };
    for (size_t i = 0; i < COUNT_OF(files); i++) {
        if (os_file_info(path_join(arena, folder, files[i][0])).kind == FILE_MISSING) continue;
        fail(error, ERR_IO, "%s is already there, so nothing was written",
             path_join(arena, given, files[i][0]));
        return error_hint(error, "name a new folder: `cuweld init DIR`");
    }
    for (size_t i = 0; i < COUNT_OF(files); i++) {
        const char *path = path_join(arena, folder, files[i][0]);
        if (!cache_put_named(arena, path, bytes_of(files[i][1]), false))
            return fail(error, ERR_IO, "cannot write %s: %s", path, os_last_error(arena));
        puts(path);
    }
    (void)fprintf(stderr, "In that folder, run `pip install%s -e .`, and `cuweld build` after each edit.\n",
                  torch || !origin ? " --no-build-isolation" : "");
    return true;
}

const CliCommand init_command = {.name = "init",
                                 .operands = "[DIR]",
                                 .summary = "Write a small project that pip can build and install",
                                 .options = CLI_OPTIONS(options),
                                 .run = run};
