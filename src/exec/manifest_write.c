#include "exec/manifest_write.h"

#include "base/path.h"
#include "exec/manifest_entry.h"
#include "os/files.h"
#include "os/system.h"
#include "source/code_digest.h"
#include "source/lookups.h"

#include <stdlib.h>

enum { LARGEST_HASHED_FILE = 64 * 1024 * 1024 };

static Digest location_digest(const PortablePaths *portable) {
    Hasher hasher = hash_begin();
    hash_str(&hasher, "root", portable->root);
    hash_digest(&hasher, "portable", portable_paths_digest(portable));
    return hash_end(&hasher);
}

typedef struct {
    Arena *arena;
    const Site *site;
    const PortablePaths *portable; // for a portable manifest
    Buf entries;
    Map recorded, is_base, real_bases, outside;
    bool has_computed_include, shows_root, relocatable;
    Strs beside;     // such names, from the folder of the file that has them
    Strs open_bases; // where a name with ".." may be looked for, whichever file has it
    Strs bases, looked_for, outside_names;
    Names names;
    ManifestQuality quality;
    const char *detail;
} Writer;

static void doubt(Writer *writer, ManifestQuality quality, const char *path) {
    if (quality <= writer->quality) return;
    writer->quality = quality;
    writer->detail = path;
}

static void check_age(Writer *writer, const char *path, FileInfo info) {
    const Site *site = writer->site;
    if (!may_postdate(info, site->started) || (site->own_files && path_below(path, site->own_files))) return;
    // A time in the future comes from a file server's clock, and says nothing.
    bool during =
        info.kind == FILE_REGULAR && info.changed > writer->site->started && info.changed <= os_wall_time();
    doubt(writer, during ? MANIFEST_OVERTAKEN : MANIFEST_UNSURE, path);
}

static const char *recorded_path(const Writer *writer, const char *path) {
    const PortablePaths *portable = writer->portable;
    if (site_is_installed(writer->site, path))
        return portable ? portable_paths_hide(writer->arena, portable, path) : path;
    const char *root = portable ? portable->root : writer->site->root,
               *below = root ? path_below(path, root) : NULL;
    return !below ? path : portable ? str_format(writer->arena, "./%s", below) : below;
}

static void record(Writer *writer, EntryKind kind, const char *path, const char *prefix, uint64_t stamp,
                   Digest digest) {
    manifest_pack_entry(&writer->entries, kind, recorded_path(writer, path), prefix,
                        writer->portable ? UNTRUSTED_STAMP : stamp, digest);
}

static void record_portably(Writer *writer, EntryKind kind, const char *path) {
    if (!map_add(writer->arena, &writer->recorded, path)) return;
    record(writer, kind, path, NULL, 0, memo_digest(writer->site->memo, path));
    check_age(writer, path, os_file_info(path));
}

static void record_stamp(Writer *writer, const char *path) {
    if (!map_add(writer->arena, &writer->recorded, path)) return;
    FileInfo info = os_file_info(path);
    check_age(writer, path, info);
    record(writer, BY_STAMP, path, NULL, stamp_of(info), (Digest){0});
}

static Bytes record_file(Writer *writer, const char *path, EntryKind kind) {
    Bytes content = {"", 0};
    if (!map_add(writer->arena, &writer->recorded, path)) return content;
    if (!os_read_file(writer->arena, path, &content)) doubt(writer, MANIFEST_UNSURE, path);
    FileInfo info = os_file_info(path); // after reading, so that an edit between the two shows
    check_age(writer, path, info);
    // A copy of this file elsewhere would still mean the files here.
    writer->shows_root |= writer->relocatable && bytes_find(content, writer->site->root);
    record(writer, kind, path, NULL, stamp_of(info),
           kind == BY_CODE ? code_digest(content) : digest_of(content));
    return content;
}

// The linker does not list those.
static bool includes_linker_script(Bytes content) {
    return strlen(content.data) == content.size && bytes_find(content, "INCLUDE ");
}

static void record_other_file(Writer *writer, const char *path) {
    FileInfo info = os_file_info(path);
    if (writer->portable)
        record_portably(writer, OTHER_FILE, path);
    else if (info.kind != FILE_REGULAR || info.size > LARGEST_HASHED_FILE ||
             site_is_installed(writer->site, path))
        record_stamp(writer, path);
    else if (includes_linker_script(record_file(writer, path, BY_CONTENT)))
        doubt(writer, MANIFEST_UNSURE, path);
}

