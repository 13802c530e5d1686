#include "lazy/first_use.h"

#include "base/env.h"
#include "base/pack.h"
#include "binary/bytes.h"
#include "binary/fatbin.h"
#include "cache/evict.h"
#include "cache/lock.h"
#include "cache/recording.h"
#include "host/journal.h"
#include "host/version.h"
#include "lazy/hooks/protocol.h"
#include "os/system.h"
#include "toolchain/arch.h"

#define RECORDED_KIND "lazy-kernels"

// Where code may come from. Without a machine, only from the prebuilt folder.
typedef struct {
    Arena *arena;
    Strs env;
    const Machine *machine;
    Error *error;
} Supply;

static Arch arch_of(const RecipeImage *image) {
    return (Arch){image->arch, image->suffix, image->ptxas.count != 0, !image->ptxas.count};
}

// Higher is what the driver prefers; 0 if it does not run there.
static int rank_for(const RecipeImage *image, int gpu, bool only_ptx) {
    enum { CUBIN_FIRST = 1 << 16 };
    if (arch_ptx_runs_on(arch_of(image), gpu)) return image->arch;
    return !only_ptx && arch_cubin_runs_on(arch_of(image), gpu) ? CUBIN_FIRST + image->arch : 0;
}

// Those that the driver would have taken from the stock build. Of equals, it chooses itself.
static void choose_images(Arena *arena, Strs env, FirstUse *self) {
    const Recipe *recipe = &self->recipe;
    bool only_ptx = env_flag(env, "CUDA_FORCE_PTX_JIT");
    bool *chosen = NEW_ARRAY(arena, bool, recipe->images.count);
    EACH(i, self->gpus) {
        int gpu = version_of(self->gpus.items[i]).major, best = 1;
        EACH(j, recipe->images) {
            int rank = rank_for(&recipe->images.items[j], gpu, only_ptx);
            if (rank > best) best = rank;
        }
        EACH(j, recipe->images) chosen[j] |= rank_for(&recipe->images.items[j], gpu, only_ptx) == best;
    }
    EACH(i, recipe->images) {
        if (chosen[i]) PUSH(arena, &self->images, &recipe->images.items[i]);
    }
}

static bool fail_without_image(Arena *arena, const FirstUse *self, Error *error) {
    Archs archs = {0};
    EACH(i, self->recipe.images) archs_add(arena, &archs, arch_of(&self->recipe.images.items[i]));
    fail(error, ERR_NO_KERNEL_IMAGE, "%s was built for %s, which does not run on sm_%s", self->recipe.unit,
         archs_text(arena, archs), self->gpus.items[0]);
    return error_hint(error, "build it again for this GPU");
}

// This program never changes under its binary, so the key serves for recordings too.
static Digest key_of(const FirstUse *self, const KernelOrder *order) {
    Hasher hasher = cache_key("lazy kernel");
    hash_digest(&hasher, "recipe", self->recipe_digest);
    hash_number(&hasher, "image", (uint64_t)(order->image - self->recipe.images.items));
    hash_str(&hasher, "kernel", order->kernel ? order->kernel->name : NULL);
    return hash_end(&hasher);
}

static bool find_or_compile(const Supply *supply, const KernelOrder *order, Digest key, Bytes *record) {
    Arena *arena = supply->arena;
    const Machine *machine = supply->machine;
    const Cache *cache = &machine->cache;
    if (cache_get_record(arena, cache, key, record)) return true;
    CacheLock lock;
    Waiter waiter = {machine->processes, NULL, machine->events,
                     str_format(arena, "compiling a kernel of %s", order->recipe->unit)};
    if (!cache_lock(arena, cache_lock_path(arena, cache, key), waiter, &lock))
        return fail(supply->error, ERR_INTERRUPTED, "interrupted");
    int64_t started = os_wall_time();
    CompiledCode code;
    bool found = cache_get_record(arena, cache, key, record);
    if (!found && (found = kernel_compile(arena, machine, order, &code, supply->error))) {
        Buf out = {.arena = arena};
        pack_number(&out, code.state);
        pack_bytes(&out, code.content);
        cache_put_record(arena, cache, key, *record = buf_bytes(&out));
        cache_account(cache, record->size, started);
        journal_add(machine->env, "built", order->recipe->unit);
    }
    cache_unlock(&lock);
    return found;
}

