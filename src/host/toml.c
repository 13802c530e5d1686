#include "host/toml.h"

#include "base/pack.h"
#include "host/interpreter.h"
#include "host/probe.h"
#include "host/version.h"
#include "os/files.h"

static const struct {
    const char *word, *phrase;
} types[] = {[TOML_TABLE] = {"table", "a table"},     [TOML_ARRAY] = {"array", "a list"},
             [TOML_STRING] = {"string", "a string"},  [TOML_INTEGER] = {"integer", "a whole number"},
             [TOML_FLOAT] = {"float", "a number"},    [TOML_BOOLEAN] = {"boolean", "true or false"},
             [TOML_DATE] = {"date", "a date or time"}};

static const char *take_word(Strs *words) {
    if (!words->count) return "";
    words->count--;
    return *words->items++;
}

static void take_value(Arena *arena, Strs *words, Toml *value) {
    const char *type = take_word(words);
    for (size_t i = 0; i < COUNT_OF(types); i++)
        if (str_equal(type, types[i].word)) value->type = (TomlType)i;
    const char *text = take_word(words);
    if (value->type != TOML_TABLE && value->type != TOML_ARRAY) {
        value->text = text;
        return;
    }
    for (int i = 0, count = leading_number(text, NULL); i < count && words->count; i++) {
        Toml member = {.file = value->file, .key = value->type == TOML_TABLE ? take_word(words) : NULL};
        member.address =
            member.key ? str_format(arena, "%s%s%s", value->address, *value->address ? "." : "", member.key)
                       : str_format(arena, "%s[%d]", value->address, i);
        take_value(arena, words, &member);
        PUSH(arena, &value->members, member);
    }
}

static bool parse(Arena *arena, const Machine *machine, const char *python, const char *path, Strs *words,
                  Error *error) {
    const char *interpreter = python_find(arena, machine, python, "--python", error);
    if (!interpreter) return false;
    Command command = {.argv = python_script_command(arena, interpreter, SCRIPT_READ_TOML),
                       .env = machine->env};
    strs_add(arena, &command.argv, path);
    Completed done;
    if (!os_run(arena, machine->processes, &command, &done, error)) return false;
    *words = facts_split(arena, done.out, '\0');
    take_word(words);
    if (!done.status && words->count) return true;
    fail(error, ERR_TOOL_FAILED, "%s could not read %s", interpreter, path);
    error->output = done.err.data;
    return false;
}

static bool content_key(Arena *arena, const char *path, Digest *key) {
    Bytes content;
    if (!os_read_file(arena, path, &content)) return false;
    Hasher hasher = cache_key("toml");
    hash_field(&hasher, "content", content);
    *key = hash_end(&hasher);
    return true;
}

bool toml_read(Arena *arena, const Machine *machine, const char *python, const char *path, Toml *document,
               Error *error) {
    Digest key, after;
    if (!content_key(arena, path, &key))
        return fail(error, ERR_IO, "cannot read %s: %s", path, os_last_error(arena));
    Unpacker record = {0};
    Strs words = {0};
    if (cache_get_record(arena, &machine->cache, key, &record.rest)) {
        words = unpack_strs(arena, &record);
    } else {
        if (!parse(arena, machine, python, path, &words, error)) return false;
        Buf packed = {.arena = arena};
        pack_strs(&packed, words);
        if (content_key(arena, path, &after) && digest_equal(key, after))
            cache_put_record(arena, &machine->cache, key, buf_bytes(&packed));
    }
    if (words.count == 2 && str_equal(words.items[0], "error"))
        return fail(error, ERR_PROJECT_INVALID, "%s is not valid TOML: %s", path, words.items[1]);
    *document = (Toml){.file = path, .address = ""};
    take_value(arena, &words, document);
    return true;
}

const Toml *toml_get(const Toml *table, const char *key) {
    for (size_t i = 0; table && i < table->members.count; i++)
        if (str_equal(table->members.items[i].key, key)) return &table->members.items[i];
    return NULL;
}

bool toml_fail(const Toml *value, Error *error, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    const char *problem = str_vformat(error->arena, format, arguments);
    va_end(arguments);
    fail(error, ERR_PROJECT_INVALID, "%s %s", value->address, problem);
    return error_cause(error, "in %s", value->file);
}

bool toml_expect(const Toml *value, TomlType type, Error *error) {
    if (!value || value->type == type) return true;
    toml_fail(value, error, "must be %s, not %s", types[type].phrase, types[value->type].phrase);
    if (type == TOML_STRING && value->text) error_hint(error, "put it in quotes: \"%s\"", value->text);
    if (type == TOML_BOOLEAN && value->type == TOML_STRING) error_hint(error, "leave out the quotes");
    return false;
}

static bool hint_nearest(const char *word, const char *const *known, Error *error) {
    Strs names = {0};
    strs_add_list(error->arena, &names, known);
    const char *nearest = str_nearest(str_lower(error->arena, word), names),
               *all = strs_join(error->arena, names, ", ");
    return nearest ? error_hint(error, "did you mean %s?", nearest)
                   : error_hint(error, "choose from %s", all);
}

bool toml_check_keys(const Toml *table, const char *const *known, Error *error) {
    if (!table) return true;
    if (!toml_expect(table, TOML_TABLE, error)) return false;
    EACH(i, table->members) {
        const Toml *member = &table->members.items[i];
        if (str_in(member->key, known)) continue;
        toml_fail(member, error, "is not a known key");
        return hint_nearest(member->key, known, error);
    }
    return true;
}

bool toml_check_choice(const Toml *value, const char *const *choices, Error *error) {
    if (!toml_expect(value, TOML_STRING, error)) return false;
    if (!value || str_in(value->text, choices)) return true;
    toml_fail(value, error, "cannot be \"%s\"", value->text);
    return hint_nearest(value->text, choices, error);
}

bool toml_strings(Arena *arena, const Toml *value, Strs *strings, Error *error) {
    if (!value) return true;
    if (value->type == TOML_STRING) strs_add(arena, strings, value->text);
    if (value->type != TOML_STRING && value->type != TOML_ARRAY)
        return toml_fail(value, error, "must be a list of strings, not %s", types[value->type].phrase);
    EACH(i, value->members) {
        if (!toml_expect(&value->members.items[i], TOML_STRING, error)) return false;
        strs_add(arena, strings, value->members.items[i].text);
    }
    return true;
}
