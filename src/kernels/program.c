#include "kernels/program.h"

#include "base/json.h"

// Two sources may include one header.
static bool is_listed(ProgramEntries entries, const Offer *offer, const char *name, size_t source) {
    EACH(i, entries) {
        const ProgramEntry *other = &entries.items[i];
        if (other->source != source && str_equal(other->offer->file, offer->file) &&
            str_equal(other->name, name))
            return true;
    }
    return false;
}

static void add_entry(Arena *arena, Program *program, const Offer *offer, size_t source, const char *name) {
    size_t number = program->entries.count;
    if (!is_listed(program->entries, offer, name, source))
        PUSH(arena, &program->entries,
             (ProgramEntry){.offer = offer, .name = name, .number = number, .source = source});
}

void program_add_entries(Arena *arena, Program *program, bool only_variables) {
    EACH(i, program->sources->files) {
        Offers offers = program->sources->files.items[i].declarations.offers;
        EACH(j, offers) {
            const Offer *offer = &offers.items[j];
            if (only_variables ? offer->kind == OFFERS_VARIABLE : !offer->template_head)
                add_entry(arena, program, offer, i, offer_full_name(arena, offer));
        }
    }
}

// Enough to tell overloads apart, and `m.fill[blocks, threads]` from `m.fill["float"]`.
static bool may_take(Arena *arena, const Offer *offer, WordLists arguments) {
    Strs parameters = offer->template_parameters;
    bool variadic = strstr(offer->template_head, "...");
    if (arguments.count < offer->required_arguments || (arguments.count > parameters.count && !variadic))
        return false;
    for (size_t i = 0; i < arguments.count && i < parameters.count; i++) {
        Words parameter = words_of(arena, parameters.items[i]), argument = arguments.items[i];
        bool wants_type = (word_is(parameter, 0, "typename") || word_is(parameter, 0, "class")) &&
                          !words_have(parameter, ":");
        bool wants_number =
            str_in(parameter.items[0].text, LIST("int", "unsigned", "bool", "size_t", "long"));
        bool is_number = argument.count && argument.items[0].kind == SCAN_NUMBER;
        bool is_type =
            argument.count && str_in(argument.items[0].text, LIST("float", "double", "int", "__half"));
        if ((wants_type && is_number) || (wants_number && is_type && argument.count == 1)) return false;
    }
    return true;
}

bool program_add_instance(Arena *arena, Program *program, const Instance *instance, Error *error) {
    const char *text = instance->arguments;
    if (strpbrk(text, ";#{}\"\\\r\n") || strstr(text, "//") || strstr(text, "/*"))
        return fail(error, ERR_USAGE, "'%s' cannot be the template arguments of %s", text, instance->name);
    WordLists arguments = words_split(arena, words_of(arena, text));
    size_t before = program->entries.count;
    Strs heads = {0};
    EACH(i, program->sources->files) {
        Offers offers = program->sources->files.items[i].declarations.offers;
        EACH(j, offers) {
            const Offer *offer = &offers.items[j];
            if (!offer->template_head || !str_equal(offer_full_name(arena, offer), instance->name)) continue;
            strs_add_new(arena, &heads,
                         str_format(arena, "template <%s> %s", offer->template_head, instance->name));
            if (may_take(arena, offer, arguments))
                add_entry(arena, program, offer, i, str_format(arena, "%s<%s>", instance->name, text));
        }
    }
    if (program->entries.count > before) return true;
    fail(error, ERR_USAGE, "%s cannot take the template arguments <%s>", instance->name, text);
    error->causes = heads;
    return error_hint(
        error, "the template's arguments come first, then the launch's: %s[\"float\", 4][grid, block](...)",
        instance->name);
}

const char *program_json(Arena *arena, const Program *program) {
    enum { REPORT_VERSION = 1 };
    const KernelSources *sources = program->sources;
    Json json = {.out = {.arena = arena}};
    json_begin_object(&json, NULL);
    json_int(&json, "version", REPORT_VERSION);
    json_str(&json, "module", program->library);
    json_str(&json, "name", sources->inputs.name);
    json_str(&json, "kind", "kernels");
    json_str(&json, "device", sources->on_cpu ? "cpu" : "gpu");
    json_str(&json, "compiler", LIST("nvrtc", "nvcc", "host")[program->builder]);
    json_int(&json, "steps_run", program->steps_run);
    json_str(&json, "cuda", program->cuda);
    json_str(&json, "host_compiler", program->host_compiler);
    json_strs(&json, "archs", program->archs);
    json_begin_array(&json, "fallbacks");
    if (program->fallback) {
        json_begin_object(&json, NULL);
        json_str(&json, "source", sources->files.items[0].source.path);
        json_str(&json, "reason", program->fallback);
        json_end_object(&json);
    }
    json_end_array(&json);
    json_end_object(&json);
    return buf_str(&json.out);
}
