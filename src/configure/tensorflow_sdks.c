// The answers about Android, SYCL and MPI.
#include "configure/tensorflow_checkout.h"

#include "base/path.h"
#include "configure/output.h"
#include "host/folders.h"
#include "host/probe.h"
#include "host/settings.h"
#include "os/files.h"

// TensorFlow Lite's oldest API level.
enum { OLDEST_NDK_LEVEL = 21 };

// The folder that holds `marker`: the first variable that is set, else the first match of a pattern under
// `base`.
static const char *find_folder(Handover *self, const char *const *variables, const char *base,
                               const char *const *patterns, const char *marker) {
    Arena *arena = self->arena;
    for (; *variables; variables++) {
        const char *value = setting_get(arena, self->machine, *variables);
        const char *folder = value ? setting_path(arena, self->machine, value) : NULL;
        if (folder) return paths_matching(arena, folder, marker).count ? folder : NULL;
    }
    Strs folders = paths_matching_any(arena, base, patterns);
    EACH(i, folders) {
        if (paths_matching(arena, folders.items[i], marker).count) return folders.items[i];
    }
    return NULL;
}

// The variable's value if that is installed, else the newest that is.
static const char *installed_part(Handover *self, const char *variable, const char *folder,
                                  const char *prefix) {
    const char *given = setting_get(self->arena, self->machine, variable);
    Strs found =
        paths_matching(self->arena, folder, str_format(self->arena, "%s%s", prefix, given ? given : "*"));
    return found.count ? path_name(found.items[0]) + strlen(path_name(prefix)) : NULL;
}

// An NDK lists its levels as folders, and from r22 in a file.
static const char *ndk_level(Handover *self, const char *ndk) {
    Arena *arena = self->arena;
    const char *given = setting_get(arena, self->machine, "ANDROID_NDK_API_LEVEL");
    if (given) return given;
    const char *stated =
        line_after(arena, file_text(arena, path_join(arena, ndk, "meta/platforms.json")), "\"min\":");
    int level = leading_number(stated ? str_trim(arena, stated) : NULL, NULL);
    Strs folders = paths_matching(arena, ndk, "platforms/android-*");
    EACH(i, folders) {
        int number = leading_number(path_name(folders.items[i]) + strlen("android-"), NULL);
        if (number >= OLDEST_NDK_LEVEL) level = number;
    }
    return str_format(arena, "%d", level > OLDEST_NDK_LEVEL ? level : OLDEST_NDK_LEVEL);
}

bool handover_export_android(Handover *self, Error *error) {
    const char *home = setting_get(self->arena, self->machine, "HOME");
    const char *sdk = find_folder(self, LIST("ANDROID_SDK_HOME", "ANDROID_HOME", "ANDROID_SDK_ROOT"), home,
                                  LIST("Android/Sdk"), "platforms");
    const char *ndk = find_folder(self, LIST("ANDROID_NDK_HOME", "ANDROID_NDK_ROOT"), sdk,
                                  LIST("ndk/*", "ndk-bundle"), "source.properties");
    const char *level = installed_part(self, "ANDROID_API_LEVEL", sdk, "platforms/android-");
    const char *tools = installed_part(self, "ANDROID_BUILD_TOOLS_VERSION", sdk, "build-tools/");
    if (!sdk || !ndk || !level || !tools) {
        fail(error, ERR_LIBRARY_NOT_FOUND, "the feature android is on, but %s was not found",
             !sdk     ? "the Android SDK"
             : !ndk   ? "the Android NDK"
             : !level ? "the SDK's platform"
                      : "the SDK's build-tools");
        return error_hint(error, "install it with Android's sdkmanager, or set %s",
                          !sdk     ? "ANDROID_SDK_HOME"
                          : !ndk   ? "ANDROID_NDK_HOME"
                          : !level ? "ANDROID_API_LEVEL"
                                   : "ANDROID_BUILD_TOOLS_VERSION");
    }
    export_variable(&self->exports, "ANDROID_NDK_HOME", ndk);
    export_variable(&self->exports, "ANDROID_NDK_API_LEVEL", ndk_level(self, ndk));
    export_variable(&self->exports, "ANDROID_SDK_HOME", sdk);
    export_variable(&self->exports, "ANDROID_API_LEVEL", level);
    export_variable(&self->exports, "ANDROID_BUILD_TOOLS_VERSION", tools);
    return true;
}

bool handover_export_sycl(Handover *self, Error *error) {
    const char *root = system_root(self->arena, self->machine);
    bool has_choice = checkout_asks(&self->checkout, "TF_NEED_COMPUTECPP", 105, 203);
    const char *computecpp = find_folder(self, LIST("COMPUTECPP_TOOLKIT_PATH"), root,
                                         LIST("usr/local/computecpp"), "lib/libComputeCpp.so");
    const char *trisycl = has_choice ? find_folder(self, LIST("TRISYCL_INCLUDE_DIR"), root,
                                                   LIST("usr/local/triSYCL/include"), "CL/sycl.hpp")
                                     : NULL;
    if (!computecpp && !trisycl) {
        fail(error, ERR_LIBRARY_NOT_FOUND, "the feature sycl is on, but ComputeCpp%s was not found",
             has_choice ? " or triSYCL" : "");
        return error_hint(error, "set COMPUTECPP_TOOLKIT_PATH%s, or use `--without sycl`",
                          has_choice ? " or TRISYCL_INCLUDE_DIR" : "");
    }
    export_variable(&self->exports, "HOST_CXX_COMPILER", self->interview->tools.host->cxx);
    export_variable(&self->exports, "HOST_C_COMPILER", self->interview->tools.host->cc);
    self->sycl_config = computecpp ? "sycl" : "sycl_trisycl";
    if (has_choice) export_variable(&self->exports, "TF_NEED_COMPUTECPP", computecpp ? "1" : "0");
    export_variable(&self->exports, computecpp ? "COMPUTECPP_TOOLKIT_PATH" : "TRISYCL_INCLUDE_DIR",
                    computecpp ? computecpp : trisycl);
    return true;
}

bool handover_export_mpi(Handover *self, Error *error) {
    Arena *arena = self->arena;
    const CudaLibrary *mpi = interview_feature(self->interview, "mpi")->linkages.items[0].library;
    const char *home = path_parent(arena, mpi->include_dir);
    export_variable(&self->exports, "MPI_HOME", home);
    if (os_is_file(path_join(arena, home, "include/mpi.h")) &&
        os_is_file(path_join(arena, home, "lib/libmpi.so")))
        return true;
    fail(error, ERR_LIBRARY_NOT_FOUND,
         "TensorFlow wants include/mpi.h and lib/libmpi.so under one folder, and this MPI has %s and %s",
         mpi->include_dir, mpi->file);
    return error_hint(error, "set MPI_HOME to a folder with those two, or use `--without mpi`");
}
