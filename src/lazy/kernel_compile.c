#include "lazy/kernel_compile.h"

#include "base/env.h"
#include "base/map.h"
#include "base/path.h"
#include "binary/bytes.h"
#include "binary/fatbin.h"
#include "cache/lock.h"
#include "exec/step_faults.h"
#include "lazy/compilers.h"
#include "lazy/device_text.h"
#include "lazy/lone_ptx.h"
#include "loader/demangle.h"

#define FATBIN_NAME "unit.fatbin"

enum { LONGEST_NAME_SHOWN = 200 };

typedef struct {
    Arena *arena;
    const Machine *machine;
    const KernelOrder *order;
    Strs compilers, env;
    Step step; // what step_faults.h looks at: the folder, and the file that the last tool wrote
    CompiledCode *code;
    Error *error;
} Compilation;

static bool write_file(Compilation *self, const char *name, Bytes content) {
    return step_write(self->arena, &self->step, name, content, self->error);
}

// False also if the tool refused the code, which `code` then says.
static bool run_tool(Compilation *self, Strs words, const char *output_name, Bytes *output) {
    Arena *arena = self->arena;
    Step *step = &self->step;
    Command command = {strs_copy(arena, words), self->env, step->folder, .timeout_ms = 0};
    if (!words.count ||
        !(command.argv.items[0] = compiler_among(self->compilers, step->tool = path_name(words.items[0]))))
        return binary_damaged(self->error, step->subject, "its recipe names an unknown tool");
    step->outputs.count = 0;
    PUSH(arena, &step->outputs, (Port){.name = output_name});
    step_remove_outputs(arena, step);
    Completed done;
    if (!os_run(arena, self->machine->processes, &command, &done, self->error) ||
        !step_was_undisturbed(arena, step, &done, self->error))
        return false;
    if (!done.status) return step_read(arena, step, output_name, output, self->error);
    const char *said = str_format(arena, "%s%s", done.out.data, done.err.data);
    // This is cached, so it must be the code's fault and not, say, the dynamic loader's complaint.
    if ((strstr(said, " detected in the compilation of ") && !strstr(said, "atastrophic")) ||
        strstr(said, "error   : ")) {
        *self->code = (CompiledCode){CODE_FAILED, bytes_of(said)};
        return false;
    }
    fail(self->error, ERR_TOOL_FAILED, "%s failed with status %d on %s", step->tool, done.status,
         step->subject);
    self->error->output = said;
    return false;
}

static bool run_cicc(Compilation *self, Bytes text, Bytes *ptx) {
    const KernelOrder *order = self->order;
    return write_file(self, RECIPE_TEXT, text) &&
           run_tool(self, order->recipe->texts.items[order->image->text].cicc, RECIPE_PTX, ptx);
}

static bool assemble(Compilation *self, Bytes ptx) {
    Arena *arena = self->arena;
    const RecipeImage *image = self->order->image;
    Strs packing = strs_copy(arena, self->order->recipe->fatbinary);
    strs_add_format(arena, &packing, "%s%s", image->flag, image->ptxas.count ? RECIPE_CUBIN : RECIPE_PTX);
    strs_add(arena, &packing, "--create=" FATBIN_NAME);
    Bytes cubin, fatbin = {"", 0};
    FatbinImages images;
    if (!write_file(self, RECIPE_PTX, ptx) ||
        (image->ptxas.count && !run_tool(self, image->ptxas, RECIPE_CUBIN, &cubin)) ||
        !run_tool(self, packing, FATBIN_NAME, &fatbin) ||
        !fatbin_read(arena, fatbin, FATBIN_NAME, &images, self->error))
        return false;
    *self->code = (CompiledCode){CODE_READY, fatbin};
    return images.count || fail(self->error, ERR_IO, "fatbinary wrote nothing, as on a full disk");
}

// NULL if the PTX lacks the kernel altogether.
static const RecipeKernel *kernel_in(Compilation *self, Bytes ptx) {
    RecipeKernels kernels = ptx_kernels(self->arena, ptx);
    EACH(i, kernels) {
        if (str_equal(kernels.items[i].name, self->order->kernel->name)) return &kernels.items[i];
    }
    return NULL;
}