static void add_base(Writer *writer, const char *folder) {
    if (!map_add(writer->arena, &writer->is_base, path_folded(writer->arena, folder))) return;
    // gcc lists a system header under its real path when that is shorter.
    const char *real = os_real_path(writer->arena, folder);
    if (real) map_add(writer->arena, &writer->is_base, path_folded(writer->arena, real));
    // Headers that include "../x.h" reach one folder by hundreds of paths.
    bool is_new = !real || map_add(writer->arena, &writer->real_bases, real);
    if (is_new || !strstr(folder, "/.")) strs_add(writer->arena, &writer->bases, folder);
}

// gcc looks for a precompiled header before each header, and lists neither it nor what it was made from.
static void add_precompiled_names(Writer *writer, size_t first) {
    for (size_t end = writer->looked_for.count; first < end; first++)
        for (const char *const *suffix = PRECOMPILED_SUFFIXES; *suffix; suffix++)
            strs_add_format(writer->arena, &writer->looked_for, "%s%s", writer->looked_for.items[first],
                            *suffix);
}

// It may be a folder of several.
static void record_precompiled(Writer *writer, const char *path) {
    record_other_file(writer, path);
    Strs variants = os_list_folder(writer->arena, path);
    EACH(i, variants) record_other_file(writer, path_join(writer->arena, path, variants.items[i]));
}

static void record_user_source(Writer *writer, const char *path, bool code_only) {
    Bytes text = record_file(writer, path, code_only ? BY_CODE : BY_CONTENT);
    const char *folder = path_parent(writer->arena, path);
    add_base(writer, folder);
    size_t first = writer->looked_for.count;
    bool all_included = add_included_names(writer->arena, text, &writer->looked_for);
    writer->has_computed_include |= !all_included;
    if (!all_included) strs_add(writer->arena, &writer->open_bases, folder);
    add_precompiled_names(writer, first);
    if (names_build_time(text)) doubt(writer, MANIFEST_DATED, path);
    if (!add_probed_names(writer->arena, text, &writer->looked_for) || reads_unlisted_files(text))
        doubt(writer, MANIFEST_UNSURE, path);
    for (size_t i = first; i < writer->looked_for.count; i++)
        if (strstr(writer->looked_for.items[i], "../"))
            strs_add(writer->arena, &writer->beside,
                     path_absolute(writer->arena, folder, writer->looked_for.items[i]));
}

static void record_installed_header(Writer *writer, const char *path) {
    if (writer->portable) {
        record_portably(writer, INSTALLED_HEADER, path);
        return;
    }
    record_stamp(writer, path);
    record_stamp(writer, path_parent(writer->arena, path)); // where its own includes are looked for first
}

static void record_installed_source(Writer *writer, const char *path, bool reads_text) {
    record_installed_header(writer, path);
    if (!reads_text) return;
    Arena *scratch = arena_new();
    Bytes text = {"", 0};
    os_read_file(scratch, path, &text);
    add_probed_names(writer->arena, text, &writer->looked_for);
    if (reads_unlisted_files(text)) doubt(writer, MANIFEST_UNSURE, path);
    arena_free(scratch);
}

// A file may have been asked for by its path from any search folder above it.
static void add_spellings(Writer *writer, const char *path) {
    path = path_folded(writer->arena, path);
    char *folder = (char *)str_copy(writer->arena, path);
    // Each name with ".." costs a look in every folder, and the user's own are known from their text.
    bool text_tells = !writer->has_computed_include && !site_is_installed(writer->site, path);
    for (char *slash; (slash = strrchr(folder, '/')) && slash != folder;) {
        *slash = '\0';
        const char *name = path + (slash + 1 - folder);
        if (map_get(&writer->is_base, folder) && !(text_tells && strstr(name, "../")))
            strs_add(writer->arena, &writer->looked_for, name);
    }
}

static void index_names(Writer *writer) {
    Arena *arena = writer->arena;
    VEC(uint32_t) hashes = {0};
    EACH(i, writer->looked_for) {
        const char *name = path_folded(arena, writer->looked_for.items[i]);
        if (path_is_absolute(name) || strstr(name, "../")) {
            if (map_add(arena, &writer->outside, name)) strs_add(arena, &writer->outside_names, name);
            continue;
        }
        name = path_absolute(arena, "/", name) + 1;
        for (size_t size = 1, whole = strlen(name); size <= whole; size++)
            if (size == whole || name[size] == '/') PUSH(arena, &hashes, quick_hash(name, size));
    }
    size_t unique = 0;
    if (hashes.count) qsort(hashes.items, hashes.count, sizeof(uint32_t), compare_name_hashes);
    EACH(i, hashes) {
        if (!unique || hashes.items[i] != hashes.items[unique - 1]) hashes.items[unique++] = hashes.items[i];
    }
    writer->names = (Names){(const char *)hashes.items, unique};
}

