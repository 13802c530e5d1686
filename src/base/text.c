#include "base/text.h"

#include <stdio.h>
#include <stdlib.h>

const char *str_slice(Arena *arena, const char *start, size_t size) {
    char *copy = arena_alloc(arena, size + 1);
    if (size) memcpy(copy, start, size);
    return copy;
}

const char *str_copy(Arena *arena, const char *text) {
    return text ? str_slice(arena, text, strlen(text)) : NULL;
}

const char *str_vformat(Arena *arena, const char *format, va_list arguments) {
    va_list measuring;
    va_copy(measuring, arguments);
    int size = vsnprintf(NULL, 0, format, measuring); // NOLINT(clang-analyzer-valist.Uninitialized)
    va_end(measuring);
    if (size < 0) return "";
    char *text = arena_alloc(arena, (size_t)size + 1);
    vsnprintf(text, (size_t)size + 1, format, arguments);
    return text;
}

const char *str_format(Arena *arena, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    const char *text = str_vformat(arena, format, arguments);
    va_end(arguments);
    return text;
}

const char *str_trim(Arena *arena, const char *text) {
    while (is_space(*text)) text++;
    size_t size = strlen(text);
    while (size && is_space(text[size - 1])) size--;
    return str_slice(arena, text, size);
}

const char *str_lower(Arena *arena, const char *text) {
    Buf lower = {.arena = arena};
    for (; *text; text++) buf_add_char(&lower, ascii_lower(*text));
    return buf_str(&lower);
}

const char *str_replace(Arena *arena, const char *text, const char *from, const char *to) {
    if (!*from || !strstr(text, from)) return text;
    Buf result = {.arena = arena};
    for (const char *found; (found = strstr(text, from)); text = found + strlen(from)) {
        buf_add(&result, text, (size_t)(found - text));
        buf_add_str(&result, to);
    }
    buf_add_str(&result, text);
    return buf_str(&result);
}

Strs str_split(Arena *arena, const char *text, const char *separators) {
    Strs pieces = {0};
    while (text && *(text += strspn(text, separators))) {
        size_t size = strcspn(text, separators);
        strs_add(arena, &pieces, str_slice(arena, text, size));
        text += size;
    }
    return pieces;
}

bool str_equal(const char *a, const char *b) { return a && b && strcmp(a, b) == 0; }

bool str_is_ascii(const char *text) {
    while (*text && !(*text & 0x80)) text++;
    return !*text;
}

bool str_starts(const char *text, const char *prefix) { return strncmp(text, prefix, strlen(prefix)) == 0; }

bool str_ends(const char *text, const char *suffix) {
    size_t size = strlen(text), suffix_size = strlen(suffix);
    return size >= suffix_size && strcmp(text + size - suffix_size, suffix) == 0;
}

const char *str_after(const char *text, const char *prefix) {
    return str_starts(text, prefix) ? text + strlen(prefix) : NULL;
}

bool str_in(const char *text, const char *const *list) {
    for (; *list; list++)
        if (str_equal(text, *list)) return true;
    return false;
}

bool str_starts_any(const char *text, const char *const *prefixes) {
    for (; *prefixes; prefixes++)
        if (str_starts(text, *prefixes)) return true;
    return false;
}

void strs_add(Arena *arena, Strs *list, const char *item) { PUSH(arena, list, item); }

void strs_add_new(Arena *arena, Strs *list, const char *item) {
    if (!strs_contain(*list, item)) strs_add(arena, list, item);
}

void strs_add_format(Arena *arena, Strs *list, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    strs_add(arena, list, str_vformat(arena, format, arguments));
    va_end(arguments);
}

void strs_add_list(Arena *arena, Strs *list, const char *const *items) {
    for (; *items; items++) strs_add(arena, list, *items);
}

void strs_extend(Arena *arena, Strs *list, Strs more) {
    EACH(i, more) strs_add(arena, list, more.items[i]);
}

Strs strs_copy(Arena *arena, Strs list) {
    Strs copy = {0};
    EACH(i, list) strs_add(arena, &copy, str_copy(arena, list.items[i]));
    return copy;
}

bool strs_contain(Strs list, const char *item) {
    EACH(i, list) {
        if (str_equal(list.items[i], item)) return true;
    }
    return false;
}

const char *strs_join(Arena *arena, Strs list, const char *separator) {
    Buf joined = {.arena = arena};
    EACH(i, list) {
        if (i) buf_add_str(&joined, separator);
        buf_add_str(&joined, list.items[i]);
    }
    return buf_str(&joined);
}

static int compare_strs(const void *a, const void *b) {
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

void strs_sort(Strs *list) {
    if (list->count) qsort((void *)list->items, list->count, sizeof *list->items, compare_strs);
}

Bytes bytes_of(const char *text) { return (Bytes){text, strlen(text)}; }

const char *bytes_find(Bytes bytes, const char *needle) {
    size_t size = strlen(needle);
    for (size_t at = 0; at + size <= bytes.size; at++) {
        const char *found = memchr(bytes.data + at, *needle, bytes.size - size - at + 1);
        if (!found || memcmp(found, needle, size) == 0) return found;
        at = (size_t)(found - bytes.data);
    }
    return NULL;
}

uint32_t count_line_breaks(Bytes text) {
    uint32_t count = 0;
    for (size_t i = 0; i < text.size; i++) count += text.data[i] == '\n';
    return count;
}

char *buf_reserve(Buf *buf, size_t size) {
    if (buf->size + size >= buf->capacity) {
        size_t capacity = buf->capacity * 2 + size + 64;
        buf->data = arena_grow(buf->arena, buf->data, buf->capacity, capacity);
        buf->capacity = capacity;
    }
    return buf->data + buf->size;
}

void buf_add(Buf *buf, const void *data, size_t size) {
    if (size) memcpy(buf_reserve(buf, size), data, size);
    buf->size += size;
}

void buf_add_str(Buf *buf, const char *text) { buf_add(buf, text, strlen(text)); }

void buf_add_char(Buf *buf, char c) { buf_add(buf, &c, 1); }

void buf_format(Buf *buf, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    buf_add_str(buf, str_vformat(buf->arena, format, arguments));
    va_end(arguments);
}

const char *buf_str(Buf *buf) {
    *buf_reserve(buf, 0) = '\0';
    return buf->data;
}

Bytes buf_bytes(Buf *buf) { return (Bytes){buf_str(buf), buf->size}; }

static size_t edit_distance(const char *a, const char *b, size_t limit) {
    while (*a && *a == *b) a++, b++;
    if (!*a || !*b) return strlen(a) + strlen(b);
    if (!limit) return 1;
    size_t replaced = edit_distance(a + 1, b + 1, limit - 1), dropped = edit_distance(a + 1, b, limit - 1),
           added = edit_distance(a, b + 1, limit - 1);
    size_t least = replaced < dropped ? replaced : dropped;
    return 1 + (least < added ? least : added);
}

const char *str_nearest(const char *word, Strs candidates) {
    for (size_t limit = 1; limit <= 2; limit++) {
        EACH(i, candidates) {
            if (edit_distance(word, candidates.items[i], limit) <= limit) return candidates.items[i];
        }
    }
    return NULL;
}
