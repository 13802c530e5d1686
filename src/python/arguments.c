#include "python/arguments.h"

static bool fail_on_count(const ProgramEntry *entry, size_t given, Error *error) {
    size_t wanted = entry->type->members.count;
    fail(error, ERR_BAD_ARGUMENT, "%s takes %zu argument%s, not %zu", entry_signature(error->arena, entry),
         wanted, wanted == 1 ? "" : "s", given);
    const char *missing = given < wanted && given < entry->offer->parameters.count
                              ? entry->offer->parameters.items[given].name
                              : NULL;
    return missing && error_cause(error, "nothing is given for '%s'", missing);
}

static bool pack_arguments(const ProgramEntry *entry, Arguments *arguments, Error *error) {
    const Type *type = entry->type;
    PyObject *given = arguments->given, *named = arguments->named;
    size_t count = type->members.count, by_place = (size_t)Py_SIZE(given);
    size_t total = by_place + (named ? (size_t)PyDict_Size(named) : 0);
    packer_begin(&arguments->packer, error->arena);
    arguments->packer.rehearses = arguments->rehearses;
    if (total != count) return fail_on_count(entry, total, error);
    bool usual = type->size <= USUAL_BYTES && type->alignment <= USUAL_ALIGNMENT;
    char *values = arguments->values =
        usual ? memset(arguments->usual_values, 0, type->size) : aligned_block(error->arena, type);
    arguments->addresses =
        count <= USUAL_PARAMETERS ? arguments->usual_addresses : NEW_ARRAY(error->arena, void *, count);
    for (size_t i = 0; i < count; i++) {
        const char *name = i < entry->offer->parameters.count ? entry->offer->parameters.items[i].name : NULL;
        PyObject *object = i < by_place ? PyTuple_GetItem(given, (Py_ssize_t)i)
                           : name       ? PyDict_GetItemString(named, name)
                                        : NULL;
        Member parameter = type->members.items[i];
        arguments->addresses[i] = values + parameter.offset;
        arguments->packer.parameter = i;
        if (parameter.type->is_reference && entry->offer->kind == OFFERS_KERNEL)
            return parameter_fail(
                entry, i, "is a reference, which a kernel cannot follow to host memory; take it by value",
                error);
        const char *problem =
            object ? pack_value(&arguments->packer, parameter.type, object, values + parameter.offset)
                   : "is given no argument";
        if (!problem) continue;
        parameter_fail(entry, i, problem, error);
        return arguments->packer.suits_as_is &&
               error_hint(error,
                          "if it is meant so, cuweld.pointer(array) passes the array's address as it is");
    }
    return true;
}

static LoadedSymbol *choose_overload(Overloads overloads, Arguments *arguments, Error *error) {
    const char *name = overloads.items[0]->entry->name, *hint = NULL;
    LoadedSymbol *best = NULL, *rival = NULL;
    int lowest = 0;
    Strs refusals = {0};
    for (size_t i = 0; i < overloads.count && !(i && PyErr_Occurred()); i++) {
        LoadedSymbol *symbol = overloads.items[i];
        bool suits = pack_arguments(symbol->entry, arguments, error);
        int cost = arguments->packer.cost;
        packer_end(&arguments->packer);
        if (!suits) {
            strs_add(error->arena, &refusals, error->message);
            if (error->hint) hint = error->hint;
        } else if (!best || cost < lowest) {
            best = symbol;
            rival = NULL;
            lowest = cost;
        } else if (cost == lowest) {
            rival = symbol;
        }
    }
    if (best && !rival && !PyErr_Occurred()) return best;
    if (!best) {
        fail(error, ERR_BAD_ARGUMENT, "no overload of %s takes these arguments", name);
        error->causes = refusals;
        error->hint = hint;
    } else if (rival) {
        fail(error, ERR_BAD_ARGUMENT, "two overloads of %s suit these arguments equally", name);
        error_cause(error, "%s", entry_signature(error->arena, best->entry));
        error_cause(error, "%s", entry_signature(error->arena, rival->entry));
        error_hint(error, "give numbers with their types, as in numpy.float32(1)");
    }
    return NULL;
}

LoadedSymbol *arguments_pack(Arguments *arguments, Overloads overloads, Error *error) {
    LoadedSymbol *symbol =
        overloads.count == 1 ? overloads.items[0] : choose_overload(overloads, arguments, error);
    return symbol && pack_arguments(symbol->entry, arguments, error) ? symbol : NULL;
}
