#include "source/bare/declarations.h"

#include "base/map.h"
#include "base/path.h"

typedef struct {
    Strs namespaces, scopes;
    bool internal;
} OpenScope;

typedef struct {
    Arena *arena;
    Declarations found;
    VEC(OpenScope) scopes;
    Map namespace_names;
} Reader;

// One declaration at namespace scope. Places count from its start, and 0 is none.
typedef struct {
    Words words, template_head;
    bool is_template;
    size_t name;  // of a function
    size_t body;  // the first `{`
    size_t value; // the first `=`
    bool is_function_definition;
} Statement;

static bool is_scope_mark(Words words, size_t at) {
    return word_is(words, at, ":") && word_is(words, at + 1, ":");
}

// Unknown macros may stand before a function, so its name is the last one that a `(` follows.
static size_t read_statement(Words all, size_t begin, Statement *statement) {
    *statement = (Statement){0};
    while (word_is(all, begin, "template") && word_is(all, begin + 1, "<")) {
        size_t end = words_step_type(all, begin);
        statement->is_template = true;
        statement->template_head = words_part(all, begin + 2, end - 1);
        begin = end;
    }
    Words words = words_part(all, begin, all.count);
    bool has_parameters = false, name_is_fixed = false;
    size_t at = 0;
    for (; at < words.count && !word_is(words, at, ";") && !word_is(words, at, "}");
         at = words_step_type(words, at)) {
        if (is_scope_mark(words, at)) {
            at++;
        } else if (word_is(words, at, "operator")) {
            while (at + 1 < words.count && !word_is(words, at + 1, "(") && !word_is(words, at + 1, ";")) at++;
            has_parameters = name_is_fixed = true;
            statement->name = 0;
        } else if (word_is(words, at, "=") && !statement->value) {
            statement->value = at;
        } else if (word_is(words, at, ":") || word_is(words, at, "-") || word_is(words, at, "requires")) {
            name_is_fixed |= has_parameters;
        } else if (word_is(words, at, "{")) {
            if (!statement->body) statement->body = at;
            statement->is_function_definition = (has_parameters || !at) && !statement->value;
            if (statement->is_function_definition) break;
        } else if (word_is_identifier(words, at) && word_is(words, words_step_type(words, at), "(") &&
                   !statement->value && !name_is_fixed) {
            has_parameters = true;
            statement->name = at;
        }
    }
    if (statement->is_function_definition) at = words_step(words, at);
    statement->words = words_part(words, 0, at);
    return begin + at + (!at || word_is(words, at, ";"));
}

// The name that a parameter or variable declares. `typed` says that an earlier declarator gave the type.
static const char *declared_name(Words words, bool typed) {
    const char *name = NULL;
    for (size_t at = 0; at < words.count && !word_is(words, at, "{"); at = words_step_type(words, at)) {
        bool qualifies = is_scope_mark(words, words_step_type(words, at));
        if (word_is(words, at, "(") && (word_is(words, at + 1, "*") || word_is(words, at + 1, "&")) && !name)
            return declared_name(words_part(words, at + 1, words_step(words, at) - 1), true);
        if (word_is_identifier(words, at) && typed && !qualifies && !(at && word_is(words, at - 1, ":")))
            name = words.items[at].text;
        typed |= (word_is_identifier(words, at) && !qualifies) ||
                 str_in(words.items[at].text,
                        LIST("void", "bool", "char", "short", "int", "long", "float", "double", "signed",
                             "unsigned", "auto", "decltype", "__int128"));
    }
    return name;
}

static Offer begin_offer(const Reader *self, OfferKind kind, const char *name, Word place) {
    return (Offer){.kind = kind,
                   .namespaces = LAST(self->scopes).namespaces,
                   .scopes = LAST(self->scopes).scopes,
                   .name = name,
                   .file = place.file,
                   .guard = place.guard};
}

