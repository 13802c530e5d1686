// The one definition of "installed": what a package manager owns, as against the user's own files.
#pragma once

#include "base/text.h"

// Whether the file or folder lies in any site-packages, or below one of `installed_dirs`.
bool path_is_installed(const char *path, Strs installed_dirs);
