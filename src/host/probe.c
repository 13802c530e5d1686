#include "host/probe.h"

#include "base/env.h"
#include "base/pack.h"
#include "cache/lock.h"
#include "os/files.h"
#include "os/system.h"
#include "os/threads.h"

void fact_add(Arena *arena, Facts *facts, const char *name, const char *value) {
    if (value) strs_add_format(arena, facts, "%s=%s", name, value);
}

void fact_add_all(Arena *arena, Facts *facts, const char *name, Strs values) {
    EACH(i, values) fact_add(arena, facts, name, values.items[i]);
}

void fact_add_number(Arena *arena, Facts *facts, const char *name, int value) {
    strs_add_format(arena, facts, "%s=%d", name, value);
}

void facts_watch(Arena *arena, Facts *facts, const char *path) {
    if (path) strs_add_new(arena, facts, str_format(arena, "watch=%s", path));
}

void facts_are_fleeting(Arena *arena, Facts *facts) { fact_add(arena, facts, "fleeting", "1"); }

Facts facts_with_defect(Arena *arena, Facts facts, ErrorCode code, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    fact_add(arena, &facts, "defect", str_vformat(arena, format, arguments));
    va_end(arguments);
    fact_add(arena, &facts, "defect_code", error_code_name(code));
    // A repair can touch any file, so a broken tool is looked at anew each time.
    facts_are_fleeting(arena, &facts);
    return facts;
}

const char *fact_get(Facts facts, const char *name) { return env_get(facts, name); }

Strs fact_all(Arena *arena, Facts facts, const char *name) {
    Strs values = {0};
    EACH(i, facts) {
        const char *rest = str_after(facts.items[i], name);
        if (rest && *rest == '=') strs_add(arena, &values, rest + 1);
    }
    return values;
}

int fact_number(Facts facts, const char *name) { return leading_number(fact_get(facts, name), NULL); }

Objection facts_defect(Facts facts) {
    const char *code = fact_get(facts, "defect_code");
    return (Objection){code ? error_code_named(code) : ERR_NONE, fact_get(facts, "defect")};
}

Facts facts_split(Arena *arena, Bytes text, char separator) {
    Facts facts = {0};
    for (const char *at = text.data, *end;
         (end = memchr(at, separator, text.size - (size_t)(at - text.data))); at = end + 1)
        strs_add(arena, &facts, str_slice(arena, at, (size_t)(end - at)));
    return facts;
}

static Digest watched_stamps(Arena *arena, Facts facts) {
    Hasher hasher = hash_begin();
    Strs watched = fact_all(arena, facts, "watch");
    EACH(i, watched) hash_stamp(&hasher, watched.items[i]);
    return hash_end(&hasher);
}

static bool recall(Arena *arena, const Machine *machine, Probe *probe) {
    Unpacker in = {0};
    if (!cache_get_record(arena, &machine->cache, probe->key, &in.rest)) return false;
    probe->facts = unpack_strs(arena, &in);
    Digest stamps = unpack_digest(&in);
    return !in.failed && digest_equal(stamps, watched_stamps(arena, probe->facts));
}

static bool changed_since(Arena *arena, Facts facts, int64_t start) {
    Strs watched = fact_all(arena, facts, "watch");
    EACH(i, watched) {
        int64_t changed = os_file_info(watched.items[i]).changed;
        if (changed >= start && changed <= os_wall_time()) return true;
    }
    return false;
}

typedef struct {
    const Machine *machine;
    Probe *probe;
    Arena *arena;
    Thread *thread;
} Job;

static void look_and_remember(void *context) {
    Job *job = context;
    int64_t start = os_file_clock();
    Facts facts = job->probe->facts = job->probe->look(job->arena, job->machine, job->probe->subject);
    Buf record = {.arena = job->arena};
    pack_strs(&record, facts);
    pack_digest(&record, watched_stamps(job->arena, facts));
    if (!fact_get(facts, "fleeting") && !os_group_stopped(job->machine->processes) &&
        !changed_since(job->arena, facts, start))
        cache_put_record(job->arena, &job->machine->cache, job->probe->key, buf_bytes(&record));
}

// Ranks that start together ask each tool once. Fleeting facts are not kept, so nobody queues twice for them.
static void look_once(void *context) {
    Job *job = context;
    const Machine *machine = job->machine;
    CacheLock lock = {0};
    if (!job->probe->runs_nothing)
        cache_lock(job->arena, cache_lock_path(job->arena, &machine->cache, job->probe->key),
                   (Waiter){.processes = machine->processes}, &lock);
    if (lock.waited) cache_unlock(&lock);
    if (job->probe->runs_nothing || !recall(job->arena, machine, job->probe)) look_and_remember(job);
    cache_unlock(&lock);
}

void probes_run(Arena *arena, const Machine *machine, Probe *probes, size_t count) {
    VEC(Job) jobs = {0};
    for (size_t i = 0; i < count; i++)
        if (probes[i].look && !recall(arena, machine, &probes[i]))
            PUSH(arena, &jobs, (Job){.machine = machine, .probe = &probes[i], .arena = arena_new()});
    EACH(i, jobs) {
        Job *job = &jobs.items[i];
        if (i + 1 < jobs.count) job->thread = os_thread_start(look_once, job);
        if (!job->thread) look_once(job);
    }
    EACH(i, jobs) {
        Job *job = &jobs.items[i];
        os_thread_join(job->thread);
        job->probe->facts = strs_copy(arena, job->probe->facts);
        arena_free(job->arena);
    }
}

Facts probe_facts(Arena *arena, const Machine *machine, Probe probe) {
    probes_run(arena, machine, &probe, 1);
    return probe.facts;
}

const char *line_after(Arena *arena, const char *text, const char *marker) {
    const char *found = text ? strstr(text, marker) : NULL;
    if (!found) return NULL;
    found += strlen(marker);
    return str_slice(arena, found, strcspn(found, "\r\n"));
}

int defined_number(const char *text, const char *name) {
    for (const char *at = text; (at = strstr(at, "define"));) {
        at += strlen("define");
        const char *rest = str_after(at + strspn(at, " \t"), name);
        if (!rest || is_word_char(*rest)) continue;
        rest += strspn(rest, " \t(");
        if (is_digit(*rest)) return leading_number(rest, NULL);
    }
    return -1;
}

const char *file_text(Arena *arena, const char *path) {
    Bytes content;
    return os_read_file(arena, path, &content) ? content.data : "";
}
