#include "kernels/instances.h"

// torch's headers turn off the operators of CUDA's 16-bit floats, and have types of their own.
static const struct {
    const char *dtype, *cxx, *with_torch;
} dtypes[] = {
    {"float16", "__half", "c10::Half"},
    {"half", "__half", "c10::Half"},
    {"bfloat16", "__nv_bfloat16", "c10::BFloat16"},
    {"float8_e4m3fn", "__nv_fp8_e4m3", "c10::Float8_e4m3fn"},
    {"float8_e5m2", "__nv_fp8_e5m2", "c10::Float8_e5m2"},
    {"float32", "float", NULL},
    {"float64", "double", NULL},
    {"complex64", "float2", NULL},
    {"complex128", "double2", NULL},
    {"int8", "int8_t", NULL},
    {"int16", "int16_t", NULL},
    {"int32", "int", NULL},
    {"int64", "int64_t", NULL},
    {"uint8", "uint8_t", NULL},
    {"uint16", "uint16_t", NULL},
    {"uint32", "unsigned", NULL},
    {"uint64", "uint64_t", NULL},
};

// Those that name the same type under every compiler.
static const char *const synonyms[][2] = {
    {"int32_t", "int"},
    {"uint32_t", "unsigned"},
    {"unsigned int", "unsigned"},
    {"short", "int16_t"},
    {"unsigned short", "uint16_t"},
    {"signed char", "int8_t"},
    {"unsigned char", "uint8_t"},
    {"nv_bfloat16", "__nv_bfloat16"},
    {"at::Half", "c10::Half"},
    {"at::BFloat16", "c10::BFloat16"},
};

bool is_dtype_name(const char *name) {
    for (size_t i = 0; i < COUNT_OF(dtypes); i++) {
        if (str_equal(dtypes[i].dtype, name)) return true;
    }
    return false;
}

static const char *in_cxx(const KernelSources *sources, const char *argument) {
    for (size_t i = 0; i < COUNT_OF(dtypes); i++) {
        if (!str_equal(dtypes[i].dtype, argument)) continue;
        return sources->inputs.needs.uses_torch && dtypes[i].with_torch ? dtypes[i].with_torch
                                                                        : dtypes[i].cxx;
    }
    for (size_t i = 0; i < COUNT_OF(synonyms); i++) {
        if (str_equal(synonyms[i][0], argument)) return synonyms[i][1];
    }
    return argument;
}

const char *instance_arguments(Arena *arena, const KernelSources *sources, const char *text) {
    WordLists given = words_split(arena, words_of(arena, text));
    Strs arguments = {0};
    EACH(i, given)
        strs_add(arena, &arguments, in_cxx(sources, str_trim(arena, words_text(arena, given.items[i]))));
    return strs_join(arena, arguments, ", ");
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

static bool is_plain_text(const char *arguments) {
    return !strpbrk(arguments, ";#{}\"\\\r\n") && !strstr(arguments, "//") && !strstr(arguments, "/*");
}

const char *instance_name(Arena *arena, const Program *program, const Instance *instance) {
    return str_format(arena, "%s<%s>", instance->name,
                      instance_arguments(arena, program->sources, instance->arguments));
}

bool program_add_instance(Arena *arena, Program *program, const Instance *instance, Error *error) {
    if (!is_plain_text(instance->arguments))
        return fail(error, ERR_USAGE, "'%s' cannot be the template arguments of %s", instance->arguments,
                    instance->name);
    const char *name = instance_name(arena, program, instance),
               *text = instance_arguments(arena, program->sources, instance->arguments);
    EACH(i, program->entries) {
        if (str_equal(program->entries.items[i].name, name)) return true;
    }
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
            if (may_take(arena, offer, arguments)) program_add_entry(arena, program, offer, i, text);
        }
    }
    if (program->entries.count > before) return true;
    if (!heads.count)
        return fail(error, ERR_USAGE, "%s has no kernel template %s", program->sources->inputs.name,
                    instance->name);
    fail(error, ERR_USAGE, "%s cannot take the template arguments <%s>", instance->name, text);
    error->causes = heads;
    return error_hint(
        error, "the template's arguments come first, then the launch's: %s[\"float\", 4][grid, block](...)",
        instance->name);
}

bool program_add_listed_instances(Arena *arena, Program *program, Error *error) {
    Strs listed = program->sources->request.kernels.instances;
    EACH(i, listed) {
        const char *text = str_trim(arena, listed.items[i]), *open = strchr(text, '<');
        if (!open || open == text || !str_ends(text, ">")) {
            fail(error, ERR_USAGE, "'%s' is no instance of a template", text);
            return error_hint(error, "write it as in C++, such as \"fill<float, 4>\"");
        }
        Instance instance = {str_trim(arena, str_slice(arena, text, (size_t)(open - text))),
                             str_slice(arena, open + 1, strlen(open) - 2)};
        if (!program_add_instance(arena, program, &instance, error)) return false;
    }
    return true;
}

static const ProgramEntry *find_built(Arena *arena, const Program *program, const char *name) {
    const char *wanted = str_replace(arena, name, " ", "");
    EACH(i, program->entries) {
        const ProgramEntry *entry = &program->entries.items[i];
        if (entry->arguments && entry->type && str_equal(str_replace(arena, entry->name, " ", ""), wanted))
            return entry;
    }
    return NULL;
}

bool program_check_instances(const Program *program, Error *error) {
    EACH(i, program->entries) {
        const ProgramEntry *entry = &program->entries.items[i];
        if (entry->arguments && !find_built(error->arena, program, entry->name))
            return fail(error, ERR_USAGE, "an #if leaves the template %s out of this build",
                        offer_full_name(error->arena, entry->offer));
    }
    return true;
}

const ProgramEntry *program_find_instance(Arena *arena, const Program *program, const Instance *instance) {
    return is_plain_text(instance->arguments)
               ? find_built(arena, program, instance_name(arena, program, instance))
               : NULL;
}

bool program_refuse_instance(Arena *arena, const Program *program, const Instance *instance, Error *error) {
    const char *name = instance_name(arena, program, instance);
    Strs built = {0};
    EACH(i, program->entries) {
        const ProgramEntry *entry = &program->entries.items[i];
        if (entry->arguments && str_equal(offer_full_name(arena, entry->offer), instance->name))
            strs_add_new(arena, &built, entry->name);
    }
    fail(error, ERR_UNSUPPORTED, "%s was built without %s", program->sources->inputs.name, name);
    if (built.count) error_cause(error, "it has %s", strs_join(arena, built, ", "));
    return error_hint(error, "add \"%s\" to the extension's `instances`, and build it again", name);
}
