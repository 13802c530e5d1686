// What the steps of one run have read from the disk, so that a thousand sources do not each list their folder
// or hash the same headers. An answer is reused only while the stamp behind it stands. Any thread may ask.
#pragma once

#include "os/files.h"

typedef struct DiskMemo DiskMemo;

DiskMemo *memo_new(void);
void memo_free(DiskMemo *memo);

// It changes with any edit; 0 for a missing file, and never UNTRUSTED_STAMP.
uint64_t stamp_of(FileInfo info);
enum { UNTRUSTED_STAMP = 1 };
// Whether the file may have been changed after `time`. Some file systems keep whole seconds, or even ones.
bool may_postdate(FileInfo info, int64_t time);

// The sorted hashes (quick_hash) of the names looked for, and of their leading folders.
typedef struct {
    const char *hashes; // unaligned uint32_t
    size_t count;
} Names;

int compare_name_hashes(const void *a, const void *b);
// The entries of a folder that a lookup could find, sorted. `prefix` is its path from the search folder.
Strs memo_relevant_entries(Arena *arena, DiskMemo *memo, Names names, const char *folder, const char *prefix);

// Of a file's content; for a shared library, of what a linker reads. All zero if it is no readable file.
Digest memo_digest(DiskMemo *memo, const char *path);
