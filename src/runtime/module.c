#include "runtime/module.h"

#include "kernels/glue.h"
#include "runtime/cpu_device.h"

enum { MOST_THREADS = 0, STATIC_SHARED_BYTES = 1, MOST_DYNAMIC_SHARED_BYTES = 8, RELAXED_CAPTURE = 2 };

static bool is_shared_variable(const ProgramEntry *entry) {
    return entry->type && entry->offer->kind == OFFERS_VARIABLE && !entry->offer->read_only;
}

static bool open_library(Part *part, Error *error) {
    const Program *program = &part->program;
    part->library = os_load_library(program->library);
    if (!part->library) {
        fail(error, ERR_IMPORT_FAILED, "%s was built but cannot be loaded", program->sources->inputs.name);
        error->output = str_copy(error->arena, os_library_error());
        return strstr(error->output, "undefined symbol") &&
               error_hint(error, "a source file or library that defines it is missing from the build");
    }
    if (program->sources->on_cpu) cpu_connect(part->library);
    EACH(i, program->entries) {
        bool is_function = program->entries.items[i].offer->kind == OFFERS_FUNCTION;
        part->symbols[i].exported = os_library_function(
            part->library, str_format(part->arena, is_function ? GLUE_CALL_SYMBOL : GLUE_FIND_SYMBOL, i));
    }
    return true;
}

const char *kernel_mangled_name(Arena *arena, const LoadedSymbol *kernel) {
    const Program *program = &kernel->part->program;
    const ProgramEntry *entry = kernel->entry;
    if (!program->library)
        return program->codes[entry->source].items[0].symbols.items[program_place_in_source(program, entry)];
    AnyFunction name =
        os_library_function(kernel->part->library, str_format(arena, GLUE_NAME_SYMBOL, entry->number));
    return name ? ((const char *(*)(void))name)() : "";
}

static bool syncs_grid(const LoadedSymbol *symbol) {
    Strs syncing = symbol->part->program.grid_syncing;
    return syncing.count && symbol->entry->type && symbol->entry->offer->kind == OFFERS_KERNEL &&
           strs_contain(syncing, kernel_mangled_name(symbol->part->arena, symbol));
}

Part *part_load(Arena *arena, const Program *program, Module *module, Error *error) {
    Part *part = NEW(arena, Part);
    part->program = *program;
    part->arena = arena;
    part->symbols = NEW_ARRAY(arena, LoadedSymbol, program->entries.count);
    EACH(i, program->entries) {
        part->symbols[i].entry = &program->entries.items[i];
        part->symbols[i].part = part;
    }
    if (program->library && !open_library(part, error)) return NULL;
    EACH(i, program->entries) part->symbols[i].syncs_grid = syncs_grid(&part->symbols[i]);
    part->module = module ? module : NEW(arena, Module);
    if (module) {
        lock_take(&module->lock);
        part->next = module->first->next;
        module->first->next = part;
        lock_release(&module->lock);
        return part;
    }
    part->module->first = part;
    EACH(i, program->entries) {
        const ProgramEntry *entry = &program->entries.items[i];
        part->module->has_variables |= is_shared_variable(entry);
        part->module->kernels_write_variables |= is_shared_variable(entry) && !entry->offer->constant_memory;
    }
    return part;
}

static bool load_code(Part *part, size_t source, const Device *device, LoadedCode *loaded, Error *error) {
    DeviceCodes codes = part->program.codes[source];
    int status = 0;
    EACH(i, codes) {
        // The driver reads it in place, so it must be aligned.
        Arena *scratch = arena_new();
        Bytes code = codes.items[i].content;
        status = cuda.load_module(&loaded->module,
                                  memcpy(arena_alloc(scratch, code.size + 1), code.data, code.size));
        arena_free(scratch);
        loaded->symbols = codes.items[i].symbols;
        if (!status) return true;
    }
    loaded->module = NULL;
    gpu_check(status, "loading", part->program.sources->inputs.name, error);
    if (error->code != ERR_KERNEL_FAILED && part->program.file)
        error_hint(error, "build it again with \"%d.%d\" in `arch`", device->capability / 10,
                   device->capability % 10);
    return error->code != ERR_KERNEL_FAILED &&
           error_cause(error, "it was built for %s, and the GPU is sm_%d",
                       strs_join(error->arena, part->program.archs, ", "), device->capability);
}