// False for a member function, since its qualifier is a class.
static bool add_qualifiers(Reader *self, Words words, size_t name, Offer *offer) {
    size_t first = name;
    while (first >= 3 && is_scope_mark(words, first - 2) &&
           (word_is_identifier(words, first - 3) || word_is(words, first - 3, ">")))
        first -= 3;
    offer->namespaces = strs_copy(self->arena, offer->namespaces);
    offer->scopes = strs_copy(self->arena, offer->scopes);
    for (size_t at = first; at < name; at += 3) {
        if (!map_get(&self->namespace_names, words.items[at].text)) return false;
        strs_add(self->arena, &offer->namespaces, words.items[at].text);
        strs_add_format(self->arena, &offer->scopes, "namespace %s", words.items[at].text);
    }
    return first > 0;
}

// False for C's `...`.
static bool add_parameters(Arena *arena, Words list, Offer *offer) {
    if (list.count == 1 && word_is(list, 0, "void")) return true;
    WordLists items = words_split(arena, list);
    EACH(i, items) {
        Words item = words_before_value(items.items[i]), kept = {0};
        if (word_is(item, 0, ".") || words_have(item, "auto")) return false;
        EACH(j, item) {
            if (!word_is(item, j, "__grid_constant__")) PUSH(arena, &kept, item.items[j]);
        }
        PUSH(arena, &offer->parameters, (ParameterText){declared_name(kept, false), words_text(arena, kept)});
    }
    return true;
}

static void add_template_head(Arena *arena, Words head, Offer *offer) {
    offer->template_head = words_text(arena, head);
    WordLists items = words_split(arena, head);
    EACH(i, items) {
        Words item = words_before_value(items.items[i]);
        strs_add(arena, &offer->template_parameters, words_text(arena, item));
        if (item.count == items.items[i].count && !words_have(item, ".")) offer->required_arguments = i + 1;
    }
}

// An empty template, as in asm volatile("" ::: "memory"), only speaks to the optimiser.
static bool holds_assembly(Words body) {
    EACH(i, body) {
        if (body.items[i].guard != body.items[0].guard ||
            !str_in(body.items[i].text, LIST("asm", "__asm", "__asm__")))
            continue;
        size_t at = i + 1;
        while (at < body.count && body.items[at].kind != SCAN_LITERAL) at++;
        if (!word_is(body, at, "\"\"")) return true;
    }
    return false;
}

static void note_assembly(Reader *self, const Statement *statement) {
    Words words = statement->words;
    if (!statement->body || self->found.assembly_user || words.items[0].guard ||
        !(words_have(words, "__device__") || words_have(words, "__global__")) || !holds_assembly(words))
        return;
    size_t name = statement->name;
    while (!statement->name && name < statement->body && !word_is_identifier(words, name)) name++;
    self->found.assembly_user = words.items[name].text;
}

static void read_function(Reader *self, const Statement *statement) {
    Words words = statement->words, before = words_part(words, 0, statement->name);
    if (!statement->name) return;
    Word name = words.items[statement->name];
    bool kernel = words_have(before, "__global__"), on_device = kernel || words_have(before, "__device__");
    size_t open = statement->name + 1;
    // A specialisation is reached through its template.
    if (!word_is(words, open, "(") || (statement->is_template && !statement->template_head.count)) return;
    if (!kernel &&
        (on_device || statement->is_template || LAST(self->scopes).internal || words_have(before, "static") ||
         words_have(before, "constexpr") || words_have(before, "consteval") || str_equal(name.text, "main") ||
         !(path_is_cu(name.file) || path_is_cxx(name.file))))
        return;
    bool is_handler = words_have(before, "XLA_FFI_Error") && word_is(words, open + 1, "XLA_FFI_CallFrame");
    Offer offer = begin_offer(self,
                              kernel       ? OFFERS_KERNEL
                              : is_handler ? OFFERS_HANDLER
                                           : OFFERS_FUNCTION,
                              name.text, name);
    offer.type_text = words_text(self->arena, before);
    if (statement->is_template) add_template_head(self->arena, statement->template_head, &offer);
    if (add_qualifiers(self, words, statement->name, &offer) &&
        add_parameters(self->arena, words_part(words, open + 1, words_step(words, open) - 1), &offer))
        PUSH(self->arena, &self->found.offers, offer);
}

