// The file system. After a call fails, os_last_error() says why.
#pragma once

#include "base/hash.h"

typedef enum { FILE_MISSING, FILE_REGULAR, FILE_FOLDER, FILE_OTHER } FileKind;

typedef struct {
    FileKind kind;
    bool executable;
    uint64_t size, device, inode;
    int64_t modified, changed; // nanoseconds; programs cannot set `changed`
} FileInfo;

const char *os_last_error(Arena *arena);

FileInfo os_file_info(const char *path); // follows links
// The same for many files, faster where one follows another of its folder. All zero is ready for use.
typedef struct {
    const char *last; // the path before, which must still be there to read
    size_t folder_size;
    int handle;
    bool open;
} FolderCursor;

FileInfo os_file_info_near(FolderCursor *cursor, const char *path);
void os_cursor_close(FolderCursor *cursor);
static inline bool os_is_file(const char *path) { return os_file_info(path).kind == FILE_REGULAR; }
static inline bool is_same_file(FileInfo a, FileInfo b) {
    return a.kind == FILE_REGULAR && b.kind == FILE_REGULAR && a.device == b.device && a.inode == b.inode;
}
static inline bool os_is_folder(const char *path) { return os_file_info(path).kind == FILE_FOLDER; }

bool os_read_file(Arena *arena, const char *path, Bytes *content);
// A read-only view of a whole file, for binaries too large to read.
bool os_map_file(const char *path, Bytes *content);
void os_unmap_file(Bytes content);
// Takes a part of such a view out of this process's memory. It can still be read.
void os_forget_mapped(Bytes part);
bool os_write_file(const char *path, Bytes content);
// In one piece, whoever else appends. The file must exist.
bool os_append_to_file(const char *path, Bytes content);
// Writes beside `path` and renames, so that a reader, or a process that has it loaded, never sees a part.
bool os_replace_file(Arena *arena, const char *path, Bytes content, bool executable);
// The same with a hard link to `existing`. It fails between file systems.
bool os_replace_with_link(Arena *arena, const char *existing, const char *path);
// Sorted names, without "." and "..". Empty if the folder cannot be read.
Strs os_list_folder(Arena *arena, const char *path);
bool os_make_folders(Arena *arena, const char *path);
bool os_make_private_folder(Arena *arena, const char *path); // its parents are made as usual
// Whoever may write to its parent, which exists, may write to it.
bool os_make_folder_like_parent(Arena *arena, const char *path);
// What other users, administrators aside, may do with a folder or a file. Its owner can always write.
typedef enum { OTHERS_NOTHING, OTHERS_READ, OTHERS_WRITE } OthersAccess;
OthersAccess os_others_access(Arena *arena, const char *path); // OTHERS_NOTHING if it is missing
// A new folder in `parent`, or NULL.
const char *os_make_temp_folder(Arena *arena, const char *parent);
bool os_rename(const char *from, const char *to);
bool os_symlink(const char *target, const char *path);
void os_remove_tree(Arena *arena, const char *path); // a file or a folder; links are not followed
void os_touch(const char *path);
const char *os_real_path(Arena *arena, const char *path); // NULL if it does not exist
const char *os_current_folder(Arena *arena);

// A lock between processes, which ends with its holder.
typedef enum { LOCK_TAKEN, LOCK_BUSY, LOCK_UNAVAILABLE } LockState;
typedef struct {
    intptr_t handle;
    bool held;
} FileLock;

LockState os_try_lock(const char *path, FileLock *lock);
void os_unlock(FileLock *lock);
