// cuweld: builds CUDA, C++ and C sources into Python modules, shared libraries and programs.
//
//     cuweld_job *job = cuweld_job_new();
//     cuweld_request *request = cuweld_job_add(job);
//     cuweld_request_set(request, "source", "add.cu");
//     if (cuweld_job_run(job))
//         puts(cuweld_request_path(request));
//     else
//         puts(cuweld_job_error(job, CUWELD_ERROR_TEXT));
//     cuweld_job_free(job);
//
// The library never prints, exits, changes directory, installs signal handlers or initialises CUDA.
// Strings given to it are copied. Strings that it returns live as long as the job. A job belongs to one
// thread at a time; any number of jobs may run at once.
#ifndef CUWELD_H
#define CUWELD_H

#include <stdbool.h>
#include <stddef.h>

#if defined(_WIN32) && defined(CUWELD_EXPORTS)
#define CUWELD_API __declspec(dllexport)
#elif defined(__GNUC__) && !defined(_WIN32)
#define CUWELD_API __attribute__((visibility("default")))
#else
#define CUWELD_API
#endif

#ifdef __cplusplus
extern "C" {
#endif

typedef struct cuweld_job cuweld_job;         // requests that are built together, as one graph
typedef struct cuweld_request cuweld_request; // one thing to build; its job owns it

typedef enum {
    CUWELD_EVENT_TICK,     // nothing happened; sent about 20 times a second
    CUWELD_EVENT_PROGRESS, // a step started; `done` of `total` are finished
    CUWELD_EVENT_NOTE,
    CUWELD_EVENT_WARNING,
    CUWELD_EVENT_OUTPUT,  // a compiler's own text
    CUWELD_EVENT_VERBOSE, // why a step ran, and its command
    CUWELD_EVENT_FINISHED // a build that ran steps is over
} cuweld_event_kind;

typedef enum {
    CUWELD_ERROR_TEXT, // all of it, as the cuweld command prints it
    CUWELD_ERROR_CODE, // stable, such as "compile-failed"
    CUWELD_ERROR_MESSAGE,
    CUWELD_ERROR_OUTPUT, // the compiler's own text
    CUWELD_ERROR_HINT
} cuweld_error_part;

// Called on the thread that runs the job. Returning false stops the compilers and fails the job with the
// code "interrupted". Ignore kinds that you do not know.
typedef bool (*cuweld_listener)(void *context, cuweld_event_kind kind, const char *text, int done, int total);

CUWELD_API const char *cuweld_version(void);

CUWELD_API cuweld_job *cuweld_job_new(void);
CUWELD_API void cuweld_job_free(cuweld_job *job);
CUWELD_API void cuweld_job_listen(cuweld_job *job, cuweld_listener listener, void *context);

// A setter returns false for an unknown key or a bad value, and the job then fails with that error, so it
// is enough to check cuweld_job_run.
//
//   jobs               how many compilers run at once
//   verbose            "1" sends CUWELD_EVENT_VERBOSE
//   compile_commands   a file to write the compilation database to
//   trace              a file to write a Chrome trace to
CUWELD_API bool cuweld_job_set(cuweld_job *job, const char *key, const char *value);

CUWELD_API cuweld_request *cuweld_job_add(cuweld_job *job);

//   kind                                        "module" (the default), "shared" or "exe"
//   name, output_dir, file_name, keep_dir       text
//   cuda, cudnn, host_compiler, python, compiler   choose among what is installed
//   debug, lineinfo, rdc, lazy, plain, with_cuda "0" or "1"
// These add to a list each time:
//   source, arch, include_dir, define, library, library_dir
//   with, without, config                       a built-in feature or preset
//   cflag, cuda_flag, ldflag                    one argument
//   cflags, cuda_flags, ldflags                 arguments as they would be typed in a shell
// Other keys serve cuweld's Python package and may change.
CUWELD_API bool cuweld_request_set(cuweld_request *request, const char *key, const char *value);
// A source or header that is not on disk. `name` is relative, such as "kernel.cu".
CUWELD_API bool cuweld_request_add_text(cuweld_request *request, const char *name, const char *text,
                                        size_t size);

// Builds every request, with this process's environment and current folder. It may be called again.
CUWELD_API bool cuweld_job_run(cuweld_job *job);
// NULL if the job has not failed, or the error has no such part.
CUWELD_API const char *cuweld_job_error(const cuweld_job *job, cuweld_error_part part);

// Both are NULL unless the last run succeeded.
CUWELD_API const char *cuweld_request_path(const cuweld_request *request);
CUWELD_API const char *cuweld_request_json(const cuweld_request *request); // as `cuweld build --json`

#ifdef __cplusplus
}
#endif

#endif
