// The messages that diagnosis knows, and the functions that work out their remedies.
#pragma once

#include "diagnose/explain/diagnose.h"
#include "diagnose/explain/log_facts.h"
#include "toolchain/choose/discovery.h"

// One log under examination.
typedef struct {
    Arena *arena;
    const Machine *machine;
    Needs needs;
    Log log;
    LogFacts facts;
    const Toolchain *toolchain; // of the build that failed, if it was cuweld's
    Discovery *discovery;       // see case_discovery
    Match match;                // of the symptom that is being judged
    Finding finding;            // what it means
} Case;

// Everything on this machine, looked at on first use.
Discovery *case_discovery(Case *c);
// The toolkit that the failed build used, else one that the log names, else the one that cuweld would
// choose. NULL if there is none, or if the log is from elsewhere.
const Toolkit *case_toolkit(Case *c);
// The release of the toolkit in the log, else of that one; or all zero.
Version case_cuda(Case *c);
// log_has for the whole log, and for the match's line with that many before and after it.
bool case_has(Case *c, const char *patterns);
bool case_has_near(Case *c, int before, int after, const char *patterns);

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
    const char *context;  // patterns of which the log must also match one, or after a '!' none; or NULL
} Symptom;

// Root causes come before the errors that follow from them, in each table and from one to the next. Each ends
// in a row of zeros.
extern const Symptom setup_symptoms[], version_symptoms[], code_symptoms[], loading_symptoms[];
// Messages with many possible causes, which count only where nothing else is found.
extern const Symptom vague_symptoms[];

#define DEVELOPER_PROMPT "\"x64 Native Tools Command Prompt\""
#define SHOW_TORCH "`python -c \"import torch; print(torch.__version__, torch.version.cuda)\"`"
#define CUDA_TORCH_REMEDY "install a CUDA build of torch, with the command from pytorch.org/get-started"

// remedies_tools.c
Refine remedy_gcc_limit, remedy_clang_limit, remedy_other_host, remedy_glibc, remedy_toolkit,
    remedy_torch_cuda, remedy_mixed_wheels, remedy_ninja, remedy_driver, remedy_newer_toolkit,
    remedy_unknown_standard;
// remedies_setup.c
Refine remedy_build_requirement, remedy_setuptools, remedy_no_distribution, remedy_long_path,
    remedy_last_line, remedy_first_error, remedy_no_error, remedy_bare_failure;
// remedies_archs.c
Refine remedy_unknown_arch, remedy_name_arch, remedy_empty_arch_list, remedy_rebuild_for_gpu,
    remedy_newer_arch, remedy_torch_for_gpu;
// remedies_headers.c
Refine remedy_header, remedy_cudnn_version, remedy_cudnn_layout;
// remedies_libraries.c
Refine remedy_library, remedy_shared_library, remedy_preload;
// remedies_symbols.c
Refine remedy_undefined_symbol;
// remedies_modules.c
Refine remedy_missing_extension, remedy_missing_module, remedy_package_without_extension,
    remedy_missing_member, remedy_undefined_module, remedy_jit_module, remedy_without_cuda, remedy_missing_op,
    remedy_built_for, remedy_own_complaint;
// remedies_names.c
Refine remedy_unknown_name, remedy_foreign_name, remedy_device_code;
// remedies_torch.c
Refine remedy_standard, remedy_half;
// remedies_aged.c
Refine remedy_aged_code;
// remedies_windows.c
Refine remedy_import_library, remedy_msvc_symbol, remedy_msvc_toolset, remedy_msvc_library, remedy_dll;

// False unless MSVC missed a header of its own, of the Windows SDK or of POSIX.
bool remedy_msvc_header(Case *c, const char *header);
// False unless torch has removed it.
bool remedy_removed_header(Case *c, const char *header);
bool remedy_removed_name(Case *c, const char *name);
// `name` may be a header's. The first adds `cuweld install` to the remedy if it repairs that, and is true.
// The others are false unless the tables of repair/repairs.h have it.
bool offer_repair(Case *c, const char *scope, const char *name);
bool remedy_by_porting(Case *c, const char *scope, const char *name);
bool remedy_by_repair(Case *c, const char *scope, const char *name);
// False unless the torch in the log is one that an isolated build fetched for itself.
bool remedy_isolated_torch(Case *c);
// The header of a "not found" error in any language, or false.
bool find_translated_header_error(Case *c, Match *match);
// The constraints of the failed build, with neither a toolkit nor architectures named.
Constraints constraints_for_any_toolkit(Case *c);
// How to use or install a toolkit that meets the constraints. NULL if there is none, or for another machine.
const char *remedy_with_toolkit(Case *c, Constraints constraints);
const char *any_toolkit_remedy(Case *c); // the two in one
// Gives a folder to the compiler, linker or loader: by the option in cuweld's build, else by the variable.
const char *add_to_search(Case *c, const char *option, const char *variable, const char *folder);
// "`cuweld doctor NAME`" for the package that holds the file, which may be NULL.
const char *doctor_command_for(Case *c, const char *file);
// What the last import statement before the match, in a traceback, asks for. NULL if there is none.
const char *module_being_imported(Case *c);
