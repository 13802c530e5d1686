#include "python/values.h"

#include "runtime/numbers.h"

// As in C++, a whole number is an int before all else, and a fraction is a double.
enum { COST_WIDER = 1, COST_NARROWER = 2, COST_OTHER_KIND = 8 };

void packer_begin(Packer *packer, Arena *arena) {
    packer->arena = arena;
    packer->cost = 0;
    packer->current = (KnownStream){0};
    packer->rehearses = packer->suits_as_is = packer->has_stream = false;
    packer->placeholders.items = NULL;
    packer->placeholders.count = packer->placeholders.capacity = 0;
    packer->stream = NULL;
    packer->operands.items = packer->first_operands;
    packer->owners.items = packer->first_owners;
    packer->written_tensors.items = packer->first_written;
    packer->operands.count = packer->owners.count = packer->written_tensors.count = 0;
    packer->operands.capacity = packer->owners.capacity = packer->written_tensors.capacity = USUAL_OPERANDS;
}

void packer_end(Packer *packer) {
    EACH(i, packer->owners) Py_DECREF(packer->owners.items[i]);
    packer->owners.count = 0;
}

static void keep(Packer *self, PyObject *owner) {
    if (owner) PUSH(self->arena, &self->owners, owner);
}

// Takes over the reference.
static const char *text_of(Arena *arena, PyObject *text) {
    const char *utf8 = text ? PyUnicode_AsUTF8AndSize(text, NULL) : NULL;
    const char *copy = str_copy(arena, utf8 ? utf8 : "?");
    if (!utf8) PyErr_Clear();
    Py_XDECREF(text);
    return copy;
}

const char *python_type_name(Arena *arena, PyObject *object) {
    if (PyErr_Occurred()) return "";
    return text_of(arena, call_adapter("type_name", "(O)", object));
}

const char *take_exception(Arena *arena) {
    if (!PyErr_ExceptionMatches(PyExc_Exception)) return "interrupted";
    PyObject *type, *value, *traceback;
    PyErr_Fetch(&type, &value, &traceback);
    const char *text = text_of(arena, value ? PyObject_Str(value) : NULL);
    Py_XDECREF(type);
    Py_XDECREF(value);
    Py_XDECREF(traceback);
    return str_slice(arena, text, strcspn(text, "\n"));
}

static const char *takes(Packer *self, const char *wanted, PyObject *object) {
    if (PyErr_Occurred()) take_exception(self->arena);
    return str_format(self->arena, "takes %s, not %s", wanted, python_type_name(self->arena, object));
}

static const char *too_large(Packer *self, const Type *type, PyObject *number) {
    PyErr_Clear();
    return str_format(self->arena, "is %s, and %.40s does not fit",
                      number_name(self->arena, type->kind, type->size),
                      text_of(self->arena, PyObject_Repr(number)));
}

// Numbers

static const char *pack_integer(Packer *self, const Type *type, PyObject *number, char *place) {
    int overflow;
    long long value = PyLong_AsLongLongAndOverflow(number, &overflow);
    uint64_t bits = (uint64_t)value, most = UINT64_MAX >> (64 - 8 * type->size);
    bool is_signed = type->kind == TYPE_INT || type->kind == TYPE_CHAR;
    if (type->kind == TYPE_INT || type->kind == TYPE_BOOL) most = type->kind == TYPE_INT ? most / 2 : 1;
    if (overflow > 0 && !is_signed) bits = PyLong_AsUnsignedLongLong(number);
    bool fits = overflow    ? overflow > 0 && !is_signed && most == UINT64_MAX && !PyErr_Occurred()
                : value < 0 ? is_signed && ~bits <= UINT64_MAX >> (65 - 8 * type->size)
                            : bits <= most;
    if (!fits) return too_large(self, type, number);
    memcpy(place, &bits, type->size);
    if (PyBool_Check(number) != (type->kind == TYPE_BOOL)) self->cost += COST_OTHER_KIND / 2;
    self->cost += (type->size > 4                              ? COST_WIDER
                   : type->size < 4 && type->kind != TYPE_BOOL ? 2 * COST_NARROWER
                                                               : 0) +
                  (type->kind == TYPE_UINT ? COST_NARROWER : 0);
    return NULL;
}

