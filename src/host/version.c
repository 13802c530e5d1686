#include "host/version.h"

#include <stdlib.h>

int leading_number(const char *text, const char **end) {
    int value = 0;
    for (; text && is_digit(*text); text++)
        if (value < 100000000) value = value * 10 + (*text - '0');
    if (end) *end = text;
    return value;
}

int version_read(const char *text, Version *version) {
    int parts[3] = {0}, count = 0;
    while (text && is_digit(*text) && count < 3) {
        parts[count++] = leading_number(text, &text);
        if (*text++ != '.') break;
    }
    *version = (Version){parts[0], parts[1], parts[2]};
    return count;
}

Version version_of(const char *text) {
    Version version;
    version_read(text, &version);
    return version;
}

int release_compare(Version a, Version b) {
    return a.major != b.major ? a.major - b.major : a.minor - b.minor;
}

int version_compare(Version a, Version b) {
    int order = release_compare(a, b);
    return order ? order : a.patch - b.patch;
}

const char *version_text(Arena *arena, Version version) {
    return str_format(arena, "%d.%d.%d", version.major, version.minor, version.patch);
}

const char *known_version_text(Arena *arena, Version version) {
    return version.major ? version_text(arena, version) : NULL;
}

const char *release_text(Arena *arena, Version version) {
    return str_format(arena, "%d.%d", version.major, version.minor);
}

static int newer_first(const void *left, const void *right) {
    const char *a = *(const char *const *)left, *b = *(const char *const *)right;
    while (*a && *b) {
        bool numbers = is_digit(*a) && is_digit(*b);
        int order = numbers ? leading_number(b, &b) - leading_number(a, &a) : *b++ - *a++;
        if (order) return order;
    }
    return *b - *a;
}

void sort_newest_first(Strs *names) {
    if (names->count) qsort((void *)names->items, names->count, sizeof *names->items, newer_first);
}
