// repairs: torch/torch.h
#include <torch/torch.h>

extern "C" int check() { return 1; }

PYBIND11_MODULE(TORCH_EXTENSION_NAME, m) { m.def("check", &check); }