static const char *pack_real(Packer *self, const Type *type, PyObject *number, char *place) {
    bool is_pair = type->kind == TYPE_COMPLEX;
    size_t size = is_pair ? type->size / 2 : type->size;
    double real = is_pair ? PyComplex_RealAsDouble(number) : PyFloat_AsDouble(number);
    if ((real == -1 && PyErr_Occurred()) || !real_store(real, type->kind, size, place) ||
        (is_pair && !real_store(PyComplex_ImagAsDouble(number), type->kind, size, place + size)))
        return too_large(self, type, number);
    self->cost += (PyLong_Check(number) ? COST_OTHER_KIND : 0) +
                  (is_pair && !PyComplex_Check(number) ? COST_OTHER_KIND : 0) +
                  (size == sizeof(double)  ? 0
                   : size == sizeof(float) ? COST_WIDER
                                           : COST_NARROWER);
    return NULL;
}

static const char *pack_plain_number(Packer *self, const Type *type, PyObject *number, PyObject *given,
                                     char *place) {
    bool is_real = type->kind == TYPE_FLOAT || type->kind == TYPE_BFLOAT || type->kind == TYPE_COMPLEX;
    if (!is_real && PyLong_Check(number)) return pack_integer(self, type, number, place);
    if (is_real && (PyFloat_Check(number) || PyLong_Check(number) ||
                    (type->kind == TYPE_COMPLEX && PyComplex_Check(number))))
        return pack_real(self, type, number, place);
    return takes(self,
                 is_real                   ? "a number"
                 : type->kind == TYPE_BOOL ? "True or False"
                                           : "an integer",
                 given);
}

static void note_number(Packer *self, const Type *type, PyObject *object, char *place) {
    ArrayView view;
    if (array_view(object, &self->current, &view) == VIEW_FOUND && view.is_placeholder)
        PUSH(self->arena, &self->placeholders,
             (Placeholder){object, {.array = view.array, .slot = place, .parameter = self->parameter}, type});
    keep(self, view.owner);
    PyErr_Clear();
}

// The adapter gives a Python number and the name of the type that it had, as of numpy.float32(1).
static const char *pack_number(Packer *self, const Type *type, PyObject *object, char *place) {
    if (PyLong_CheckExact(object) && type->kind <= TYPE_UINT) return pack_integer(self, type, object, place);
    if (PyLong_Check(object) || PyFloat_Check(object) || PyComplex_Check(object))
        return pack_plain_number(self, type, object, object, place);
    if (self->rehearses) note_number(self, type, object, place);
    PyObject *plain = call_adapter("plain_number", "(Oi)", object, type->kind == TYPE_CHAR),
             *number = Py_None;
    const char *had = NULL;
    if (plain && plain != Py_None && !PyArg_ParseTuple(plain, "Oz", &number, &had)) number = Py_None;
    int before = self->cost;
    const char *problem = pack_plain_number(self, type, number, object, place);
    if (had)
        self->cost =
            str_equal(had, number_name(self->arena, type->kind, type->size)) ? before : self->cost + 1;
    Py_XDECREF(plain);
    return problem;
}

// Pointers

bool stream_of(PyObject *object, void **stream) {
    PyObject *handle = call_adapter("stream_handle", "(O)", object);
    *stream = handle && handle != Py_None ? plain_stream(PyLong_AsVoidPtr(handle)) : NULL;
    Py_XDECREF(handle);
    return handle && handle != Py_None && !PyErr_Occurred();
}

static const char *pack_array_pointer(Packer *self, const Type *type, const Array *array, char *place) {
    const char *objection = array_objection(self->arena, array, type);
    if (objection) {
        self->suits_as_is = array_suits_as_is(self->arena, array, type);
        return objection;
    }
    memcpy(place, (const void *)&array->data, sizeof(void *));
    PUSH(self->arena, &self->operands, (Operand){*array, place, !type->target_is_const, self->parameter});
    self->cost += type->target_is_const + (kind_is_number(type->target->kind) ? 0 : COST_NARROWER);
    return NULL;
}

