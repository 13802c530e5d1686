#include "exec/step_key.h"

#include "base/pack.h"
#include "base/path.h"
#include "flags/options.h"
#include "os/files.h"
#include "source/code_digest.h"

const char *alias_root(Arena *arena, const Site *site, const char *text) {
    if (!site->root) return text;
    Buf aliased = {.arena = arena};
    size_t size = strlen(site->root);
    for (const char *at = text, *found; (found = strstr(at, site->root)); at = found + size) {
        bool starts = found == text || strchr(" \n\"'=,(", found[-1]) || (found == text + 2 && *text == '-');
        bool ends = !found[size] || strchr("/\"", found[size]);
        const char *path = str_slice(arena, found, size + strcspn(found + size, " \n"));
        if (!starts || !ends || site_is_installed(site, path)) continue;
        buf_add(&aliased, text, (size_t)(found - text));
        buf_add_str(&aliased, ROOT_ALIAS);
        text = found + size;
    }
    buf_add_str(&aliased, text);
    return buf_str(&aliased);
}

const char *restore_root(Arena *arena, const Site *site, const char *text) {
    return site->root ? str_replace(arena, text, ROOT_ALIAS, site->root) : text;
}

// Only where the compiler takes it for a file or folder: in a macro's value, a path ends up in the program.
static const char *with_path_aliased(Arena *arena, const Site *site, const char *word) {
    if (!strstr(word, site->root)) return word;
    Flag flag = flags_parse(arena, (Strs){&word, 1, 1}, DIALECT_GCC).items[0];
    bool is_path = flag.option == OPTION_OPERAND || flag.option == OPTION_PREFIX_MAP ||
                   (flag.traits & TRAIT_INCLUDE_DIR);
    const char *rest = is_path ? str_after(flag.value, site->root) : NULL;
    if (!rest || (*rest && *rest != '/') || site_is_installed(site, flag.value)) return word;
    return str_format(arena, "%.*s" ROOT_ALIAS "%s", (int)(flag.value - word), word, rest);
}

bool step_key_has_root(Arena *arena, const Step *step) {
    const char *root = step->site->root;
    EACH(i, step->argv) {
        const char *word = with_path_aliased(arena, step->site, step->argv.items[i]),
                   *found = strstr(word, root);
        if (found && !site_is_installed(step->site, found) && !path_below(found, step->folder)) return true;
    }
    EACH(i, step->effects->indirect) {
        const char *found = strstr(step->effects->indirect.items[i], root);
        if (found && !site_is_installed(step->site, found)) return true;
    }
    return false;
}

static Digest command_digest(Arena *arena, const Step *step) {
    const FlagEffects *effects = step->effects;
    Hasher hasher = hash_begin();
    Strs words = {0};
    strs_extend(arena, &words, step->argv);
    if (step->in_cwd && effects && (effects->uses_cwd || effects->debug_info))
        strs_add(arena, &words, step->site->cwd);
    if (step->source) strs_add(arena, &words, path_absolute(arena, step->site->cwd, step->source));
    EACH(i, words) {
        const char *word = str_replace(arena, words.items[i], step->folder, "\1");
        hash_str(&hasher, "", step->relocatable ? with_path_aliased(arena, step->site, word) : word);
    }
    hash_digest(&hasher, "settings", step->settings);
    if (step->portable) hash_digest(&hasher, "portable", portable_paths_digest(step->portable));
    EACH(i, step->outputs) hash_str(&hasher, "output", step->outputs.items[i].name);
    return hash_end(&hasher);
}

static Digest file_digest(Arena *arena, const char *path, bool code_only) {
    Bytes content = {"", 0};
    os_read_file(arena, path, &content);
    return code_only ? code_digest(content) : digest_of(content);
}

Digest source_digest(Arena *arena, const Step *step) {
    return file_digest(arena, path_absolute(arena, step->site->cwd, step->source), step->relocatable);
}

StepKey step_key(Arena *arena, const Step *step) {
    StepKey key = {0};
    PUSH(arena, &key.parts, (KeyPart){"the compiler", step->tools});
    PUSH(arena, &key.parts, (KeyPart){"the environment", environment_digest(step->env)});
    PUSH(arena, &key.parts, (KeyPart){"its command", command_digest(arena, step)});
    if (step->effects && step->effects->native_cpu)
        PUSH(arena, &key.parts, (KeyPart){"the processor", processor_digest(arena)});
    if (step->source) PUSH(arena, &key.parts, (KeyPart){path_name(step->source), source_digest(arena, step)});
    // A step with a manifest has these files in it.
    if (step->effects && step->traits->reads == READS_INPUTS) {
        EACH(i, step->effects->named_files) {
            const char *path = step->effects->named_files.items[i];
            PUSH(arena, &key.parts, (KeyPart){path_name(path), file_digest(arena, path, false)});
        }
    }
    EACH(i, step->inputs) {
        const Port *input = &step->inputs.items[i];
        PUSH(arena, &key.parts,
             (KeyPart){str_format(arena, "its input %s", input->name), input->artifact->digest});
    }
    Hasher hasher = cache_key("step");
    EACH(i, key.parts) hash_digest(&hasher, key.parts.items[i].name, key.parts.items[i].digest);
    key.whole = hash_end(&hasher);
    return key;
}

const char *step_key_explain(Arena *arena, const Cache *cache, const Step *step, const StepKey *key) {
    Hasher hasher = cache_key("last key");
    hash_str(&hasher, "owner", step->owner);
    hash_str(&hasher, step->tool, step->subject);
    Digest identity = hash_end(&hasher);
    Unpacker last = {0};
    bool ran_before = cache_get_record(arena, cache, identity, &last.rest);

    Buf now = {.arena = arena};
    Strs changed = {0};
    EACH(i, key->parts) {
        const KeyPart *part = &key->parts.items[i];
        pack_digest(&now, part->digest);
        if (!digest_equal(unpack_digest(&last), part->digest)) strs_add(arena, &changed, part->name);
    }
    cache_put_record(arena, cache, identity, buf_bytes(&now));
    if (!ran_before || !changed.count) return "it is not in the cache";
    return str_format(arena, "%s changed", strs_join(arena, changed, " and "));
}
