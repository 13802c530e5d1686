#include "base/json.h"

#include <stdlib.h>

// The length of the well-formed UTF-8 character at `at`, or 0.
static size_t utf8_size(const unsigned char *at) {
    if (*at < 0x80) return 1;
    if (*at < 0xc2 || *at > 0xf4) return 0;
    size_t size = *at < 0xe0 ? 2 : *at < 0xf0 ? 3 : 4;
    unsigned low = *at == 0xe0 ? 0xa0 : *at == 0xf0 ? 0x90 : 0x80;
    unsigned high = *at == 0xed ? 0x9f : *at == 0xf4 ? 0x8f : 0xbf;
    if (at[1] < low || at[1] > high) return 0;
    for (size_t i = 2; i < size; i++)
        if ((at[i] & 0xc0) != 0x80) return 0;
    return size;
}

static void quote(Buf *out, const char *text) {
    buf_add_char(out, '"');
    for (const unsigned char *at = (const unsigned char *)text; *at;) {
        size_t size = utf8_size(at);
        if (*at == '"' || *at == '\\') buf_add_char(out, '\\');
        if (*at == '\n')
            buf_add_str(out, "\\n");
        else if (*at < ' ' || !size)
            buf_format(out, size ? "\\u%04x" : "\\udc%02x", *at);
        else
            buf_add(out, at, size);
        at += size ? size : 1;
    }
    buf_add_char(out, '"');
}

static void begin_value(Json *json, const char *key, const char *text) {
    if (json->needs_comma) buf_add_str(&json->out, ", ");
    if (key) {
        quote(&json->out, key);
        buf_add_str(&json->out, ": ");
    }
    buf_add_str(&json->out, text);
    json->needs_comma = *text != '{' && *text != '[';
}

static void end_container(Json *json, char closer) {
    buf_add_char(&json->out, closer);
    json->needs_comma = true;
}

void json_begin_object(Json *json, const char *key) { begin_value(json, key, "{"); }
void json_end_object(Json *json) { end_container(json, '}'); }
void json_begin_array(Json *json, const char *key) { begin_value(json, key, "["); }
void json_end_array(Json *json) { end_container(json, ']'); }

void json_str(Json *json, const char *key, const char *value) {
    begin_value(json, key, value ? "" : "null");
    if (value) quote(&json->out, value);
}

void json_strs(Json *json, const char *key, Strs values) {
    json_begin_array(json, key);
    EACH(i, values) json_str(json, NULL, values.items[i]);
    json_end_array(json);
}

void json_int(Json *json, const char *key, int64_t value) {
    begin_value(json, key, str_format(json->out.arena, "%lld", (long long)value));
}

void json_bool(Json *json, const char *key, bool value) { begin_value(json, key, value ? "true" : "false"); }

// Not through %f, whose decimal point follows the host program's locale.
void json_seconds(Json *json, const char *key, int64_t nanoseconds) {
    long long milliseconds = nanoseconds / 1000000;
    begin_value(json, key,
                str_format(json->out.arena, "%lld.%03lld", milliseconds / 1000, milliseconds % 1000));
}

static void add_utf8(Buf *out, uint32_t code) {
    int more = code < 0x80 ? 0 : code < 0x800 ? 1 : code < 0x10000 ? 2 : 3;
    buf_add_char(out, (char)(more ? (0xff80U >> more & 0xff) | code >> 6 * more : code));
    while (more--) buf_add_char(out, (char)(0x80 | (code >> 6 * more & 0x3f)));
}

// The value of the \uXXXX at `at`, or 0.
static uint32_t escaped_unit(const char *at) {
    char digits[5] = "";
    if (!str_starts(at, "\\u") || strspn(at + 2, "0123456789abcdefABCDEF") < 4) return 0;
    memcpy(digits, at + 2, 4);
    return (uint32_t)strtoul(digits, NULL, 16);
}

// From the opening quote; `*next` is left after the closing one.
static const char *read_string(Arena *arena, const char **next) {
    Buf out = {.arena = arena};
    const char *at = *next + 1, *letters = "bfnrt";
    while (*at && *at != '"') {
        uint32_t code = escaped_unit(at), low = code >> 10 == 0x36 ? escaped_unit(at + 6) : 0;
        if (code) {
            add_utf8(&out, low ? 0x10000 + ((code & 0x3ff) << 10 | (low & 0x3ff)) : code);
            at += low ? 12 : 6;
            continue;
        }
        bool escaped = *at == '\\' && at[1];
        const char *letter = escaped ? strchr(letters, *++at) : NULL;
        buf_add_char(&out, (char)(letter ? "\b\f\n\r\t"[letter - letters] : *at));
        at++;
    }
    *next = at + (*at == '"');
    return buf_str(&out);
}

Strs json_strings_named(Arena *arena, const char *text, const char *name) {
    Strs values = {0};
    for (const char *at = text; (at = strchr(at, '"'));) {
        bool found = str_equal(read_string(arena, &at), name);
        if (!found || *(at += strspn(at, " \t\r\n")) != ':') continue;
        at += strspn(at, ": \t\r\n");
        bool many = *at == '[';
        for (at += many; *(at += strspn(at, ", \t\r\n")) == '"' && (many || !values.count);)
            strs_add(arena, &values, read_string(arena, &at));
        break;
    }
    return values;
}

void json_error(Json *json, const char *key, const Error *error) {
    json_begin_object(json, key);
    json_str(json, "code", error_code_name(error->code));
    json_str(json, "message", error->message);
    json_strs(json, "causes", error->causes);
    json_str(json, "output", error->output);
    json_str(json, "hint", error->hint);
    json_end_object(json);
}
