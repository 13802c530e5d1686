#include "binary/compare/fingerprint_function.h"

#include "binary/bytes.h"
#include "binary/compare/listing.h"

typedef struct {
    Layout layout; // with a scratch arena
    const ElfSymbol *function;
    Listing listing;
    Meaning whole; // all but the shape
    Hasher shape, landings;
    CodeOutline *outline;
} Reading;

static void add_to_sum(uint64_t *sum, Digest digest) {
    *sum += bytes_number((Bytes){(const char *)digest.bytes, DIGEST_SIZE}, 0, sizeof *sum);
}

static void add_operand(Reading *self, Bytes value) {
    hash_raw(&self->whole.hasher, value.data, value.size);
    self->outline->operands += (uint64_t)quick_hash(value.data, value.size) * 0x9e3779b97f4a7c15u >> 7;
}

// A switch's table holds the distances from itself to the cases.
static void add_cases(Reading *self, size_t index, uint64_t table) {
    Bytes distances = layout_jump_table(&self->layout, table);
    size_t count = distances.size ? listing_case_count(&self->listing, index) : 0;
    for (size_t i = 0; i < count; i++) {
        uint64_t target = table + (uint64_t)(int32_t)bytes_number(distances, 4 * i, 4);
        uint64_t entry[] = {i, listing_place(&self->listing, target - self->function->value)};
        add_operand(self, (Bytes){(const char *)entry, sizeof entry});
    }
}

// Of what a program does not define, only an extern template has a body that the compiler saw. Its name has
// template arguments, or the abbreviation of a standard one.
static bool may_be_inlined(const ElfSymbol *function) {
    return !function->undefined || (str_starts(function->name, "_Z") && strpbrk(function->name, "IS"));
}

static void add_target(Reading *self, Meaning *target, X86Kind kind) {
    Arena *arena = self->whole.arena;
    CodeOutline *outline = self->outline;
    Digest digest = hash_end(&target->hasher);
    hash_digest(&self->whole.hasher, "target", digest);
    EACH(i, target->literals) PUSH(arena, &self->whole.literals, target->literals.items[i]);
    const ElfSymbol *symbol = target->symbol;
    if (symbol && (symbol->type == SYMBOL_FUNCTION || kind == X86_CALL || kind == X86_JUMP)) {
        strs_add(arena, &outline->callees, str_copy(arena, target->name));
        add_to_sum(may_be_inlined(symbol) ? &outline->inlinable_callees : &outline->fixed_callees, digest);
        // The offsets of thread-local variables follow from what else the program has.
        outline->has_loose_operands |= str_equal(target->name, "__tls_get_addr");
    } else if (kind == X86_MEMORY || (!symbol && target->literals.count && *target->literals.items[0].text)) {
        // Any other address may be the end of an array, and so seem to be whatever lies behind that.
        add_to_sum(&outline->operands, digest);
    }
}

static void add_instruction(Reading *self, size_t index) {
    enum { NARROW_PREFIX = 0x66 };
    const Listed *listed = &self->listing.items[index];
    X86Instruction instruction = listed->instruction;
    const char *start = self->listing.code.data + listed->offset;
    size_t numbers_at = instruction.size - instruction.numbers_size;
    if (instruction.numbers_size) add_operand(self, (Bytes){start + numbers_at, instruction.numbers_size});
    // A jump has a short and a long form, and the distance decides.
    if (instruction.kind == X86_JUMP)
        hash_number(&self->shape, "jump", instruction.condition);
    else
        hash_raw(&self->shape, start, instruction.distance_size ? instruction.distance_at : numbers_at);
    if (instruction.kind == X86_PLAIN) return;

    uint64_t offset = listed_target(listed), address = self->function->value + offset;
    if (offset < self->listing.code.size) {
        hash_number(&self->shape, "within", listing_place(&self->listing, offset));
        return;
    }
    Meaning target = meaning_begin(self->whole.arena);
    layout_describe_target(&self->layout, &target, address, instruction.least_access);
    // The prefix pads the sequence that asks for one variable, and not for the module's whole block.
    if (instruction.kind == X86_ADDRESS && *start == NARROW_PREFIX)
        layout_describe_thread_local(&self->layout, &target, address);
    add_target(self, &target, instruction.kind);
    if (instruction.kind == X86_ADDRESS) add_cases(self, index, address);
}

// `site` is NULL where a throw terminates the program.
static void add_handlers(Reading *self, const CallSite *site) {
    if (site && !site->landing_pad) return;
    Hasher so_far = self->shape; // says which call it is
    hash_digest(&self->landings, "call", hash_end(&so_far));
    hash_number(&self->landings, "lands",
                site ? listing_place(&self->listing, site->landing_pad) : UINT64_MAX);
    for (size_t i = 0; site && i < site->caught.count; i++) {
        hash_number(&self->whole.hasher, "catches", i);
        if (site->caught.items[i])
            layout_describe_target(&self->layout, &self->whole, site->caught.items[i], sizeof(uint64_t));
        self->outline->has_loose_operands = true; // the numbers of the handlers
    }
}

Part *fingerprint_function(Fingerprint *fingerprint, const Layout *layout, ExceptionTables tables,
                           const ElfSymbol *function) {
    Arena *scratch = arena_new();
    Reading self = {.layout = *layout,
                    .function = function,
                    .listing = listing_read(scratch, elf_symbol_content(function)),
                    .whole = meaning_begin(layout->arena),
                    .shape = hash_begin(),
                    .landings = hash_begin(),
                    .outline = NEW(layout->arena, CodeOutline)};
    self.layout.arena = scratch;
    self.outline->has_loose_operands = strchr(function->name, '.');
    CallSites sites;
    bool has_table = exception_call_sites(scratch, layout->elf, tables, function->value, &sites);
    for (size_t i = 0, site = 0; i < self.listing.count; i++) {
        const Listed *listed = &self.listing.items[i];
        if (listed->is_detour) continue;
        add_instruction(&self, i);
        if (!has_table || !listed->instruction.calls) continue;
        uint64_t last_byte = listed->offset + listed->instruction.size - 1;
        while (site < sites.count && sites.items[site].start + sites.items[site].size <= last_byte) site++;
        add_handlers(&self,
                     site < sites.count && sites.items[site].start <= last_byte ? &sites.items[site] : NULL);
    }
    arena_free(scratch);
    Hasher instructions = self.shape, without_handlers = self.whole.hasher;
    hash_digest(&without_handlers, "shape", hash_end(&instructions));
    self.outline->without_handlers = hash_end(&without_handlers);
    self.outline->is_global = function->binding == SYMBOL_GLOBAL;
    hash_digest(&self.shape, "landings", hash_end(&self.landings));
    self.outline->shape = hash_end(&self.shape);
    hash_digest(&self.whole.hasher, "shape", self.outline->shape);
    Part *part = fingerprint_add(fingerprint, PART_FUNCTION, function->name, NULL, &self.whole);
    part->code = self.outline;
    part->address = function->value;
    return part;
}
