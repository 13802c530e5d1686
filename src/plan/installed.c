#include "plan/installed.h"

#include "base/path.h"

bool path_is_installed(const char *path, Strs installed_dirs) {
    // Debian's compilers search /usr/local/include, but people keep their own headers there.
    if (path_below(path, "/usr/local/include")) return false;
    return path_below_any(path, installed_dirs) || strstr(path, "/site-packages/") ||
           strstr(path, "/dist-packages/");
}