// A bare integer is far more often an argument out of place than an address, except in a struct.
static const char *pack_pointer(Packer *self, const Type *type, PyObject *object, char *place,
                                bool is_member) {
    void *address = NULL;
    bool is_text = type->target->kind == TYPE_CHAR && type->target_is_const;
    if (is_text && (PyUnicode_Check(object) || PyBytes_Check(object))) {
        Py_ssize_t size = PyBytes_Check(object) ? PyBytes_Size(object) : 0;
        const char *text =
            PyBytes_Check(object) ? PyBytes_AsString(object) : PyUnicode_AsUTF8AndSize(object, &size);
        if (!text) return str_format(self->arena, "cannot take this text: %s", take_exception(self->arena));
        Array array = {.data = (char *)text,
                       .kind = TYPE_CHAR,
                       .item_size = 1,
                       .count = (size_t)size + 1,
                       .contiguous = true};
        return pack_array_pointer(self, type, &array, place);
    }
    if (object != Py_None) {
        ArrayView view;
        ViewResult result = array_view(object, &self->current, &view);
        keep(self, view.owner);
        if (view.is_tensor && !type->target_is_const) PUSH(self->arena, &self->written_tensors, view.object);
        if (result == VIEW_FOUND) {
            const char *problem = pack_array_pointer(self, type, &view.array, place);
            if (!problem && view.is_placeholder)
                PUSH(self->arena, &self->placeholders,
                     (Placeholder){view.object, LAST(self->operands), NULL});
            return problem;
        }
        if (result == VIEW_FAILED)
            return str_format(self->arena, "cannot take this array: %s", take_exception(self->arena));
        PyObject *number =
            call_adapter("address", "(Oi)", view.object,
                         is_member || view.array.as_is || type->target->kind == TYPE_INCOMPLETE);
        address = number && number != Py_None ? PyLong_AsVoidPtr(number) : NULL;
        Py_XDECREF(number);
        if ((number == Py_None && view.object != Py_None) || PyErr_Occurred())
            return takes(
                self, str_format(self->arena, "an array of %s", wanted_type_name(self->arena, type->target)),
                object);
    }
    memcpy(place, (const void *)&address, sizeof address);
    return NULL;
}

// Structs and their arrays

static const char *pack_any(Packer *self, const Type *type, PyObject *object, char *place, bool is_member);

static const char *member_names(Arena *arena, const Type *type) {
    Strs names = {0};
    EACH(i, type->members) strs_add(arena, &names, type->members.items[i].name);
    return strs_join(arena, names, ", ");
}

static const char *pack_items(Packer *self, const Type *type, PyObject *tuple, char *place) {
    bool is_array = type->kind == TYPE_ARRAY;
    size_t wanted = is_array ? type->length : type->members.count, given = (size_t)PyTuple_Size(tuple);
    if (given != wanted && is_array)
        return str_format(self->arena, "takes %zu items, not %zu", wanted, given);
    if (given != wanted)
        return str_format(self->arena, "takes %zu members (%s), not %zu", wanted,
                          member_names(self->arena, type), given);
    for (size_t i = 0; i < wanted; i++) {
        Member member =
            is_array ? (Member){NULL, i * type->target->size, type->target} : type->members.items[i];
        const char *problem =
            pack_any(self, member.type, PyTuple_GetItem(tuple, (Py_ssize_t)i), place + member.offset, true);
        if (problem && is_array) return str_format(self->arena, "has an item %zu that %s", i, problem);
        if (problem) return str_format(self->arena, "has a member '%s' that %s", member.name, problem);
    }
    return NULL;
}

