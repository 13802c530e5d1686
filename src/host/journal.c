#include "host/journal.h"

#include "base/env.h"
#include "os/files.h"

#define FIELD_END "\x1f"

void journal_add(Strs env, const char *name, const char *value) {
    const char *path = env_get(env, JOURNAL_VARIABLE);
    if (!path) return;
    Arena scratch = {0};
    const char *entry = str_format(&scratch, "%s=%s", name, value);
    os_append_to_file(path, (Bytes){entry, strlen(entry) + 1});
    arena_clear(&scratch);
}

void journal_add_event(Strs env, Event event) {
    Arena scratch = {0};
    if (event.kind == EVENT_NOTE) journal_add(env, "note", event.text);
    if (event.kind == EVENT_WARNING) journal_add(env, "warning", event.text);
    if (event.kind == EVENT_FINISHED) journal_add(env, "finished", event.text);
    if (event.kind == EVENT_PROGRESS)
        journal_add(
            env, "step",
            str_format(&scratch, "%d %d %d %s", event.done, event.total, event.seconds_left, event.text));
    arena_clear(&scratch);
}

Event journal_step(const char *value) {
    Event event = {.kind = EVENT_PROGRESS};
    int *numbers[] = {&event.done, &event.total, &event.seconds_left};
    for (size_t i = 0; i < COUNT_OF(numbers); i++) {
        *numbers[i] = leading_number(value, &value);
        value += *value == ' ';
    }
    event.text = value;
    return event;
}

void journal_add_error(Strs env, const Error *error) {
    if (!env_get(env, JOURNAL_VARIABLE)) return;
    Arena *arena = error->arena;
    journal_add(env, "error",
                str_format(arena, "%s" FIELD_END "%s" FIELD_END "%s" FIELD_END "%s" FIELD_END "%s",
                           error_code_name(error->code), error->message,
                           strs_join(arena, error->causes, "\n"), error->hint ? error->hint : "",
                           error->output ? error->output : ""));
}

static const char *next_field(Arena *arena, const char **rest) {
    size_t size = strcspn(*rest, FIELD_END);
    const char *field = str_slice(arena, *rest, size);
    *rest += size + ((*rest)[size] != '\0');
    return field;
}

Error journal_error(Arena *arena, const char *value) {
    Error error = {.arena = arena, .code = error_code_named(next_field(arena, &value))};
    error.message = next_field(arena, &value);
    error.causes = str_split(arena, next_field(arena, &value), "\n");
    error.hint = next_field(arena, &value);
    error.output = *value ? value : NULL;
    if (!*error.hint) error.hint = NULL;
    return error;
}

Facts journal_read(Arena *arena, const char *path, size_t *offset) {
    Bytes all;
    if (os_file_info(path).size <= *offset || !os_map_file(path, &all)) return (Facts){0};
    Facts entries = facts_split(arena, (Bytes){all.data + *offset, all.size - *offset}, '\0');
    EACH(i, entries) *offset += strlen(entries.items[i]) + 1;
    os_unmap_file(all);
    return entries;
}