static bool find_in_code(LoadedSymbol *symbol, const Device *device, void **handle, Error *error) {
    Part *part = symbol->part;
    const ProgramEntry *entry = symbol->entry;
    LoadedCode **all = &part->loaded[device->number];
    if (!*all) *all = NEW_ARRAY(part->arena, LoadedCode, part->program.sources->files.count);
    LoadedCode *loaded = *all + entry->source;
    if (!loaded->module && !load_code(part, entry->source, device, loaded, error)) return false;
    size_t size;
    const char *name = loaded->symbols.items[program_place_in_source(&part->program, entry)];
    int status = entry->offer->kind == OFFERS_KERNEL
                     ? cuda.find_function(handle, loaded->module, name)
                     : cuda.find_variable(handle, &size, loaded->module, name);
    return gpu_check(status, "loading", entry->name, error);
}

static bool find_on_gpu(LoadedSymbol *symbol, const Device *device, void **handle, Error *error) {
    // The CUDA runtime's codes are the driver's, but for its own way to say that the driver is too old.
    enum { RUNTIME_NEEDS_NEWER_DRIVER = 35 };
    if (!symbol->exported) return find_in_code(symbol, device, handle, error);
    int status = ((int (*)(void **))symbol->exported)(handle);
    if (status != RUNTIME_NEEDS_NEWER_DRIVER) return gpu_check(status, "loading", symbol->entry->name, error);
    return fail(error, ERR_DRIVER_TOO_OLD,
                "the NVIDIA driver is too old for %s, which was built with CUDA %s", symbol->entry->name,
                symbol->part->program.cuda);
}

static Placement *place_locked(LoadedSymbol *symbol, const Device *device, Error *error) {
    Placement *placement = &symbol->on[device ? device->number : 0];
    if (placement->handle) return placement;
    void *handle = NULL;
    if (!device) {
        ((int (*)(void **))symbol->exported)(&handle);
        placement->handle = handle;
        return placement;
    }
    // Loading is no work for a stream, so it may happen while one is captured.
    int mode = RELAXED_CAPTURE, allowed = 0;
    cuda.exchange_capture_mode(&mode);
    bool found = find_on_gpu(symbol, device, &handle, error);
    if (found && symbol->entry->offer->kind == OFFERS_KERNEL) {
        found = gpu_check(cuda.function_attribute(&placement->most_threads, MOST_THREADS, handle), "loading",
                          symbol->entry->name, error);
        cuda.function_attribute(&placement->static_shared_bytes, STATIC_SHARED_BYTES, handle);
        cuda.function_attribute(&allowed, MOST_DYNAMIC_SHARED_BYTES, handle);
        placement->shared_bytes_allowed = allowed;
    }
    cuda.exchange_capture_mode(&mode);
    if (found) placement->handle = handle;
    return found ? placement : NULL;
}

Placement *symbol_place(LoadedSymbol *symbol, const Device *device, Error *error) {
    Placement *placement = &symbol->on[device ? device->number : 0];
    if (placement->handle) return placement;
    lock_take(&symbol->part->module->lock);
    placement = place_locked(symbol, device, error);
    lock_release(&symbol->part->module->lock);
    return placement;
}

bool symbol_allow_shared_bytes(LoadedSymbol *kernel, const Device *device, Error *error) {
    Placement *placement = &kernel->on[device->number];
    int most = device->most_shared_bytes - placement->static_shared_bytes;
    int status = cuda.set_function_attribute(placement->handle, MOST_DYNAMIC_SHARED_BYTES, most);
    if (!status) placement->shared_bytes_allowed = most;
    return gpu_check(status, "reserving shared memory for", kernel->entry->name, error);
}

// Variables

