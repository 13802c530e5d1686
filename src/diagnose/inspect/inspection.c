#include "diagnose/inspect/inspection.h"

#include "base/path.h"
#include "host/interpreter.h"
#include "host/tools.h"
#include "loader/wheel_rules.h"
#include "os/files.h"
#include "os/system.h"
#include "toolchain/find/packages.h"
#include "toolchain/find/python.h"

void inspection_answer(Inspection *self, Stage stage, StageAnswer answer) {
    if (answer > self->answers[stage]) self->answers[stage] = answer;
}

void inspection_object(Inspection *self, Stage stage, Finding finding, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    const char *message = str_vformat(self->arena, format, arguments);
    va_end(arguments);
    inspection_answer(self, stage, ANSWER_NO);
    EACH(i, self->problems) {
        if (str_equal(self->problems.items[i].message, message)) return;
    }
    PUSH(self->arena, &self->problems, (Problem){stage, message, finding});
}

void inspection_note(Inspection *self, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    strs_add_new(self->arena, &self->notes, str_vformat(self->arena, format, arguments));
    va_end(arguments);
}

Finding inspection_recall(Inspection *self, const char *line) {
    Findings findings = diagnose_log(self->arena, self->machine, &self->needs, bytes_of(line));
    return findings.count ? findings.items[0]
                          : (Finding){.code = ERR_RUNTIME_LIBRARY_MISSING,
                                      .remedy = error_code_remedy(ERR_RUNTIME_LIBRARY_MISSING)};
}

Version inspection_glibc(const Inspection *self) {
    return version_of(self->glibc ? self->glibc : os_glibc_version());
}

static bool unpack_wheel(Inspection *self, const char *path, Error *error) {
    Arena *arena = self->arena;
    const char *folder = cache_require_work_folder(arena, &self->machine->cache, error);
    if (!folder) return false;
    self->unpacked = folder;
    Command command = {.argv = python_script_command(arena, self->python->executable, SCRIPT_UNPACK_WHEEL),
                       .env = self->machine->env};
    STRS_ADD(arena, &command.argv, path, folder);
    Completed done;
    if (!os_run(arena, self->machine->processes, &command, &done, error)) return false;
    self->wheel = facts_split(arena, done.out, '\0');
    const char *fault = done.status ? first_error_line(arena, &done) : fact_get(self->wheel, "error");
    if (fault)
        return fail(error, ERR_BINARY_UNREADABLE, "%s cannot be read as a wheel: %s", self->file, fault);
    self->tags = fact_all(arena, self->wheel, "tag");
    Strs names = fact_all(arena, self->wheel, "binary");
    EACH(i, names) {
        Subject subject = {.name = names.items[i], .path = path_join(arena, folder, names.items[i])};
        Error unread = {.arena = arena};
        if (contents_of_file(arena, subject.path, subject.name, &subject.contents, &unread)) {
            PUSH(arena, &self->subjects, subject);
        } else if (strstr(unread.message, "damaged")) {
            *error = unread;
            return error_cause(error, "in %s", self->file);
        } else { // such as a linker script that is called .so
            inspection_note(self, "%s", unread.message);
        }
    }
    return true;
}

static void judge_install(Inspection *self) {
    Arena *arena = self->arena;
    Version glibc = inspection_glibc(self);
    Finding finding = {.code = ERR_WHEEL_UNSUPPORTED};
    finding.remedy =
        str_format(arena, "get a wheel with tags such as %s, or build from source; renaming does not help",
                   wheel_tags_wanted(arena, self->python, glibc));
    WheelTags tags;
    inspection_answer(self, STAGE_INSTALL, ANSWER_YES);
    if (!wheel_tags_of_name(arena, path_name(self->file), &tags)) {
        finding.remedy =
            str_format(arena, "give it back its name, which ends in -%s.whl", self->tags.items[0]);
        inspection_object(self, STAGE_INSTALL, finding,
                          "installers need a file name like NAME-VERSION-PYTHON-ABI-PLATFORM.whl");
        return;
    }
    const char *objection = wheel_tags_objection(arena, tags, self->python, glibc),
               *versions = fact_get(self->wheel, "other_python");
    if (objection) inspection_object(self, STAGE_INSTALL, finding, "%s", objection);
    finding.remedy = "use such a Python, or another release of the package";
    if (versions)
        inspection_object(self, STAGE_INSTALL, finding, "it requires Python %s, and this is %s", versions,
                          version_text(arena, self->python->version));
}

// A wheel that cuweld built says which torch it is for, and refuses another at import.
static void judge_record(Inspection *self) {
    const char *built = fact_get(self->wheel, "built_for_torch"),
               *requirement = fact_get(self->wheel, "built_for_torch_requirement");
    if (!built || !requirement || !self->torch) return;
    int order = release_compare(self->torch->version, version_of(built));
    if (!order || (order > 0 && strchr(requirement, '>'))) return;
    Finding finding = {.code = ERR_ABI_MISMATCH,
                       .remedy = str_format(self->arena,
                                            "run `pip install '%s'`, or rebuild it for the installed torch",
                                            requirement)};
    inspection_object(self, STAGE_IMPORT, finding, "it was built for torch %s, and torch %s is installed",
                      built, version_text(self->arena, self->torch->version));
}

static bool inspect(Inspection *self, Error *error) {
    Arena *arena = self->arena;
    const Machine *machine = self->machine;
    if (self->glibc && version_of(self->glibc).major != 2)
        return fail(error, ERR_USAGE, "--glibc takes a version such as 2.28, not '%s'", self->glibc);
    const char *path = path_absolute(arena, machine->cwd, self->file);
    self->is_wheel = os_is_file(path) && strstr(path_suffix(path), ".whl");
    if (!self->is_wheel) {
        Subject subject = {.name = path_name(path), .path = path};
        if (!contents_of_file(arena, path, self->file, &subject.contents, error)) return false;
        PUSH(arena, &self->subjects, subject);
    }
    const char *interpreter = python_find(arena, machine, self->needs.python, "--python", error);
    if (!interpreter) return false;
    self->python =
        python_from_facts(arena, probe_facts(arena, machine, python_probe(arena, machine, interpreter)),
                          self->needs.python_search_path, error);
    if (!self->python) return false;
    self->torch = torch_find(arena, machine, self->python);
    if (self->is_wheel) {
        if (!unpack_wheel(self, path, error)) return false;
        judge_install(self);
        judge_record(self);
    }
    EACH(i, self->subjects) judge_import(self, &self->subjects.items[i]);
    return self->only_import || judge_kernels(self, error);
}

bool inspection_job(Arena *arena, const Machine *machine, void *context, Error *error) {
    Inspection *self = context;
    self->arena = arena;
    self->machine = machine;
    bool done = inspect(self, error);
    if (self->unpacked) os_remove_tree(arena, self->unpacked);
    self->machine = NULL;
    return done;
}
