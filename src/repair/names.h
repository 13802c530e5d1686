// Names as the tables of repairs.h list them.
#pragma once

#include "base/text.h"

// Whether the word is the pattern, or starts as one does that ends in '*'.
static inline bool word_fits(Bytes word, Bytes pattern) {
    bool open = pattern.size > 1 && pattern.data[pattern.size - 1] == '*';
    size_t size = pattern.size - open;
    return (open ? word.size >= size : word.size == size) && memcmp(word.data, pattern.data, size) == 0;
}

// Takes the first item off a list, which may be NULL. False at its end.
static inline bool next_item(const char **list, Bytes *item) {
    if (!*list || !**list) return false;
    *item = (Bytes){*list, strcspn(*list, " ")};
    *list += item->size + ((*list)[item->size] == ' ');
    return true;
}

// `scope` is the innermost one before the name, and is empty if there is none.
static inline bool list_has_name(const char *list, Bytes scope, Bytes name) {
    for (Bytes item; next_item(&list, &item);) {
        const char *colons = memchr(item.data, ':', item.size);
        size_t before = colons ? (size_t)(colons - item.data) : 0, skipped = colons ? before + 2 : 0;
        if (word_fits(scope, (Bytes){item.data, before}) &&
            word_fits(name, (Bytes){item.data + skipped, item.size - skipped}))
            return true;
    }
    return false;
}