// Whether the folder is recent.
static bool record_listing(Writer *writer, const char *folder, const char *prefix, Strs entries) {
    FileInfo info = os_file_info(folder);
    bool recent = may_postdate(info, writer->site->started);
    if (!site_is_installed(writer->site, folder) || recent || writer->portable)
        record(writer, BY_LISTING, folder, prefix, recent ? UNTRUSTED_STAMP : stamp_of(info),
               listing_digest(entries));
    else
        record_stamp(writer, folder);
    return recent;
}

// gcc lists a system header under its real path, so the file's own entry may not show that a link has turned.
// The stamp of an installed folder does.
// False if it leads nowhere.
static bool watch_link(Writer *writer, const char *path) {
    const Site *site = writer->site;
    if (site_is_installed(site, path)) return true;
    const char *target = link_target(writer->arena, site, path),
               *below = site->root ? path_below(path, site->root) : NULL;
    if (target && !str_equal(target, below ? below : path))
        record(writer, BY_TARGET, path, NULL, stamp_of(os_file_info(path)), digest_of(bytes_of(target)));
    return target;
}

static void watch_folder(Writer *writer, const char *folder, const char *prefix) {
    Arena *arena = writer->arena;
    Strs entries = memo_relevant_entries(arena, writer->site->memo, writer->names, folder, prefix);
    bool recent = record_listing(writer, folder, prefix, entries);
    EACH(i, entries) {
        const char *path = path_join(arena, folder, entries.items[i]);
        if (!map_get(&writer->recorded, path) && !watch_link(writer, path)) record_other_file(writer, path);
        if (!recent && str_ends(path, ".h")) continue; // spares thousands of stat calls
        FileInfo entry = os_file_info(path);
        if (str_in(path_suffix(path), PRECOMPILED_SUFFIXES))
            record_precompiled(writer, path);
        else if (entry.kind == FILE_FOLDER)
            watch_folder(writer, path, path_join(arena, prefix, entries.items[i]));
        else if (recent)
            check_age(writer, path, entry);
    }
}

// No listing shows these.
static void record_outside_names(Writer *writer) {
    Arena *arena = writer->arena;
    Map seen = {0};
    EACH(i, writer->beside) record_other_file(writer, writer->beside.items[i]);
    EACH(i, writer->outside_names) {
        if (path_is_absolute(writer->outside_names.items[i]))
            record_other_file(writer, writer->outside_names.items[i]);
    }
    EACH(i, writer->open_bases) {
        const char *base = writer->open_bases.items[i];
        if (site_is_installed(writer->site, base) || !map_add(arena, &seen, base)) continue;
        EACH(j, writer->outside_names)
            record_other_file(writer, path_absolute(arena, base, writer->outside_names.items[j]));
    }
}

// A file that lies in no place and no folder of the command was reached through a link, which may lead
// elsewhere for another user. And where comments matter, the root's place shows in the output.
static bool depends_on_location(const Writer *writer, const Observation *seen, Strs files) {
    if (!writer->portable->root) return false;
    EACH(i, files) {
        const char *path = recorded_path(writer, files.items[i]);
        if (path_is_absolute(path) &&
            (site_is_installed(writer->site, path) || !path_below_any(path, seen->search_dirs)))
            return true;
    }
    return !seen->code_only || writer->shows_root;
}

