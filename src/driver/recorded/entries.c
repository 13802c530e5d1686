#include "driver/recorded/entries.h"

#include "base/env.h"
#include "base/path.h"
#include "cache/recording.h"

bool entry_save(Arena *arena, const Load *load, RecordedLoad entry, Error *error) {
    Strs env = load->machine->env;
    if (!env_get(env, RECORD_VARIABLE)) return true;
    if (entry.binary && !recording_put_binary(arena, env, entry.binary, &entry.binary_digest, error))
        return false;
    Buf out = {.arena = arena};
    pack_str(&out, entry.name);
    load_options_pack(&out, entry.options);
    load_options_pack(&out, entry.abis);
    user_files_pack(&out, &entry.files);
    pack_number(&out, entry.archs.count);
    EACH(i, entry.archs) {
        Arch arch = entry.archs.items[i];
        pack_number(&out, (uint64_t)arch.number);
        pack_number(&out, (uint64_t)arch.suffix);
        pack_number(&out, arch.cubin + 2U * arch.ptx);
    }
    pack_str(&out, entry.arch_list);
    pack_str(&out, release_text(arena, entry.cuda));
    pack_str(&out, entry.binary ? path_name(entry.binary) : NULL);
    pack_digest(&out, entry.binary_digest);
    pack_bytes(&out, entry.result);
    return recording_add_member(arena, env, load->key, buf_bytes(&out), error);
}

RecordedLoad *entry_unpack(Arena *arena, const Load *load, Bytes content) {
    RecordedLoad *entry = NEW(arena, RecordedLoad);
    Unpacker in = {.rest = content};
    entry->name = unpack_str(&in);
    if (!str_equal(entry->name, load->name)) return NULL;
    entry->options = load_options_unpack(arena, &in);
    entry->abis = load_options_unpack(arena, &in);
    entry->files = user_files_unpack(arena, &in);
    for (uint64_t left = unpack_number(&in); left && !in.failed; left--) {
        Arch arch = {.number = (int)unpack_number(&in)};
        arch.suffix = (char)unpack_number(&in);
        uint64_t forms = unpack_number(&in);
        arch.cubin = forms & 1;
        arch.ptx = forms & 2;
        PUSH(arena, &entry->archs, arch);
    }
    entry->arch_list = unpack_str(&in);
    entry->cuda = version_of(unpack_str(&in));
    entry->binary_name = unpack_str(&in);
    entry->binary_digest = unpack_digest(&in);
    entry->result = unpack_bytes(&in);
    return in.failed ? NULL : entry;
}
