// Whether a binary has code that a GPU, and its driver, can run.
#include "diagnose/inspect/inspection.h"

#include "base/shell.h"
#include "os/files.h"

typedef struct {
    int capability;
    int driver; // the newest CUDA that it knows, 124 for 12.4; 0 if unknown
} Target;

static Arch arch_of(const FatbinImage *image) {
    return (Arch){image->arch, image->suffix, image->kind == FATBIN_CUBIN, image->kind == FATBIN_PTX};
}

Archs contents_archs(Arena *arena, const Contents *contents) {
    Archs archs = {0};
    EACH(i, contents->images) {
        Arch arch = arch_of(&contents->images.items[i]);
        if (arch.cubin || arch.ptx) archs_add(arena, &archs, arch);
    }
    return archs;
}

// Each compiled file has its own container, and needs an image of its own.
typedef struct {
    size_t files, served, by_ptx;
    int unreadable_ptx; // the CUDA of some PTX that would serve with a newer driver
} Coverage;

static void add_coverage(const Contents *contents, Target target, Coverage *coverage) {
    const FatbinImages *images = &contents->images;
    for (size_t i = 0; i < images->count;) {
        bool has_cubin = false, has_ptx = false;
        int too_new = 0;
        for (size_t container = images->items[i].container;
             i < images->count && images->items[i].container == container; i++) {
            const FatbinImage *image = &images->items[i];
            has_cubin |= arch_cubin_runs_on(arch_of(image), target.capability);
            if (!arch_ptx_runs_on(arch_of(image), target.capability)) continue;
            if (target.driver && image->ptx_cuda > target.driver)
                too_new = image->ptx_cuda;
            else
                has_ptx = true;
        }
        coverage->files++;
        coverage->served += has_cubin || has_ptx;
        coverage->by_ptx += !has_cubin && has_ptx;
        if (!has_cubin && !has_ptx && too_new) coverage->unreadable_ptx = too_new;
    }
}

static void judge_subject(Inspection *self, const Subject *subject, Target target) {
    Arena *arena = self->arena;
    const Contents *contents = &subject->contents;
    Coverage coverage = {0};
    add_coverage(contents, target, &coverage);
    Archs own = {&(Arch){.number = target.capability, .cubin = true}, 1, 1};
    Finding finding = {.code = ERR_NO_KERNEL_IMAGE,
                       .remedy = str_format(arena, "rebuild it after `%s`", archs_set_command(arena, own))};
    if (target.driver && contents->cuda / 10 > target.driver / 10) {
        inspection_object(
            self, STAGE_KERNELS,
            inspection_recall(self, "CUDA driver version is insufficient for CUDA runtime version"),
            "%s was built with CUDA %d, and the driver knows CUDA %d.%d", subject->name, contents->cuda / 10,
            target.driver / 10, target.driver % 10);
    } else if (coverage.unreadable_ptx) {
        finding.code = ERR_PTX_TOO_NEW;
        finding.remedy = str_format(arena, "%s; or update the driver", finding.remedy);
        inspection_object(self, STAGE_KERNELS, finding,
                          "for sm_%d %s has only PTX of CUDA %d.%d, and the driver knows CUDA %d.%d",
                          target.capability, subject->name, coverage.unreadable_ptx / 10,
                          coverage.unreadable_ptx % 10, target.driver / 10, target.driver % 10);
    } else if (!coverage.served) {
        finding.cause = str_format(arena, "it has %s", archs_text(arena, contents_archs(arena, contents)));
        inspection_object(self, STAGE_KERNELS, finding, "%s has no kernel image for sm_%d", subject->name,
                          target.capability);
    } else if (coverage.served < coverage.files) {
        inspection_note(self,
                        "%zu of the %zu compiled files in %s have no image for sm_%d; their kernels cannot "
                        "be launched there",
                        coverage.files - coverage.served, coverage.files, subject->name, target.capability);
    } else if (coverage.by_ptx == coverage.files) {
        inspection_note(self, "for sm_%d %s has only PTX, which the driver compiles on first use",
                        target.capability, subject->name);
    }
}

static void judge_target(Inspection *self, Target target) {
    inspection_answer(self, STAGE_KERNELS, ANSWER_YES);
    EACH(i, self->subjects) {
        if (self->subjects.items[i].contents.images.count)
            judge_subject(self, &self->subjects.items[i], target);
    }
}

static void judge_local_gpus(Inspection *self) {
    const Driver *driver = driver_from_facts(
        self->arena, probe_facts(self->arena, self->machine, driver_probe(self->arena, self->machine)));
    EACH(i, driver->gpus)
        judge_target(
            self, (Target){driver->gpus.items[i].capability, driver->cuda.major * 10 + driver->cuda.minor});
    if (driver->gpus.count) return;
    inspection_answer(self, STAGE_KERNELS, ANSWER_UNKNOWN);
    inspection_note(self, "there is no GPU here (%s); name one with --arch", driver->absence);
}

bool says_it_lacks_cuda(const char *path) {
    Bytes file;
    if (!os_map_file(path, &file)) return false;
    bool says = false;
    for (const char *const *text = LIST("ot compiled with GPU", "ot compiled with CUDA"); *text && !says;
         text++)
        says = bytes_find(file, *text);
    os_unmap_file(file);
    return says;
}

// The binary does not show whether its project has CUDA sources, unless it has a message for their absence.
static void judge_no_device_code(Inspection *self) {
    bool left_out = false;
    EACH(i, self->subjects) left_out |= says_it_lacks_cuda(self->subjects.items[i].path);
    const char *rebuild = str_format(
        self->arena, "build the project with `cuweld install --arch %s`, without its old build folder",
        shell_quote(self->arena, self->needs.arch));
    Finding finding = {
        .code = ERR_NO_KERNEL_IMAGE,
        .cause = left_out ? "it has a message for having been compiled without CUDA, so its build left the "
                            "CUDA sources out"
                          : NULL,
        .remedy =
            left_out
                ? rebuild
                : str_format(self->arena,
                             "if it has no .cu files, nothing is missing; if its setup.py left them out, %s",
                             rebuild)};
    inspection_object(self, STAGE_KERNELS, finding, "it holds no device code");
}

bool judge_kernels(Inspection *self, Error *error) {
    ArchRequest request = {0};
    if (self->needs.arch && !arch_request_read(self->arena, self->needs.arch, "--arch", &request, error))
        return false;
    if (request.all || request.all_major)
        return fail(error, ERR_USAGE, "--arch names the GPUs to judge for, such as 8.6");
    bool has_device_code = false;
    EACH(i, self->subjects) has_device_code |= self->subjects.items[i].contents.images.count != 0;
    if (!has_device_code) {
        if (self->needs.arch) judge_no_device_code(self);
        return true;
    }
    EACH(i, request.families) {
        EACH(j, request.families.items[i].members)
            archs_add(self->arena, &request.exact, request.families.items[i].members.items[j]);
    }
    EACH(i, request.exact) judge_target(self, (Target){.capability = request.exact.items[i].number});
    if (!self->needs.arch || request.native) judge_local_gpus(self);
    return true;
}
