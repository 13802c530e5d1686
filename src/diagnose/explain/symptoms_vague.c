// Messages that say little by themselves. Their findings list the likely causes, and how to tell them apart.
#include "diagnose/explain/symptoms.h"

// clang-format off
const Symptom vague_symptoms[] = {
    {ERR_PACKAGE_NOT_FOUND, "No module named \"%\"", "", NULL, remedy_missing_module, NULL},
    {ERR_PACKAGE_HIDDEN, "cannot import name \"%\" from \"%\" (unknown location)",
     "Python found only a folder named $2, without the package's files; the likely causes are, in order:\n"
     "1. a source folder of that name hides the installed package, or its compiled part was not built\n"
     "2. an install failed halfway, as with a wheel that does not fit this torch",
     "`cuweld doctor $2`, run in the same folder and environment, shows what Python finds", NULL, NULL},
    {ERR_PACKAGE_NOT_FOUND, "cannot import name \"%\" from \"%\"",
     "the $2 that Python found has no $1, so it is another version than the code was written for",
     "install the version that the project names; `cuweld doctor $2` shows which one Python finds", NULL, NULL},
    {ERR_PACKAGE_NOT_FOUND, "module \"%\" has no attribute \"%\"",
     "$1 has no $2; the likely causes are, in order:\n"
     "1. it is another version than the code was written for, or a stale or partial install\n"
     "2. a folder or file of that name hides the installed one",
     "`cuweld doctor $1` shows what Python finds; install the version that the project names, or, if it is the "
     "project's own, build it in place with `cuweld install -e .`", NULL, NULL},
    {ERR_ABI_MISMATCH, "(): incompatible function arguments",
     "a compiled function does not take these arguments; the likely causes are, in order:\n"
     "1. the installed extension is another version than the Python code that calls it\n"
     "2. an argument has another type than the signature shows, or is a class of a module built with another pybind11",
     "compare the two lists in the message; if their lengths differ, uninstall the extension and build the copy or "
     "version that the project names, with `cuweld install`", NULL, NULL},
    {ERR_PACKAGE_NOT_FOUND, "() got an unexpected keyword argument \"%\"",
     "the function has no parameter $1; in someone else's project, its package is another version than the caller was "
     "written for",
     "install the versions that the project names, and its own copy of that package if it has one", NULL, NULL},
    {ERR_PACKAGE_NOT_FOUND, "satisfies the requirement %\nNo matching distribution found for %", "", NULL,
     remedy_no_distribution, NULL},
    {ERR_IO, "Setting up PyTorch plugin \"%\"...\nas PyTorch extensions root...\nLoading extension module %...\n"
     "kernels ...",
     "the log ends while torch's builder is at work; if no compiler is running, it waits for a file named lock, which "
     "a build that was killed has left behind",
     "if no other process is building it, delete the extension's build folder: in ~/.cache/torch_extensions, in "
     "TORCH_EXTENSIONS_DIR, or beside its sources", remedy_last_line, NULL},
    {ERR_COMPILE_FAILED,
     "no instance of overloaded function \"at::\nno matching function for call to \"at::\n"
     "no matching function for call to \"c10::\nno matching function for call to \"torch::",
     "this torch has no such function for these arguments; in someone else's project, the code was written for another version",
     "use the torch that the project names, or a release of the project for this torch; or adapt the call", NULL, NULL},
    {ERR_LIBRARY_HEADER_CLASH, "/torch/include/~error\n/torch/lib/include/~error\n/include/c++/~error\n/VC/Tools/MSVC/~): error",
     "the first error is in a header of torch or of the C++ library; the likely causes are, in order:\n"
     "1. the compiler or toolkit is not one that this torch supports, or the two do not fit each other\n"
     "2. the build passes a lower -std than this torch needs, or a macro of the project's breaks the header",
     "`cuweld doctor` checks the first; build with `cuweld install`, which chooses tools that fit", remedy_first_error, NULL},
    {ERR_IMPORT_FAILED, "Segmentation fault\nsegmentation fault",
     "the process crashed; if that happens at an extension's import or first call, the likely causes are, in order:\n"
     "1. it was built for another torch or CUDA, or with a compiler older than gcc 5\n"
     "2. it was given a tensor on another device, or of another type, than it assumes",
     "`python -X faulthandler` shows where, and `cuweld doctor --all` checks the builds", NULL, "!nvcc\nptxas\ncicc"},
    {ERR_COMPILE_FAILED,
     "command \"~\" failed with exit\nError compiling objects for extension\nError building extension\n"
     "ninja\", \"-v\"]\" returned non-zero\nSetting up PyTorch plugin \"%\"... Failed\nninja: build stopped\n"
     "detected in the compilation of\nFailed building wheel for\nCould not build wheels for", "", NULL, remedy_bare_failure, NULL},
    {ERR_NOT_BUILT,
     "not be loaded\nnot be imported\nailed to \nlease compile\nlease build\nnot installed\nto be installed\n"
     "required\nnot available\nunavailable\nnot compiled\nnot built\nnot found\nnot load\nnot import\n"
     "nable to load\nnable to import\nimport % failed", "", NULL, remedy_own_complaint, "!: error\nailed building wheel"},
    {ERR_BAD_ARGUMENT, "ot implemented on~CPU\nCPU not supported\nmust be a CUDA tensor\nmust be CUDA tensor",
     "an extension that has only CUDA code was given a tensor on the CPU; the likely causes are, in order:\n"
     "1. the model or an input was not moved to the GPU\n"
     "2. torch sees no GPU, or the extension was built without CUDA",
     "check the tensors' device and torch.cuda.is_available(); `cuweld doctor --all` checks the builds", NULL, NULL},
    {ERR_KERNEL_FAILED, "illegal memory access\nunspecified launch failure",
     "a kernel touched memory that is not its own; the likely causes are, in order:\n"
     "1. an input is on another device than the kernel ran on, or has another type, shape or range than it assumes\n"
     "2. the extension was built for another torch, CUDA or GPU, or by a compiler that does not fit them",
     "CUDA_LAUNCH_BLOCKING=1 or compute-sanitizer shows which kernel, and `cuweld doctor --all` checks the builds", NULL, NULL},
    {ERR_KERNEL_FAILED, "CUDA call failed\nCUDA kernel failed",
     "an extension could not launch its kernel; the likely causes are, in order:\n"
     "1. it was not built for this GPU\n"
     "2. the driver is older than its CUDA, or that is not torch's\n"
     "3. an input is empty, too large or on another device",
     "`cuweld doctor --all` checks the first two", NULL, NULL},
    {ERR_BUILD_ISOLATION, "when getting requirements to build\nGetting requirements to build~ did not run",
     "setup.py failed before any compiler ran, and the log lacks its error; as a rule it imports torch, which pip's "
     "fresh environment does not have",
     "use `cuweld install`, or give pip --no-build-isolation; or explain the whole output", remedy_no_error, NULL},
    {ERR_COMPILE_FAILED, "Failed to build %", "", NULL, remedy_bare_failure, NULL},
    {ERR_NO_GPU, "No CUDA runtime is found",
     "torch sees no GPU, whatever the toolkit; the likely causes are, in order:\n"
     "1. the installed torch was built without CUDA\n"
     "2. this process has no GPU, as in `docker build` or on a login node\n"
     "3. the driver is missing, or older than torch's CUDA",
     "`cuweld doctor` says which; `cuweld install --arch` builds without a GPU", remedy_no_error, NULL},
    {0},
};
// clang-format on