static bool get_code(const Supply *supply, const FirstUse *self, const KernelOrder *order,
                     CompiledCode *code) {
    Arena *arena = supply->arena;
    Digest key = key_of(self, order);
    Error of_prebuilt = {.arena = arena};
    Unpacker in = {0};
    bool is_prebuilt = recording_get(arena, supply->env, RECORDED_KIND, key, &in.rest, &of_prebuilt);
    if (!is_prebuilt && !supply->machine) return false;
    if (!is_prebuilt && !find_or_compile(supply, order, key, &in.rest)) {
        const char *prebuilt = env_get(supply->env, PREBUILT_VARIABLE);
        if (of_prebuilt.code) return error_cause(supply->error, "%s", of_prebuilt.message);
        return prebuilt && error_cause(supply->error, "%s has no kernel %s for %s from this build of it",
                                       prebuilt, self->name, arch_name(arena, arch_of(order->image)));
    }
    Bytes record = in.rest;
    code->state = (CodeState)unpack_number(&in);
    code->content = unpack_bytes(&in);
    if (code->state != CODE_FAILED)
        return is_prebuilt || recording_put(arena, supply->env, RECORDED_KIND, key, record, supply->error);
    fail(supply->error, ERR_COMPILE_FAILED, "cannot compile the kernel %s of %s", self->name,
         self->recipe.unit);
    supply->error->output = str_slice(arena, code->content.data, code->content.size);
    return error_hint(supply->error, "a lazy build does not check the kernels; one without --lazy does, and "
                                     "repairs aged ones");
}

static bool make_reply(const Supply *supply, FirstUse *self, const RecipeKernel *kernel) {
    Buf fatbin = {.arena = supply->arena}, reply = {.arena = supply->arena};
    EACH(i, self->images) {
        KernelOrder order = {&self->recipe, self->chunks, self->images.items[i], kernel};
        CompiledCode code = {0};
        if (!get_code(supply, self, &order, &code)) return false;
        if (code.state == CODE_WITH_WHOLE) return kernel && make_reply(supply, self, NULL);
        fatbin_join(&fatbin, code.content);
    }
    buf_add(&reply, &(LazyReply){fatbin.size, !kernel}, sizeof(LazyReply));
    buf_add(&reply, fatbin.data, fatbin.size);
    self->reply = buf_bytes(&reply);
    return true;
}

bool first_use_begin(Arena *arena, Strs env, FirstUse *self, Error *error) {
    const char *what = "the lazy binary";
    Unpacker in = {.rest = self->input};
    Bytes recipe = unpack_bytes(&in);
    self->recipe_digest = digest_of(recipe);
    if (!recipe_read(arena, recipe, what, &self->recipe, error)) return false;
    EACH(i, self->recipe.kernels) {
        if (str_equal(self->recipe.kernels.items[i].name, self->name))
            self->kernel = &self->recipe.kernels.items[i];
    }
    if (!self->kernel || !chunks_list(arena, in.rest, &self->chunks))
        return binary_damaged(error, what, "it lacks the kernel's source");
    choose_images(arena, env, self);
    if (!self->images.count) return fail_without_image(arena, self, error);
    return make_reply(&(Supply){arena, env, NULL, error}, self, self->kernel) || !error->code;
}

bool first_use_job(Arena *arena, const Machine *machine, void *context, Error *error) {
    FirstUse *self = context;
    return make_reply(&(Supply){arena, machine->env, machine, error}, self, self->kernel);
}
