// The messages that diagnosis knows, and the functions that work out their remedies.
#pragma once

#include "diagnose/explain/diagnose.h"
#include "diagnose/explain/log.h"
#include "toolchain/choose/discovery.h"

// One log under examination.
typedef struct {
    Arena *arena;
    const Machine *machine;
    Needs needs;
    Log log;
    const Toolchain *toolchain; // of the build that failed, if it was cuweld's
    Discovery *discovery;       // see case_discovery
    Match match;                // of the symptom that is being judged
    Finding finding;            // what it means
} Case;

// Everything on this machine, looked at on first use.
Discovery *case_discovery(Case *c);
// The toolkit that the failed build used, else one that the log names, else the one that cuweld would
// choose. NULL if there is none.
const Toolkit *case_toolkit(Case *c);

// These set the finding's texts. The second returns true, for a Refine to end with.
void case_cause(Case *c, const char *format, ...) PRINTF_LIKE(2, 3);
bool case_remedy(Case *c, const char *format, ...) PRINTF_LIKE(2, 3);

// Improves on the finding, which has the symptom's own texts. False if the match means something else.
typedef bool Refine(Case *c);

typedef struct {
    ErrorCode code;
    const char *patterns; // one a line; see log_find
    const char *cause;    // $1 and $2 are the captures
    const char *remedy;   // likewise; NULL for the error table's
    Refine *refine;       // or NULL
    const char *context;  // patterns of which the log must also match one, or NULL
} Symptom;

// Root causes come before the errors that follow from them.
extern const Symptom symptoms[];
extern const size_t symptom_count;

// remedies_tools.c
Refine remedy_gcc_limit, remedy_clang_limit, remedy_other_host, remedy_glibc, remedy_toolkit,
    remedy_torch_cuda, remedy_mixed_wheels, remedy_ninja, remedy_driver;
// remedies_archs.c
Refine remedy_unknown_arch, remedy_name_arch, remedy_empty_arch_list, remedy_rebuild_for_gpu,
    remedy_newer_arch;
// remedies_files.c
Refine remedy_header, remedy_library, remedy_cudnn_version, remedy_cudnn_layout, remedy_shared_library,
    remedy_preload, remedy_undefined_symbol;
// remedies_torch.c
Refine remedy_standard, remedy_removed_name, remedy_half;
// remedies_windows.c
Refine remedy_import_library, remedy_msvc_symbol;

// False unless MSVC missed a header of its own, of the Windows SDK or of POSIX.
bool remedy_msvc_header(Case *c, const char *header);
// What replaces a header that torch has removed, or NULL.
const char *torch_header_replacement(const char *header);
// The header of a "not found" error in any language, or false.
bool find_translated_header_error(Case *c, Match *match);
// The constraints of the failed build, with neither a toolkit nor architectures named.
Constraints constraints_for_any_toolkit(Case *c);
// How to use or install a toolkit that meets the constraints, or NULL.
const char *remedy_with_toolkit(Case *c, Constraints constraints);
const char *any_toolkit_remedy(Case *c); // the two in one