static void read_variables(Reader *self, const Statement *statement) {
    WordLists items = words_split(self->arena, statement->words);
    Words first = items.count ? words_before_value(items.items[0]) : (Words){0}, marks = {0};
    for (size_t at = 0; at < first.count; at = words_step_type(first, at))
        PUSH(self->arena, &marks, first.items[at]);
    bool constant_memory = words_have(marks, "__constant__"), managed = words_have(marks, "__managed__");
    bool declares_only = words_have(marks, "extern") && !statement->value;
    if (!(constant_memory || managed || words_have(marks, "__device__")) || declares_only ||
        words_have(marks, "__shared__") || words_have(marks, "constexpr") || words_have(marks, "operator"))
        return;
    EACH(i, items) {
        Words item = words_before_value(items.items[i]);
        const char *name = declared_name(item, i > 0);
        if (!name) continue;
        Offer offer = begin_offer(self, OFFERS_VARIABLE, name, item.items[0]);
        offer.type_text = words_text(self->arena, first);
        offer.constant_memory = constant_memory;
        offer.managed = managed;
        offer.read_only = words_have(marks, "const") && !words_have(item, "*");
        PUSH(self->arena, &self->found.offers, offer);
    }
}

// Generous: the compiler drops the names that are no data members.
static void add_members(Arena *arena, Words body, Strs *members) {
    for (size_t at = 0; at < body.count;) {
        Statement member;
        at = read_statement(body, at, &member);
        Words words = member.words;
        if (member.is_function_definition || member.is_template) continue;
        if (member.body && !member.value)
            add_members(arena, words_part(words, member.body + 1, words_step(words, member.body) - 1),
                        members);
        WordLists items = words_split(arena, words);
        EACH(i, items) {
            Words item = words_before_value(items.items[i]);
            for (size_t k = 0; k < item.count; k = words_step_type(item, k)) {
                bool ends = k + 1 == item.count || word_is(item, k + 1, "[") || word_is(item, k + 1, "{");
                if (ends && word_is_identifier(item, k)) strs_add(arena, members, item.items[k].text);
            }
        }
    }
}

static void read_type(Reader *self, const Statement *statement) {
    Words words = statement->words;
    TypeText type = {0};
    size_t body_end = statement->body ? words_step(words, statement->body) : 0;
    bool is_typedef =
        words_have(words_part(words, 0, statement->body ? statement->body : words.count), "typedef");
    EACH(i, words) {
        if (!word_is_identifier(words, i)) continue;
        strs_add(self->arena, &type.mentions, words.items[i].text);
        if (!type.names.count || (is_typedef && i + 1 == words.count && i >= body_end))
            strs_add(self->arena, &type.names, words.items[i].text);
    }
    if (is_typedef && !statement->body && type.names.count > 1) type.names.items[0] = type.names.items[1];
    if (statement->body)
        add_members(self->arena, words_part(words, statement->body + 1, body_end - 1), &type.members);
    PUSH(self->arena, &self->found.types, type);
}

