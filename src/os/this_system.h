// What differs between systems in names alone. Other layers branch on ON_WINDOWS with a plain `if`, so that
// every compiler and checker sees both sides.
#pragma once

#ifdef _WIN32
#define ON_WINDOWS 1
#define SYSTEM_NAME "Windows"
#define EXE ".exe"
#define PATH_LIST_SEPARATOR ";"
#define SET_VARIABLE "set" // the shell's command
#define DRIVER_LIBRARY "nvcuda.dll"
#define NVML_LIBRARY "nvml.dll"
#else
#define ON_WINDOWS 0
#define SYSTEM_NAME "Linux"
#define EXE ""
#define PATH_LIST_SEPARATOR ":"
#define SET_VARIABLE "export"
#define DRIVER_LIBRARY "libcuda.so.1"
#define NVML_LIBRARY "libnvidia-ml.so.1"
#endif
