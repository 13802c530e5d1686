#include "cuweld.h"

#include "driver/build.h"
#include "driver/report.h"
#include "host/job.h"

_Static_assert((int)CUWELD_EVENT_FINISHED == (int)EVENT_FINISHED, "event kinds are passed on by value");

struct cuweld_request {
    cuweld_job *job;
    Request request;
    const Built *built;
};

struct cuweld_job {
    Arena *arena;
    VEC(cuweld_request *) requests;
    BuildOptions options;
    cuweld_listener listener;
    void *context;
    Error error;
    bool refused_option;
};

const char *cuweld_version(void) { return CUWELD_VERSION; }

cuweld_job *cuweld_job_new(void) {
    Arena *arena = arena_new();
    cuweld_job *job = NEW(arena, cuweld_job);
    job->arena = job->error.arena = arena;
    return job;
}

void cuweld_job_free(cuweld_job *job) {
    if (job) arena_free(job->arena);
}

void cuweld_job_listen(cuweld_job *job, cuweld_listener listener, void *context) {
    job->listener = listener;
    job->context = context;
}

static bool remember_refusal(cuweld_job *job, bool accepted) {
    job->refused_option |= !accepted;
    return accepted;
}

static bool both_given(cuweld_job *job, const char *key, const char *value) {
    return (key && value) || fail(&job->error, ERR_USAGE, "%s is NULL", key ? key : "a key");
}

bool cuweld_job_set(cuweld_job *job, const char *key, const char *value) {
    return remember_refusal(job, both_given(job, key, value) &&
                                     build_options_set(job->arena, &job->options, key, value, &job->error));
}

cuweld_request *cuweld_job_add(cuweld_job *job) {
    cuweld_request *request = NEW(job->arena, cuweld_request);
    request->job = job;
    PUSH(job->arena, &job->requests, request);
    return request;
}

bool cuweld_request_set(cuweld_request *request, const char *key, const char *value) {
    cuweld_job *job = request->job;
    return remember_refusal(job, both_given(job, key, value) &&
                                     request_set(job->arena, &request->request, key, value, &job->error));
}

bool cuweld_request_add_text(cuweld_request *request, const char *name, const char *text, size_t size) {
    cuweld_job *job = request->job;
    return remember_refusal(
        job, both_given(job, name, text) &&
                 request_add_text(job->arena, &request->request, name, (Bytes){text, size}, &job->error));
}

static bool pass_on(void *context, Event event) {
    const cuweld_job *job = context;
    return !job->listener ||
           job->listener(job->context, (cuweld_event_kind)event.kind, event.text, event.done, event.total);
}

bool cuweld_job_run(cuweld_job *job) {
    size_t count = job->requests.count;
    Request *requests = NEW_ARRAY(job->arena, Request, count);
    EACH(i, job->requests) {
        requests[i] = job->requests.items[i]->request;
        job->requests.items[i]->built = NULL;
    }
    if (job->refused_option) return false;
    BuildJob build = {.requests = requests, .count = count, .options = job->options};
    if (!job_run(job->arena, (Listener){pass_on, job}, build_job, &build, &job->error)) return false;
    job->error = (Error){.arena = job->arena};
    EACH(i, job->requests) job->requests.items[i]->built = &build.built[i];
    return true;
}

const char *cuweld_job_error(const cuweld_job *job, cuweld_error_part part) {
    if (job->error.code == ERR_NONE) return NULL;
    switch (part) {
    case CUWELD_ERROR_TEXT: return error_text(&job->error);
    case CUWELD_ERROR_CODE: return error_code_name(job->error.code);
    case CUWELD_ERROR_MESSAGE: return job->error.message;
    case CUWELD_ERROR_OUTPUT: return job->error.output;
    case CUWELD_ERROR_HINT: return job->error.hint;
    }
    return NULL;
}

const char *cuweld_request_path(const cuweld_request *request) {
    return request->built ? request->built->path : NULL;
}

const char *cuweld_request_json(const cuweld_request *request) {
    return request->built ? report_json(request->job->arena, request->built) : NULL;
}