// The place after the `{` of a namespace or an extern block, or 0 if none starts here.
static size_t open_scope(Reader *self, Words words, size_t at) {
    OpenScope scope = LAST(self->scopes);
    if (word_is(words, at, "extern") && word_is(words, at + 2, "{")) {
        PUSH(self->arena, &self->scopes, scope);
        return at + 3;
    }
    // Macros that are unknown here may stand before it.
    while (word_is_identifier(words, at))
        at = word_is(words, at + 1, "(") ? words_step(words, at + 1) : at + 1;
    bool is_inline = word_is(words, at, "inline"), named = false;
    at += is_inline;
    if (!word_is(words, at, "namespace")) return 0;
    scope.namespaces = strs_copy(self->arena, scope.namespaces);
    scope.scopes = strs_copy(self->arena, scope.scopes);
    for (at++; !word_is(words, at, "{"); at = words_step(words, at)) {
        if (at >= words.count || word_is(words, at, "=")) return 0;
        is_inline |= word_is(words, at, "inline");
        if (!word_is_identifier(words, at)) continue;
        named = true;
        map_add(self->arena, &self->namespace_names, words.items[at].text);
        if (!is_inline) strs_add(self->arena, &scope.namespaces, words.items[at].text);
        strs_add_format(self->arena, &scope.scopes, "%snamespace %s", is_inline ? "inline " : "",
                        words.items[at].text);
    }
    if (!named) strs_add(self->arena, &scope.scopes, "namespace");
    scope.internal |= !named;
    PUSH(self->arena, &self->scopes, scope);
    return at + 1;
}

// The place after a use of XLA's macros that define a handler, or 0 if none starts here.
static size_t read_handler(Reader *self, Words words, size_t at) {
    if (!str_in(words.items[at].text, LIST("XLA_FFI_DEFINE_HANDLER_SYMBOL", "XLA_FFI_DEFINE_HANDLER")) ||
        !word_is(words, at + 1, "(") || !word_is_identifier(words, at + 2))
        return 0;
    PUSH(self->arena, &self->found.offers,
         begin_offer(self, OFFERS_HANDLER, words.items[at + 2].text, words.items[at]));
    return words_step(words, at + 1);
}

static bool declares_type(const Statement *statement) {
    Words head = words_part(statement->words, 0, statement->body ? statement->body : statement->words.count);
    return words_have(head, "typedef") || word_is(head, 0, "using") ||
           (statement->body && !statement->value &&
            (words_have(head, "struct") || words_have(head, "class") || words_have(head, "union")));
}

Declarations declarations_read(Arena *arena, Words words) {
    Reader self = {.arena = arena};
    PUSH(arena, &self.scopes, (OpenScope){0});
    for (size_t at = 0; at < words.count;) {
        size_t inside = read_handler(&self, words, at);
        if (!inside) inside = open_scope(&self, words, at);
        if (inside || word_is(words, at, "}")) {
            if (!inside && self.scopes.count > 1) self.scopes.count--;
            at = inside ? inside : at + 1;
            continue;
        }
        Statement statement;
        at = read_statement(words, at, &statement);
        if (!statement.words.count) continue;
        note_assembly(&self, &statement);
        if (statement.is_function_definition) {
            read_function(&self, &statement);
        } else if (declares_type(&statement)) {
            read_type(&self, &statement);
        } else if (!statement.name && !statement.is_template) {
            read_variables(&self, &statement);
        }
    }
    return self.found;
}

Strs declarations_members(Arena *arena, const Declarations *declarations, Strs spellings) {
    Map wanted = {0}, listed = {0};
    Strs members = {0};
    EACH(i, spellings) {
        Words words = words_of(arena, spellings.items[i]);
        EACH(j, words) map_add(arena, &wanted, words.items[j].text);
    }
    bool *taken = NEW_ARRAY(arena, bool, declarations->types.count);
    for (bool grew = true; grew;) {
        grew = false;
        for (size_t i = declarations->types.count; i--;) {
            const TypeText *type = &declarations->types.items[i];
            bool reached = false;
            EACH(j, type->names) reached |= map_get(&wanted, type->names.items[j]) != NULL;
            if (taken[i] || !reached) continue;
            taken[i] = grew = true;
            EACH(j, type->mentions) map_add(arena, &wanted, type->mentions.items[j]);
            EACH(j, type->members) {
                if (map_add(arena, &listed, type->members.items[j]))
                    strs_add(arena, &members, type->members.items[j]);
            }
        }
    }
    return members;
}

const char *offer_full_name(Arena *arena, const Offer *offer) {
    if (!offer->namespaces.count) return offer->name;
    return str_format(arena, "%s::%s", strs_join(arena, offer->namespaces, "::"), offer->name);
}
