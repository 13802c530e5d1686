// Strings, lists of strings and byte buffers. Results live in the arena given.
#pragma once

#include "base/arena.h"
#include "os/this_system.h"

#include <stdarg.h>
#include <string.h>

#if defined(__MINGW32__) && !defined(__clang__)
#define PRINTF_LIKE(format_at, first_at) __attribute__((format(gnu_printf, format_at, first_at)))
#elif defined(__GNUC__)
#define PRINTF_LIKE(format_at, first_at) __attribute__((format(printf, format_at, first_at)))
#else
#define PRINTF_LIKE(format_at, first_at)
#endif

typedef VEC(const char *) Strs;

// Bytes that may hold NULs. Those made by a Buf or read from a file are followed by one.
typedef struct {
    const char *data;
    size_t size;
} Bytes;

const char *str_copy(Arena *arena, const char *text); // NULL stays NULL
const char *str_slice(Arena *arena, const char *start, size_t size);
const char *str_format(Arena *arena, const char *format, ...) PRINTF_LIKE(2, 3);
const char *str_vformat(Arena *arena, const char *format, va_list arguments);
const char *str_trim(Arena *arena, const char *text);
const char *str_lower(Arena *arena, const char *text);
const char *str_replace(Arena *arena, const char *text, const char *from, const char *to);
// The non-empty pieces between any of the separator characters.
Strs str_split(Arena *arena, const char *text, const char *separators);
bool str_equal(const char *a, const char *b); // false if either is NULL
bool str_is_ascii(const char *text);
bool str_starts(const char *text, const char *prefix);
bool str_ends(const char *text, const char *suffix);
// What follows the prefix, or NULL.
const char *str_after(const char *text, const char *prefix);
// The lists end in NULL; see LIST.
bool str_in(const char *text, const char *const *list);
bool str_starts_any(const char *text, const char *const *prefixes);
#define LIST(...) ((const char *const[]){__VA_ARGS__, NULL})

// A list keeps the pointers that it is given, without copying the text.
void strs_add(Arena *arena, Strs *list, const char *item);
void strs_add_new(Arena *arena, Strs *list, const char *item); // unless it is there
void strs_add_format(Arena *arena, Strs *list, const char *format, ...) PRINTF_LIKE(3, 4);
void strs_add_list(Arena *arena, Strs *list, const char *const *items);
#define STRS_ADD(arena, list, ...) strs_add_list((arena), (list), LIST(__VA_ARGS__))
void strs_extend(Arena *arena, Strs *list, Strs more);
Strs strs_copy(Arena *arena, Strs list); // copies the text too
bool strs_contain(Strs list, const char *item);
const char *strs_join(Arena *arena, Strs list, const char *separator);
void strs_sort(Strs *list);
// The candidate that is at most two edits away, or NULL.
const char *str_nearest(const char *word, Strs candidates);

Bytes bytes_of(const char *text);
const char *bytes_find(Bytes bytes, const char *needle);
uint32_t count_line_breaks(Bytes text);

// Start with `Buf buf = {.arena = arena}`.
typedef struct {
    Arena *arena;
    char *data;
    size_t size, capacity;
} Buf;

// Room for `size` more bytes at the end; the caller adds to `size` what it wrote.
char *buf_reserve(Buf *buf, size_t size);
void buf_add(Buf *buf, const void *data, size_t size);
void buf_add_str(Buf *buf, const char *text);
void buf_add_char(Buf *buf, char c);
void buf_format(Buf *buf, const char *format, ...) PRINTF_LIKE(2, 3);
const char *buf_str(Buf *buf);
Bytes buf_bytes(Buf *buf);

static inline char ascii_lower(char c) { return (char)(c >= 'A' && c <= 'Z' ? c + 32 : c); }
static inline bool is_digit(char c) { return c >= '0' && c <= '9'; }
static inline bool is_space(char c) { return c == ' ' || (c >= '\t' && c <= '\r'); }
static inline bool is_word_char(char c) {
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_' || is_digit(c);
}
