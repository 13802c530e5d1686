// An inspection as text and as JSON.
#include "diagnose/inspect/inspection.h"

#include "base/json.h"
#include "loader/wheel_rules.h"

enum { REPORT_VERSION = 1 };

static const char *const stage_names[STAGE_COUNT] = {"install", "import", "kernels"};
static const char *const answer_names[] = {NULL, "yes", "unknown", "no"};
static const struct {
    const char *key, *prefix;
} floors[] = {{"glibc", "GLIBC_"}, {"glibcxx", "GLIBCXX_"}, {"cxxabi", "CXXABI_"}};

static size_t count_images(const Contents *contents, Arch arch, unsigned kind) {
    size_t count = 0;
    EACH(i, contents->images) {
        const FatbinImage *image = &contents->images.items[i];
        count += image->kind == kind && image->arch == arch.number && image->suffix == arch.suffix;
    }
    return count;
}

static const char *image_name(Arena *arena, Arch arch, unsigned kind) {
    return arch_name(arena, (Arch){arch.number, arch.suffix, kind == FATBIN_CUBIN, kind == FATBIN_PTX});
}

static const char *cuda_text(Arena *arena, const Contents *contents) {
    return contents->cuda ? str_format(arena, "%d.%d", contents->cuda / 10, contents->cuda % 10) : NULL;
}

static const char *manylinux_tag(Arena *arena, const Contents *contents) {
    int floor = contents->only_kernels ? 0 : manylinux_floor(contents);
    return floor ? str_format(arena, "manylinux_2_%d_%s", floor, contents->cpu) : NULL;
}

// A binary's strings are anyone's, and must not steer the terminal.
static void add_line(Buf *text, const char *label, const char *value) {
    if (!value || !*value) return;
    buf_format(text, "  %-12s ", label);
    for (; *value; value++) buf_add_char(text, (char)((uint8_t)*value < ' ' ? '?' : *value));
    buf_add_char(text, '\n');
}

static void add_subject_text(Buf *text, const Subject *subject) {
    Arena *arena = text->arena;
    const Contents *contents = &subject->contents;
    if (contents->only_kernels)
        buf_format(text, "%s: bare kernels for any system\n", subject->name);
    else
        buf_format(text, "%s: %s %s for %s\n", subject->name, contents->for_windows ? "Windows" : "Linux",
                   contents->modules.count ? "Python module"
                   : contents->is_library  ? "library"
                                           : "program",
                   contents->cpu);
    add_line(text, "module", strs_join(arena, contents->modules, ", "));
    add_line(text, "tag", module_file_tag(arena, subject->name));
    add_line(text, "needs", strs_join(arena, contents->needed, ", "));
    add_line(text, "run path", contents->run_path);
    for (size_t i = 0; i < COUNT_OF(floors); i++)
        add_line(text, floors[i].key, version_floor(contents, floors[i].prefix));
    add_line(text, "floor", manylinux_tag(arena, contents));
    add_line(text, "C++ ABI", cxx_abi_name(contents->cxx_abi));
    add_line(text, "CUDA", cuda_text(arena, contents));
    if (contents->lazy_kernels)
        add_line(text, "lazy",
                 str_format(
                     arena,
                     "compiles each kernel (%zu in all) at its first use, which needs the toolkit of CUDA %s",
                     contents->lazy_kernels, contents->lazy_toolkit));
    if (!contents->images.count) add_line(text, "device code", "none");
    Archs archs = contents_archs(arena, contents);
    for (unsigned kind = FATBIN_CUBIN; kind >= FATBIN_PTX; kind--) {
        Strs items = {0};
        EACH(i, archs) {
            size_t count = count_images(contents, archs.items[i], kind);
            if (count)
                strs_add_format(arena, &items, "%s (%zu)", image_name(arena, archs.items[i], kind), count);
        }
        add_line(text, kind == FATBIN_CUBIN ? "cubins" : "PTX", strs_join(arena, items, ", "));
    }
}

static Error error_of(Arena *arena, const Problem *problem) {
    return (Error){.arena = arena,
                   .code = problem->finding.code,
                   .message = problem->message,
                   .causes = str_split(arena, problem->finding.cause, "\n"),
                   .hint = problem->finding.remedy};
}