// Whether that settles it, as a fault does. If not, `code` says what to make of it where there is no other
// way.
static bool try_alone(Compilation *self, Bytes whole, bool narrows) {
    Arena *arena = self->arena;
    KernelBodies bodies;
    Bytes ptx;
    *self->code = (CompiledCode){CODE_WITH_WHOLE, {"", 0}};
    if (!device_text_read(arena, self->order->recipe, whole, narrows, &bodies)) return false;
    if (bodies.ties.reason) return true;
    // The selector is from another architecture's text, where its signature may be spelled otherwise.
    const RecipeKernel *kernel = self->order->kernel;
    for (int tries = 2; tries--;) {
        if (!run_cicc(self, kernel_bodies_single(arena, &bodies, kernel->selector), &ptx))
            return self->error->code;
        if (!(kernel = kernel_in(self, ptx))) return false;
        if (kernel->selector == NO_SELECTOR)
            return ptx_has_function_pointers(arena, ptx) ||
                   assemble(self, ptx_without_stand_ins(arena, ptx)) || self->error->code;
    }
    return false;
}

static bool read_text(Compilation *self, Bytes *whole) {
    const KernelOrder *order = self->order;
    const RecipeText *wanted = &order->recipe->texts.items[order->image->text];
    Map by_digest = {0};
    EACH(i, order->chunks)
        map_put(self->arena, &by_digest, digest_hex(self->arena, order->chunks.items[i].digest),
                &order->chunks.items[i]);
    Buf text = {.arena = self->arena};
    EACH(i, wanted->chunks) {
        const TextChunk *chunk = map_get(&by_digest, digest_hex(self->arena, wanted->chunks.items[i]));
        if (!chunk || !chunk_unpack(*chunk, &text))
            return binary_damaged(self->error, "the lazy binary", "its sources cannot be read");
    }
    *whole = buf_bytes(&text);
    return true;
}

static void announce(const Compilation *self) {
    Arena *arena = self->arena;
    const KernelOrder *order = self->order;
    const char *name = order->kernel ? order->kernel->name : NULL;
    if (name) name = demangled(arena, self->machine, (Strs){&name, 1, 1}).items[0];
    const char *what = !name ? "all the kernels"
                       : strlen(name) > LONGEST_NAME_SHOWN
                           ? str_format(arena, "%.*s...", LONGEST_NAME_SHOWN, name)
                           : name;
    emit(self->machine->events, EVENT_PROGRESS,
         str_format(arena, "compiling %s of %s for %s_%d%.1s", what, order->recipe->unit,
                    order->image->ptxas.count ? "sm" : "compute", order->image->arch, &order->image->suffix));
}

static void compile_in_folder(Compilation *self) {
    Bytes whole, ptx;
    if (!read_text(self, &whole) ||
        !write_file(self, RECIPE_MODULE_ID, bytes_of(self->order->recipe->module_id)))
        return;
    announce(self);
    if (!self->order->kernel) {
        if (run_cicc(self, whole, &ptx)) assemble(self, ptx);
    } else if (!try_alone(self, whole, true) || self->error->code == ERR_TOOL_FAILED) {
        *self->error = (Error){.arena = self->error->arena};
        try_alone(self, whole, false);
    }
}

// Nothing in this process's environment may change the code.
static Strs environment_for(const Compilation *self) {
    Arena *arena = self->arena;
    const char *library = compiler_among(self->compilers, "libdevice");
    Strs env = env_with(arena, (Strs){0}, "LD_LIBRARY_PATH", env_get(self->machine->env, "LD_LIBRARY_PATH"));
    env = env_with(arena, env, "NVVMIR_LIBRARY_DIR", library ? path_parent(arena, library) : NULL);
    return env_with(arena, env, "TMPDIR", self->step.folder);
}

bool kernel_compile(Arena *arena, const Machine *machine, const KernelOrder *order, CompiledCode *code,
                    Error *error) {
    Compilation self = {arena, machine, order, .code = code, .error = error};
    if (!find_recipe_compilers(arena, machine, order->recipe, &self.compilers, error)) return false;
    const char *folder = cache_require_work_folder(arena, &machine->cache, error);
    if (!folder) return false;
    CacheLock owner;
    cache_lock(arena, path_join(arena, folder, WORK_LOCK_NAME), (Waiter){0}, &owner);
    self.step =
        (Step){.result = &(StepResult){.arena = arena}, .subject = order->recipe->unit, .folder = folder};
    self.env = environment_for(&self);
    compile_in_folder(&self);
    cache_unlock(&owner);
    os_remove_tree(arena, folder);
    return !error->code;
}