// The adapter gives a tuple of the items or members in order, or the bytes of the whole.
static const char *pack_compound(Packer *self, const Type *type, PyObject *object, char *place) {
    Arena *arena = self->arena;
    bool has_parts = type->kind == TYPE_ARRAY || type->members_are_whole;
    const char *dtype = type->format ? added_dtype_name(arena, object) : NULL;
    if (dtype && format_named(dtype) != type->format)
        return str_format(arena, "takes %s, not %s", format_name(type->format), dtype);
    PyObject *parts = PyTuple_CheckExact(object) ? Py_NewRef(object)
                                                 : call_adapter("parts", "(Ozn)", object,
                                                                has_parts ? member_names(arena, type) : NULL,
                                                                (Py_ssize_t)type->size);
    if (!parts) return str_format(arena, "cannot take this: %s", take_exception(arena));
    keep(self, parts);
    if (PyTuple_Check(parts) && has_parts) return pack_items(self, type, parts, place);
    if (!PyBytes_Check(parts))
        return takes(self,
                     type->kind == TYPE_ARRAY ? str_format(arena, "a sequence of %zu items", type->length)
                     : has_parts
                         ? str_format(arena, "a tuple or dict of its members (%s)", member_names(arena, type))
                         : str_format(arena,
                                      "its %zu bytes, or a ctypes or NumPy record of that size, since not "
                                      "all of its members can be named",
                                      type->size),
                     object);
    if ((size_t)PyBytes_Size(parts) != type->size)
        return str_format(arena, "has %zu bytes, not %zu", type->size, (size_t)PyBytes_Size(parts));
    memcpy(place, PyBytes_AsString(parts), type->size);
    return NULL;
}

static const char *pack_any(Packer *self, const Type *type, PyObject *object, char *place, bool is_member) {
    if (type->kind == TYPE_POINTER) return pack_pointer(self, type, object, place, is_member);
    if (kind_is_number(type->kind)) return pack_number(self, type, object, place);
    if (type->kind == TYPE_STRUCT || type->kind == TYPE_ARRAY)
        return pack_compound(self, type, object, place);
    if (type->kind != TYPE_STREAM) return "has a type that Python has nothing to give for";
    void *stream = NULL;
    if (object != Py_None && !stream_of(object, &stream)) return takes(self, "a stream", object);
    memcpy(place, (const void *)&stream, sizeof stream);
    self->has_stream = true;
    self->stream = stream;
    return NULL;
}

const char *pack_value(Packer *packer, const Type *type, PyObject *object, char *place) {
    return pack_any(packer, type, object, place, false);
}

// Back to Python

static PyObject *unpack_parts(const Type *type, const char *place) {
    bool is_array = type->kind == TYPE_ARRAY;
    PyObject *whole = is_array ? PyList_New(0) : PyDict_New();
    for (size_t i = 0; whole && i < (is_array ? type->length : type->members.count); i++) {
        Member member =
            is_array ? (Member){NULL, i * type->target->size, type->target} : type->members.items[i];
        PyObject *part = unpack_value(member.type, place + member.offset);
        if (!part ||
            (is_array ? PyList_Append(whole, part) : PyDict_SetItemString(whole, member.name, part)) < 0)
            Py_CLEAR(whole);
        Py_XDECREF(part);
    }
    return whole;
}

PyObject *unpack_value(const Type *type, const char *place) {
    uint64_t bits = 0;
    size_t half = type->size / 2;
    if (type->size <= sizeof bits) memcpy(&bits, place, type->size);
    switch (type->kind) {
    case TYPE_VOID: Py_RETURN_NONE;
    case TYPE_BOOL: return PyBool_FromLong(bits != 0);
    case TYPE_CHAR:
    case TYPE_INT: {
        uint64_t sign = (uint64_t)1 << (8 * type->size - 1);
        return PyLong_FromLongLong((long long)((bits ^ sign) - sign));
    }
    case TYPE_UINT:
    case TYPE_POINTER:
    case TYPE_STREAM: return PyLong_FromUnsignedLongLong(bits);
    case TYPE_FLOAT:
    case TYPE_BFLOAT: return PyFloat_FromDouble(real_load(type->kind, type->size, place));
    case TYPE_COMPLEX:
        return PyComplex_FromDoubles(real_load(TYPE_FLOAT, half, place),
                                     real_load(TYPE_FLOAT, half, place + half));
    default:
        return type->kind == TYPE_ARRAY || type->members_are_whole
                   ? unpack_parts(type, place)
                   : PyBytes_FromStringAndSize(place, (Py_ssize_t)type->size);
    }
}
