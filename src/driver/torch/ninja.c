#include "driver/torch/ninja.h"

#include "base/shell.h"

enum { DEEPEST_VARIABLE = 16 };

// Where a name is looked up, in this order. A rule's values are expanded only when an edge uses them.
typedef struct {
    const Map *edge, *rule, *file;
} NinjaScope;

typedef struct {
    Edge edge;
    Map variables;
    const Map *rule;
} Statement;

typedef struct {
    Arena *arena;
    Map variables, rules;
    VEC(Statement *) statements;
    Strs defaults;
    Map *block; // takes the indented lines that follow
    bool block_is_rule;
} Parser;

static bool expand(Buf *out, const char *at, NinjaScope scope, int depth);

static bool add_variable(Buf *out, const char *name, NinjaScope scope, int depth) {
    const char *value = scope.edge ? map_get(scope.edge, name) : NULL;
    if (!value && scope.rule && (value = map_get(scope.rule, name)))
        return depth < DEEPEST_VARIABLE && expand(out, value, scope, depth + 1);
    if (!value) value = map_get(scope.file, name);
    if (value) buf_add_str(out, value);
    return true;
}

static bool expand(Buf *out, const char *at, NinjaScope scope, int depth) {
    while (*at) {
        if (*at != '$' || (at[1] && strchr("$ :", at[1]))) {
            at += *at == '$';
            buf_add_char(out, *at++);
            continue;
        }
        bool braced = at[1] == '{';
        const char *name = at + 1 + braced, *end = name;
        while (is_word_char(*end) || *end == '-' || (braced && *end == '.')) end++;
        if (end == name || (braced && *end != '}') ||
            !add_variable(out, str_slice(out->arena, name, (size_t)(end - name)), scope, depth))
            return false;
        at = end + braced;
    }
    return true;
}

static const char *expanded(Arena *arena, const char *text, NinjaScope scope) {
    Buf out = {.arena = arena};
    return expand(&out, text, scope, 0) ? buf_str(&out) : NULL;
}

const char *ninja_expand(Arena *arena, const char *text, const Map *variables) {
    return expanded(arena, text, (NinjaScope){.file = variables});
}

static Strs logical_lines(Arena *arena, const char *at) {
    Strs lines = {0};
    while (*at) {
        Buf line = {.arena = arena};
        bool comment = at[strspn(at, " ")] == '#';
        while (*at && *at != '\n') {
            if (!comment && *at == '$' && at[1] == '\n') {
                at += 2 + strspn(at + 2, " ");
                continue;
            }
            if (!comment && *at == '$' && at[1]) buf_add_char(&line, *at++);
            buf_add_char(&line, *at++);
        }
        at += *at == '\n';
        if (!comment && *str_trim(arena, buf_str(&line))) strs_add(arena, &lines, buf_str(&line));
    }
    return lines;
}

// Up to the next colon or bar, or the end.
static bool read_paths(Parser *self, const char **at, Strs *paths) {
    while (*(*at += strspn(*at, " ")) && !strchr(":|", **at)) {
        const char *start = *at;
        while (**at && !strchr(" :|", **at)) *at += **at == '$' && (*at)[1] ? 2 : 1;
        const char *path =
            ninja_expand(self->arena, str_slice(self->arena, start, (size_t)(*at - start)), &self->variables);
        if (!path) return false;
        strs_add(self->arena, paths, path);
    }
    return true;
}

// The explicit paths go into a variable; those after a bar only order the edges.
static bool read_path_lists(Parser *self, const char **at, Strs *paths, Map *variables, const char *name) {
    if (!read_paths(self, at, paths)) return false;
    map_put(self->arena, variables, name, (void *)shell_join(self->arena, *paths));
    while (**at == '|') {
        *at += strspn(*at, "|");
        if (**at == '@' || !read_paths(self, at, paths)) return false;
    }
    return true;
}

static bool read_build(Parser *self, const char *at) {
    Statement *build = NEW(self->arena, Statement);
    PUSH(self->arena, &self->statements, build);
    self->block = &build->variables;
    if (!read_path_lists(self, &at, &build->edge.outputs, self->block, "out") || *at != ':') return false;
    at += 1 + strspn(at + 1, " ");
    size_t size = strcspn(at, " |");
    build->rule = map_get(&self->rules, str_slice(self->arena, at, size));
    at += size;
    return build->rule && read_path_lists(self, &at, &build->edge.inputs, self->block, "in") && !*at;
}

static bool read_binding(Parser *self, const char *line, Map *variables, bool later) {
    const char *equals = strchr(line, '=');
    if (!equals || !variables) return false;
    const char *name = str_trim(self->arena, str_slice(self->arena, line, (size_t)(equals - line)));
    const char *value = equals + 1 + strspn(equals + 1, " ");
    if (!later) value = ninja_expand(self->arena, value, &self->variables);
    if (!value || strchr(name, ' ') || str_in(name, LIST("rspfile", "dyndep"))) return false;
    map_put(self->arena, variables, name, (void *)value);
    return true;
}

static bool read_line(Parser *self, const char *line) {
    if (*line == ' ') return read_binding(self, line, self->block, self->block_is_rule);
    const char *rest;
    self->block = NULL;
    self->block_is_rule = str_starts(line, "rule ");
    if (self->block_is_rule || str_starts(line, "pool ")) {
        self->block = NEW(self->arena, Map);
        if (self->block_is_rule)
            map_put(self->arena, &self->rules, str_trim(self->arena, line + strlen("rule ")), self->block);
        return true;
    }
    if ((rest = str_after(line, "build "))) return read_build(self, rest);
    if ((rest = str_after(line, "default "))) return read_paths(self, &rest, &self->defaults) && !*rest;
    return read_binding(self, line, &self->variables, false);
}

// Every edge will run, so none may be left out of what is built by default.
static bool all_are_wanted(const Parser *self, Edges edges) {
    Map wanted = {0};
    EACH(i, self->defaults) map_add(self->arena, &wanted, self->defaults.items[i]);
    EACH(i, edges) {
        EACH(j, edges.items[i].inputs) map_add(self->arena, &wanted, edges.items[i].inputs.items[j]);
    }
    EACH(i, edges) {
        Strs outputs = edges.items[i].outputs;
        if (!outputs.count || (self->defaults.count && !map_get(&wanted, outputs.items[0]))) return false;
    }
    return true;
}

bool ninja_read(Arena *arena, const char *text, Edges *edges) {
    Parser self = {.arena = arena};
    Strs lines = logical_lines(arena, text);
    EACH(i, lines) {
        if (!read_line(&self, lines.items[i])) return false;
    }
    Map made = {0};
    EACH(i, self.statements) {
        Statement *build = self.statements.items[i];
        NinjaScope scope = {&build->variables, build->rule, &self.variables};
        const char *depfile = expanded(arena, "$depfile$deps", scope);
        build->edge.command = expanded(arena, "$command", scope);
        if (!depfile || !build->edge.command || !*build->edge.command) return false;
        build->edge.reads_headers = *depfile;
        EACH(j, build->edge.outputs) {
            if (!map_add(arena, &made, build->edge.outputs.items[j])) return false;
        }
        PUSH(arena, edges, build->edge);
    }
    return all_are_wanted(&self, *edges);
}
