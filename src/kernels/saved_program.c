#include "kernels/saved_program.h"

#include "base/pack.h"
#include "base/path.h"
#include "binary/bytes.h"
#include "binary/fatbin.h"
#include "binary/kernel_file.h"
#include "os/files.h"

enum { CONSTANT_MEMORY = 1, MANAGED = 2, READ_ONLY = 4 };

// Writing

static void save_offer(Buf *out, const Offer *offer) {
    pack_number(out, offer->kind);
    pack_strs(out, offer->namespaces);
    pack_str(out, offer->name);
    pack_str(out, offer->template_head);
    pack_number(out, (offer->constant_memory ? CONSTANT_MEMORY : 0U) | (offer->managed ? MANAGED : 0U) |
                         (offer->read_only ? READ_ONLY : 0U));
    pack_number(out, offer->parameters.count);
    EACH(i, offer->parameters) {
        pack_str(out, offer->parameters.items[i].name);
        pack_str(out, offer->parameters.items[i].text);
    }
}

static void save_entry(Buf *out, const Program *program, const ProgramEntry *entry) {
    pack_number(out, entry->source);
    pack_number(out, (uint64_t)(entry->offer -
                                program->sources->files.items[entry->source].declarations.offers.items));
    pack_str(out, entry->name);
    pack_str(out, entry->arguments);
    pack_bytes(out, entry->type ? entry->description : bytes_of(""));
    pack_strs(out, entry->member_names);
}

// Each source's images are one container of the fatbin.
static void save_codes(Buf *out, Buf *fatbin, DeviceCodes codes) {
    FatbinImages images = {0};
    pack_number(out, codes.count);
    EACH(i, codes) {
        const DeviceCode *code = &codes.items[i];
        PUSH(out->arena, &images,
             (FatbinImage){.kind = code->arch.cubin ? FATBIN_CUBIN : FATBIN_PTX,
                           .arch = code->arch.number,
                           .suffix = code->arch.suffix,
                           .stored = code->content});
        pack_strs(out, code->symbols);
    }
    fatbin_write(fatbin, images);
}

Bytes program_save(Arena *arena, const Program *program, const char *library_name) {
    const KernelSources *sources = program->sources;
    Buf out = {.arena = arena}, fatbin = {.arena = arena};
    pack_str(&out, sources->inputs.name);
    pack_str(&out, library_name);
    pack_number(&out, sources->on_cpu);
    pack_number(&out, sources->inputs.needs.uses_torch);
    pack_number(&out, program->builder);
    pack_str(&out, program->cuda);
    pack_strs(&out, program->archs);
    pack_strs(&out, program->grid_syncing);
    pack_number(&out, sources->files.count);
    EACH(i, sources->files) {
        Offers offers = sources->files.items[i].declarations.offers;
        pack_number(&out, offers.count);
        EACH(j, offers) save_offer(&out, &offers.items[j]);
        save_codes(&out, &fatbin, program->library ? (DeviceCodes){0} : program->codes[i]);
    }
    pack_number(&out, program->entries.count);
    EACH(i, program->entries) save_entry(&out, program, &program->entries.items[i]);
    return kernel_file_write(arena, (KernelFile){buf_bytes(&fatbin), buf_bytes(&out)});
}

// Reading

static const char *unpack_name(Unpacker *in) {
    const char *text = unpack_str(in);
    in->failed |= !text;
    return text ? text : "";
}

// Each item takes some bytes, which bounds what a damaged count can ask for.
static size_t unpack_count(Unpacker *in) {
    uint64_t count = unpack_number(in);
    in->failed |= count > in->rest.size;
    return in->failed ? 0 : (size_t)count;
}

static Offer restore_offer(Arena *arena, Unpacker *in) {
    uint64_t kind = unpack_number(in);
    in->failed |= kind > OFFERS_HANDLER;
    Offer offer = {.kind = in->failed ? OFFERS_KERNEL : (OfferKind)kind};
    offer.namespaces = unpack_strs(arena, in);
    offer.name = unpack_name(in);
    offer.template_head = unpack_str(in);
    uint64_t traits = unpack_number(in);
    offer.constant_memory = traits & CONSTANT_MEMORY;
    offer.managed = traits & MANAGED;
    offer.read_only = traits & READ_ONLY;
    for (size_t left = unpack_count(in); left; left--) {
        const char *name = unpack_str(in);
        PUSH(arena, &offer.parameters, (ParameterText){name, unpack_name(in)});
    }
    return offer;
}

