#include "driver/recorded/load_options.h"

#define DIGEST_MARK "digest "

const char *digest_value(Arena *arena, Digest digest) {
    return str_format(arena, DIGEST_MARK "%s", digest_hex(arena, digest));
}

void load_options_pack(Buf *out, LoadOptions options) {
    pack_number(out, options.count);
    EACH(i, options) {
        pack_str(out, options.items[i].name);
        pack_str(out, options.items[i].value);
        pack_str(out, options.items[i].movable);
    }
}

LoadOptions load_options_unpack(Arena *arena, Unpacker *in) {
    LoadOptions options = {0};
    for (uint64_t left = unpack_number(in); left && !in->failed; left--) {
        LoadOption option = {.name = unpack_str(in)};
        option.value = unpack_str(in);
        option.movable = unpack_str(in);
        PUSH(arena, &options, option);
    }
    return options;
}

static LoadOption option_named(LoadOptions options, const char *name) {
    EACH(i, options) {
        if (str_equal(options.items[i].name, name)) return options.items[i];
    }
    return (LoadOption){0};
}

static const char *shown(Arena *arena, const char *value) {
    return !value ? "none" : str_starts(value, DIGEST_MARK) ? "one" : str_format(arena, "`%s`", value);
}

const char *difference_text(Arena *arena, const char *name, const char *recorded, const char *now) {
    if (recorded && now && str_starts(now, DIGEST_MARK)) return str_format(arena, "%s has changed", name);
    return str_format(arena, "%s: the recording has %s, and this load %s", name, shown(arena, recorded),
                      shown(arena, now));
}

void load_options_compare(Arena *arena, LoadOptions recorded, LoadOptions now, Strs *differences) {
    EACH(i, recorded) {
        LoadOption old = recorded.items[i], current = option_named(now, old.name);
        if (!str_equal(old.value, current.value) && !str_equal(old.movable, current.movable))
            strs_add(arena, differences, difference_text(arena, old.name, old.value, current.value));
    }
    EACH(i, now) {
        if (!option_named(recorded, now.items[i].name).name)
            strs_add(arena, differences, difference_text(arena, now.items[i].name, NULL, now.items[i].value));
    }
}