ManifestQuality manifest_write(Arena *arena, const Site *site, const Observation *seen, Buf *manifest,
                               const char **detail) {
    Writer writer = {.arena = arena,
                     .site = site,
                     .portable = seen->portable,
                     .entries = {.arena = arena},
                     .shows_root = seen->shows_root,
                     .relocatable = seen->code_only && site->root};
    bool searches_user_dirs = false;
    EACH(i, seen->search_dirs) {
        const char *folder = path_absolute(arena, site->cwd, seen->search_dirs.items[i]);
        add_base(&writer, folder);
        strs_add(arena, &writer.open_bases, folder);
        searches_user_dirs |= !site_is_installed(site, folder) && !path_below(folder, "/usr/local/include");
    }
    // nvcc searches its toolkit unasked. Here a stamp covers that; elsewhere it may hold other headers.
    for (size_t i = 0; seen->portable && seen->files.count && i < site->installed_dirs.count; i++)
        add_base(&writer, site->installed_dirs.items[i]);
    // What an installed header probes for matters only where the user could put it, or on another machine.
    bool reads_installed = searches_user_dirs || seen->portable || seen->scans_installed;
    strs_extend(arena, &writer.looked_for, seen->forced_includes);
    add_precompiled_names(&writer, 0);
    if (seen->forced_includes.count) {
        add_base(&writer, site->cwd);
        strs_add(arena, &writer.open_bases, site->cwd);
    }
    strs_extend(arena, &writer.looked_for, seen->names);
    Strs files = {0};
    if (seen->source)
        record_user_source(&writer, path_absolute(arena, site->cwd, seen->source), seen->code_only);
    EACH(i, seen->files) {
        const char *path = path_absolute(arena, site->cwd, seen->files.items[i]);
        strs_add(arena, &files, path);
        if (site_is_installed(site, path))
            record_installed_source(&writer, path, reads_installed);
        else
            record_user_source(&writer, path, seen->code_only);
    }
    EACH(i, seen->other_files) {
        const char *path = path_absolute(arena, site->cwd, seen->other_files.items[i]);
        strs_add(arena, &files, path);
        record_other_file(&writer, path);
    }
    EACH(i, files) add_spellings(&writer, files.items[i]);
    index_names(&writer);
    EACH(i, writer.bases) {
        const char *base = writer.bases.items[i];
        watch_link(&writer, base);
        watch_folder(&writer, base, "");
    }
    record_outside_names(&writer);
    if (seen->portable && depends_on_location(&writer, seen, files))
        manifest_pack_entry(manifest, SAME_PLACES, "", NULL, 0, location_digest(seen->portable));
    if (writer.shows_root) manifest_pack_entry(manifest, SAME_ROOT, "", NULL, 0, root_digest(site));
    manifest_pack_names(manifest, writer.names);
    buf_add(manifest, writer.entries.data, writer.entries.size);
    *detail = writer.detail;
    return writer.quality;
}

// Adopting

static bool adopt_entry(Writer *writer, const PortablePaths *portable, const ManifestEntry *entry) {
    if (entry->kind == SAME_PLACES) return digest_equal(entry->digest, location_digest(portable));
    if (entry->kind == SAME_ROOT) {
        manifest_pack_entry(&writer->entries, SAME_ROOT, "", NULL, 0, entry->digest);
        return digest_equal(entry->digest, root_digest(writer->site));
    }
    if (entry->kind == NAMES) {
        manifest_pack_names(&writer->entries, writer->names);
        return true;
    }
    DiskMemo *memo = writer->site->memo;
    const char *path = portable_paths_reveal(writer->arena, portable, entry->path);
    if (!path) return false;
    if (entry->kind == BY_LISTING) {
        Strs entries = memo_relevant_entries(writer->arena, memo, writer->names, path, entry->prefix);
        record_listing(writer, path, entry->prefix, entries);
        return digest_equal(entry->digest, listing_digest(entries));
    }
    if (entry->kind == BY_TARGET) {
        watch_link(writer, path);
        return entry_target_matches(writer->arena, writer->site, path, entry);
    }
    if (entry->kind == BY_CONTENT || entry->kind == BY_CODE) {
        if (!entry_content_matches(path, entry)) return false;
        record_file(writer, path, (EntryKind)entry->kind);
        return true;
    }
    if (!digest_equal(entry->digest, memo_digest(memo, path))) return false;
    if (entry->kind == INSTALLED_HEADER)
        record_installed_header(writer, path);
    else
        record_other_file(writer, path);
    return entry->kind == INSTALLED_HEADER || entry->kind == OTHER_FILE;
}

bool manifest_adopt(Arena *arena, const Site *site, const PortablePaths *portable, Bytes recorded,
                    Buf *manifest, ManifestQuality *quality) {
    Writer writer = {.arena = arena, .site = site, .entries = *manifest};
    ManifestEntry entry;
    for (Unpacker in = {.rest = recorded}; in.rest.size;)
        if (!manifest_unpack_entry(&in, &entry, &writer.names) || !adopt_entry(&writer, portable, &entry))
            return false;
    *manifest = writer.entries;
    *quality = writer.quality;
    return recorded.size;
}