static void restore_entry(Arena *arena, Unpacker *in, Program *program) {
    ProgramEntry entry = {.number = program->entries.count, .source = (size_t)unpack_number(in)};
    uint64_t place = unpack_number(in);
    entry.name = unpack_name(in);
    entry.arguments = unpack_str(in);
    entry.description = unpack_bytes(in);
    entry.member_names = unpack_strs(arena, in);
    in->failed |= entry.source >= program->sources->files.count;
    Offers offers =
        in->failed ? (Offers){0} : program->sources->files.items[entry.source].declarations.offers;
    in->failed |= place >= offers.count;
    if (in->failed) return;
    entry.offer = &offers.items[place];
    if (entry.description.size) entry.type = type_read(arena, entry.description, entry.member_names);
    in->failed |= entry.description.size && !entry.type;
    PUSH(arena, &program->entries, entry);
}

static DeviceCodes restore_codes(Arena *arena, Unpacker *in, Bytes *fatbin) {
    FatbinImages images = {0};
    DeviceCodes codes = {0};
    in->failed |= !fatbin_read_next(arena, fatbin, 0, "", &images, &(Error){.arena = arena});
    in->failed |= unpack_number(in) != images.count;
    EACH(i, images) {
        const FatbinImage *image = &images.items[i];
        Arch arch = {image->arch, image->suffix, image->kind == FATBIN_CUBIN, image->kind == FATBIN_PTX};
        PUSH(arena, &codes,
             (DeviceCode){.arch = arch, .content = image->stored, .symbols = unpack_strs(arena, in)});
    }
    return codes;
}

static bool names_each_symbol(const Program *program) {
    EACH(i, program->entries) {
        const ProgramEntry *entry = &program->entries.items[i];
        DeviceCodes codes = program->codes[entry->source];
        EACH(j, codes) {
            if (program_place_in_source(program, entry) >= codes.items[j].symbols.count) return false;
        }
        if (!codes.count && !program->library) return false;
    }
    return true;
}

bool program_unpack(Arena *arena, Bytes file, const char *path, Program *program, Error *error) {
    KernelFile parts;
    if (!kernel_file_read(file, path, &parts, error)) return false;
    KernelSources *sources = NEW(arena, KernelSources);
    *program = (Program){.sources = sources, .identity = digest_of(file)};
    Unpacker in = {.rest = parts.description};
    sources->inputs.name = unpack_name(&in);
    const char *library = unpack_str(&in);
    if (library) program->library = path_join(arena, path_parent(arena, path), path_name(library));
    sources->on_cpu = unpack_number(&in);
    sources->inputs.needs.uses_torch = unpack_number(&in);
    uint64_t builder = unpack_number(&in);
    in.failed |= builder > BUILT_BY_HOST_COMPILER;
    if (!in.failed) program->builder = (Builder)builder;
    program->cuda = unpack_str(&in);
    program->archs = unpack_strs(arena, &in);
    program->grid_syncing = unpack_strs(arena, &in);
    size_t count = unpack_count(&in);
    program->codes = NEW_ARRAY(arena, DeviceCodes, count);
    for (size_t i = 0; i < count && !in.failed; i++) {
        KernelSource source = {0};
        for (size_t left = unpack_count(&in); left && !in.failed; left--)
            PUSH(arena, &source.declarations.offers, restore_offer(arena, &in));
        PUSH(arena, &sources->files, source);
        program->codes[i] = restore_codes(arena, &in, &parts.device_code);
    }
    for (size_t left = unpack_count(&in); left && !in.failed; left--) restore_entry(arena, &in, program);
    return (!in.failed && names_each_symbol(program)) ||
           binary_damaged(error, path, "its parts do not agree");
}

bool program_restore(Arena *arena, const char *path, Program *program, Error *error) {
    Bytes file;
    if (!os_read_file(arena, path, &file))
        return fail(error, ERR_SOURCE_NOT_FOUND, "cannot read %s: %s", path, os_last_error(arena));
    if (!program_unpack(arena, file, path, program, error)) return false;
    program->file = path;
    return true;
}
