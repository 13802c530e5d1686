#include "kernels/program.h"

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

void program_add_entry(Arena *arena, Program *program, const Offer *offer, size_t source,
                       const char *arguments) {
    const char *name = offer_full_name(arena, offer);
    if (arguments) name = str_format(arena, "%s<%s>", name, arguments);
    size_t number = program->entries.count;
    if (!is_listed(program->entries, offer, name, source))
        PUSH(arena, &program->entries,
             (ProgramEntry){
                 .offer = offer, .name = name, .number = number, .source = source, .arguments = arguments});
}

void program_add_entries(Arena *arena, Program *program, bool only_variables) {
    EACH(i, program->sources->files) {
        Offers offers = program->sources->files.items[i].declarations.offers;
        EACH(j, offers) {
            const Offer *offer = &offers.items[j];
            if (only_variables ? offer->kind == OFFERS_VARIABLE : !offer->template_head)
                program_add_entry(arena, program, offer, i, NULL);
        }
    }
}

size_t program_place_in_source(const Program *program, const ProgramEntry *entry) {
    size_t place = 0;
    for (size_t i = 0; i < entry->number; i++) place += program->entries.items[i].source == entry->source;
    return place;
}

void program_add_report(Json *json, const Program *program) {
    enum { REPORT_VERSION = 1 };
    const KernelSources *sources = program->sources;
    json_int(json, "version", REPORT_VERSION);
    json_str(json, "module", program->file ? program->file : program->library);
    json_str(json, "name", sources->inputs.name);
    json_str(json, "kind", "kernels");
    json_str(json, "device", sources->on_cpu ? "cpu" : "gpu");
    json_str(json, "compiler", LIST("nvrtc", "nvcc", "host")[program->builder]);
    json_int(json, "steps_run", program->steps_run);
    json_str(json, "cuda", program->cuda);
    json_str(json, "host_compiler", program->host_compiler);
    json_strs(json, "archs", program->archs);
    json_begin_array(json, "fallbacks");
    if (program->fallback) {
        json_begin_object(json, NULL);
        json_str(json, "source", sources->files.items[0].source.path);
        json_str(json, "reason", program->fallback);
        json_end_object(json);
    }
    json_end_array(json);
    json_str(json, "output", program->output ? program->output : "");
}

const char *program_json(Arena *arena, const Program *program) {
    Json json = {.out = {.arena = arena}};
    json_begin_object(&json, NULL);
    program_add_report(&json, program);
    json_end_object(&json);
    return buf_str(&json.out);
}