// Kernels in any stream may use a variable, and a copy from host memory may still be under way when it
// returns.
static bool copy_values(const Device *device, void *to, const void *from, size_t size, const char *name,
                        Error *error) {
    if (!device) {
        memmove(to, from, size);
        return true;
    }
    int status = cuda.wait_for_context();
    if (!status) status = cuda.copy(to, from, size);
    return gpu_check(status ? status : cuda.wait_for_context(), "copying", name, error);
}

static LoadedSymbol *same_variable(Part *part, const LoadedSymbol *variable) {
    EACH(i, part->program.entries) {
        const ProgramEntry *entry = &part->program.entries.items[i];
        if (entry->source == variable->entry->source && str_equal(entry->name, variable->entry->name) &&
            is_shared_variable(entry))
            return &part->symbols[i];
    }
    return NULL;
}

static bool catch_up(Part *part, const Device *device, Error *error) {
    Module *module = part->module;
    int number = device ? device->number : 0;
    if (part->variables_seen[number] == module->variables_written[number]) return true;
    EACH(i, part->program.entries) {
        LoadedSymbol *to = &part->symbols[i], *from = same_variable(module->last_writer[number], to);
        if (!from || !is_shared_variable(to->entry)) continue;
        Placement *source = place_locked(from, device, error),
                  *target = source ? place_locked(to, device, error) : NULL;
        if (!target || !copy_values(device, target->handle, source->handle, to->entry->type->size,
                                    to->entry->name, error))
            return false;
    }
    part->variables_seen[number] = module->variables_written[number];
    return true;
}

static void note_write(Part *part, int number) {
    part->module->last_writer[number] = part;
    part->variables_seen[number] = ++part->module->variables_written[number];
}

bool part_take_variables(Part *part, const Device *device, void *stream, bool will_write, Error *error) {
    Module *module = part->module;
    if (!module->has_variables) return true;
    int number = device ? device->number : 0;
    lock_take(&module->lock);
    bool taken = true;
    if (part->variables_seen[number] != module->variables_written[number] && device &&
        stream_is_capturing(stream)) {
        fail(error, ERR_UNSUPPORTED,
             "the variables of %s cannot be passed to a template instance during graph capture",
             part->program.sources->inputs.name);
        taken = error_hint(error, "launch the kernel once just before the capture");
    }
    taken = taken && catch_up(part, device, error);
    if (taken && will_write) note_write(part, number);
    lock_release(&module->lock);
    return taken;
}

// A graph's kernels run without a launch from here, so parts in use get new values at once.
static bool write_locked(LoadedSymbol *variable, const Device *device, const void *values, size_t size,
                         Error *error) {
    int number = device ? device->number : 0;
    if (!copy_values(device, variable->on[number].handle, values, size, variable->entry->name, error))
        return false;
    note_write(variable->part, number);
    for (Part *part = variable->part->module->first; part; part = part->next) {
        bool in_use = false;
        EACH(i, part->program.entries) in_use |= part->symbols[i].on[number].handle != NULL;
        if (in_use && !catch_up(part, device, error)) return false;
    }
    return true;
}

static bool access_variable(LoadedSymbol *variable, void *read, const void *written, Error *error) {
    size_t size = variable->entry->type->size;
    Part *part = variable->part;
    const Device *device = NULL;
    void *previous = NULL;
    if (!part->program.sources->on_cpu && !(device = gpu_enter(NO_GPU, &previous, error))) return false;
    lock_take(&part->module->lock);
    Placement *placement = catch_up(part, device, error) ? place_locked(variable, device, error) : NULL;
    bool done =
        placement && (read ? copy_values(device, read, placement->handle, size, variable->entry->name, error)
                           : write_locked(variable, device, written, size, error));
    lock_release(&part->module->lock);
    if (device) gpu_leave(device, previous);
    return done;
}

bool variable_read(LoadedSymbol *variable, void *values, Error *error) {
    return access_variable(variable, values, NULL, error);
}

bool variable_write(LoadedSymbol *variable, const void *values, Error *error) {
    if (variable->entry->offer->read_only)
        return fail(error, ERR_BAD_ARGUMENT, "%s is const", variable->entry->name);
    return access_variable(variable, NULL, values, error);
}