const char *inspection_text(Arena *arena, const Inspection *self) {
    Buf text = {.arena = arena};
    if (self->is_wheel) {
        buf_format(&text, "%s: wheel\n", self->file);
        add_line(&text, "tags", strs_join(arena, self->tags, ", "));
        add_line(&text, "CUDA", fact_get(self->wheel, "built_for_cuda"));
        add_line(&text, "torch", fact_get(self->wheel, "built_for_torch"));
    }
    EACH(i, self->subjects) add_subject_text(&text, &self->subjects.items[i]);
    buf_format(&text, "\nwith %s:\n", self->python->executable);
    for (Stage stage = 0; stage < STAGE_COUNT; stage++)
        add_line(&text, stage_names[stage], answer_names[self->answers[stage]]);
    EACH(i, self->notes) buf_format(&text, "note: %s\n", self->notes.items[i]);
    EACH(i, self->problems) {
        Error error = error_of(arena, &self->problems.items[i]);
        buf_format(&text, "\n%s\n", error_text(&error));
    }
    return buf_str(&text);
}

static void add_subject_json(Json *json, const Subject *subject) {
    Arena *arena = json->out.arena;
    const Contents *contents = &subject->contents;
    json_begin_object(json, NULL);
    json_str(json, "name", subject->name);
    json_str(json, "format", contents->only_kernels ? "kernels" : contents->for_windows ? "pe" : "elf");
    json_str(json, "cpu", contents->cpu);
    json_strs(json, "modules", contents->modules);
    json_str(json, "tag", module_file_tag(arena, subject->name));
    json_str(json, "soname", contents->soname);
    json_strs(json, "needed", contents->needed);
    json_str(json, "run_path", contents->run_path);
    for (size_t i = 0; i < COUNT_OF(floors); i++)
        json_str(json, floors[i].key, version_floor(contents, floors[i].prefix));
    json_str(json, "manylinux", manylinux_tag(arena, contents));
    json_str(json, "cxx_abi", cxx_abi_name(contents->cxx_abi));
    json_str(json, "cuda", cuda_text(arena, contents));
    json_bool(json, "lazy", contents->lazy_kernels);
    json_int(json, "lazy_kernels", (int64_t)contents->lazy_kernels);
    json_str(json, "lazy_toolkit", contents->lazy_toolkit);
    Archs archs = contents_archs(arena, contents);
    for (unsigned kind = FATBIN_CUBIN; kind >= FATBIN_PTX; kind--) {
        json_begin_object(json, kind == FATBIN_CUBIN ? "cubins" : "ptx");
        EACH(i, archs) {
            size_t count = count_images(contents, archs.items[i], kind);
            if (count) json_int(json, image_name(arena, archs.items[i], kind), (int64_t)count);
        }
        json_end_object(json);
    }
    json_end_object(json);
}

const char *inspection_json(Arena *arena, const Inspection *self) {
    Json json = {.out = {.arena = arena}};
    json_begin_object(&json, NULL);
    json_int(&json, "version", REPORT_VERSION);
    json_str(&json, "file", self->file);
    json_str(&json, "python", self->python->executable);
    json_bool(&json, "ok", !self->problems.count);
    for (Stage stage = 0; stage < STAGE_COUNT; stage++)
        json_str(&json, stage_names[stage], answer_names[self->answers[stage]]);
    json_strs(&json, "tags", self->tags);
    json_strs(&json, "requires", fact_all(arena, self->wheel, "requires"));
    json_begin_array(&json, "binaries");
    EACH(i, self->subjects) add_subject_json(&json, &self->subjects.items[i]);
    json_end_array(&json);
    json_strs(&json, "notes", self->notes);
    json_begin_array(&json, "problems");
    EACH(i, self->problems) {
        Error error = error_of(arena, &self->problems.items[i]);
        json_begin_object(&json, NULL);
        json_str(&json, "stage", stage_names[self->problems.items[i].stage]);
        json_str(&json, "code", error_code_name(error.code));
        json_str(&json, "message", error.message);
        json_strs(&json, "causes", error.causes);
        json_str(&json, "hint", error.hint);
        json_end_object(&json);
    }
    json_end_array(&json);
    json_end_object(&json);
    return buf_str(&json.out);
}
