#include "os/files.h"

#include "base/path.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <limits.h>
#include <pwd.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

const char *os_last_error(Arena *arena) { return str_copy(arena, strerror(errno)); }

static int64_t nanoseconds(struct timespec time) { return (int64_t)time.tv_sec * 1000000000 + time.tv_nsec; }

#ifdef __APPLE__
#define st_mtim st_mtimespec
#define st_ctim st_ctimespec
#endif

static FileInfo file_info_at(int folder, const char *path) {
    struct stat status;
    if (fstatat(folder, path, &status, 0) != 0) return (FileInfo){0};
    return (FileInfo){
        .kind = S_ISREG(status.st_mode)   ? FILE_REGULAR
                : S_ISDIR(status.st_mode) ? FILE_FOLDER
                                          : FILE_OTHER,
        .executable = S_ISREG(status.st_mode) && (status.st_mode & 0111),
        .size = (uint64_t)status.st_size,
        .device = status.st_dev,
        .inode = status.st_ino,
        .modified = nanoseconds(status.st_mtim),
        .changed = nanoseconds(status.st_ctim),
    };
}

FileInfo os_file_info(const char *path) { return file_info_at(AT_FDCWD, path); }

void os_cursor_close(FolderCursor *cursor) {
    if (cursor->open) close(cursor->handle);
    *cursor = (FolderCursor){0};
}

// Walking a long path is most of what a stat costs. The folder is opened for its second file.
FileInfo os_file_info_near(FolderCursor *cursor, const char *path) {
    const char *slash = strrchr(path, '/');
    size_t size = slash && slash[1] ? (size_t)(slash + 1 - path) : 0;
    char folder[PATH_MAX];
    if (!size || size >= sizeof folder || size != cursor->folder_size ||
        memcmp(path, cursor->last, size) != 0) {
        os_cursor_close(cursor);
        *cursor = (FolderCursor){.last = path, .folder_size = size};
    } else if (!cursor->open) {
        memcpy(folder, path, size);
        folder[size] = '\0';
        cursor->handle = open(folder, O_PATH | O_DIRECTORY | O_CLOEXEC);
        cursor->open = cursor->handle >= 0;
    }
    return cursor->open ? file_info_at(cursor->handle, path + size) : os_file_info(path);
}

// Keeps the errno of the first failure.
static bool close_after(int file, bool fine) {
    int cause = errno;
    bool closed = close(file) == 0;
    if (!fine) errno = cause;
    return fine && closed;
}

bool os_read_file(Arena *arena, const char *path, Bytes *content) {
    int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0) return false;
    struct stat status;
    Buf buf = {.arena = arena};
    // Files in /proc have no size, and any file may grow.
    buf_reserve(&buf, fstat(file, &status) == 0 && status.st_size ? (size_t)status.st_size : 4096);
    ssize_t got;
    do {
        char *end = buf_reserve(&buf, 1);
        got = read(file, end, buf.capacity - buf.size - 1);
        if (got > 0) buf.size += (size_t)got;
    } while (got > 0 || (got < 0 && errno == EINTR));
    *content = buf_bytes(&buf);
    return close_after(file, got == 0);
}

bool os_map_file(const char *path, Bytes *content) {
    int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0) return false;
    struct stat status;
    *content = (Bytes){"", 0};
    if (fstat(file, &status) != 0) return close_after(file, false);
    if (!status.st_size) return close_after(file, true);
    void *view = mmap(NULL, (size_t)status.st_size, PROT_READ, MAP_PRIVATE, file, 0);
    if (view != MAP_FAILED) *content = (Bytes){view, (size_t)status.st_size};
    return close_after(file, view != MAP_FAILED);
}

void os_forget_mapped(Bytes part) {
    size_t into_page = (uintptr_t)part.data % (uintptr_t)sysconf(_SC_PAGESIZE);
    if (part.size) madvise((void *)(part.data - into_page), part.size + into_page, MADV_DONTNEED);
}

void os_unmap_file(Bytes content) {
    if (content.size) munmap((void *)content.data, content.size);
}

static bool write_new(const char *path, Bytes content, int flags, mode_t mode) {
    int file = open(path, O_WRONLY | O_CLOEXEC | flags, mode);
    if (file < 0) return false;
    for (size_t done = 0; done < content.size;) {
        ssize_t wrote = write(file, content.data + done, content.size - done);
        if (wrote < 0 && errno != EINTR) return close_after(file, false);
        if (wrote > 0) done += (size_t)wrote;
    }
    return close_after(file, true);
}

bool os_write_file(const char *path, Bytes content) {
    return write_new(path, content, O_CREAT | O_TRUNC, 0666);
}

bool os_append_to_file(const char *path, Bytes content) { return write_new(path, content, O_APPEND, 0); }

bool os_replace_file(Arena *arena, const char *path, Bytes content, bool executable) {
    const char *draft;
    bool written;
    do {
        struct timespec now;
        clock_gettime(CLOCK_REALTIME, &now);
        draft =
            str_format(arena, "%s/.cuweld-%d-%ld.tmp", path_parent(arena, path), (int)getpid(), now.tv_nsec);
        written = write_new(draft, content, O_CREAT | O_EXCL, executable ? 0777 : 0666);
    } while (!written && errno == EEXIST);
    if (written && os_rename(draft, path)) return true;
    int cause = errno;
    unlink(draft);
    errno = cause;
    return false;
}

bool os_replace_with_link(Arena *arena, const char *existing, const char *path) {
    const char *draft = str_format(arena, "%s.%d.tmp", path, (int)getpid());
    if (link(existing, draft) != 0) return false;
    bool renamed = os_rename(draft, path);
    unlink(draft); // a rename between two names of one file leaves both
    return renamed;
}

Strs os_list_folder(Arena *arena, const char *path) {
    Strs names = {0};
    DIR *folder = opendir(path);
    if (!folder) return names;
    for (struct dirent *entry; (entry = readdir(folder));)
        if (!str_in(entry->d_name, LIST(".", ".."))) strs_add(arena, &names, str_copy(arena, entry->d_name));
    closedir(folder);
    strs_sort(&names);
    return names;
}

static bool make_folder(Arena *arena, const char *path, mode_t mode) {
    if (mkdir(path, mode) == 0) return true;
    const char *parent = path_parent(arena, path);
    if (errno == ENOENT && !str_equal(parent, path) && make_folder(arena, parent, 0777) &&
        mkdir(path, mode) == 0)
        return true;
    int cause = errno;
    bool there = os_is_folder(path);
    errno = cause;
    return there;
}

bool os_make_folders(Arena *arena, const char *path) { return make_folder(arena, path, 0777); }

bool os_make_private_folder(Arena *arena, const char *path) { return make_folder(arena, path, 0700); }

bool os_make_folder_like_parent(Arena *arena, const char *path) {
    struct stat parent;
    if (stat(path_parent(arena, path), &parent) != 0) return false;
    // Without the sticky bit, under which users could not replace each other's files.
    mode_t mode = parent.st_mode & (0777 | S_ISGID);
    if (mkdir(path, mode) != 0) return errno == EEXIST;
    if (parent.st_mode & S_IWGRP) (void)!chown(path, (uid_t)-1, parent.st_gid);
    return chmod(path, mode) == 0;
}

// Many systems give each user a group of their own, and a umask that lets it write.
static bool is_own_group(Arena *arena, gid_t id) {
    enum { ROOM = 16384 };
    struct passwd user, *found_user = NULL;
    struct group group, *found_group = NULL;
    getpwuid_r(geteuid(), &user, arena_alloc(arena, ROOM), ROOM, &found_user);
    getgrgid_r(id, &group, arena_alloc(arena, ROOM), ROOM, &found_group);
    if (!found_user || !found_group || user.pw_gid != id || !str_equal(user.pw_name, group.gr_name))
        return false;
    return !group.gr_mem[0] || (!group.gr_mem[1] && str_equal(group.gr_mem[0], user.pw_name));
}

OthersAccess os_others_access(Arena *arena, const char *path) {
    struct stat status;
    if (stat(path, &status) != 0 || !(S_ISDIR(status.st_mode) || S_ISREG(status.st_mode)))
        return OTHERS_NOTHING;
    if ((status.st_uid && status.st_uid != geteuid()) || (status.st_mode & S_IWOTH) ||
        ((status.st_mode & S_IWGRP) && !is_own_group(arena, status.st_gid)))
        return OTHERS_WRITE;
    return status.st_mode & (S_IXGRP | S_IXOTH) ? OTHERS_READ : OTHERS_NOTHING;
}

const char *os_make_temp_folder(Arena *arena, const char *parent) {
    if (!os_make_folders(arena, parent)) return NULL;
    return mkdtemp((char *)str_format(arena, "%s/%d-XXXXXX", parent, (int)getpid()));
}

bool os_rename(const char *from, const char *to) { return rename(from, to) == 0; }

bool os_symlink(const char *target, const char *path) { return symlink(target, path) == 0; }

void os_remove_tree(Arena *arena, const char *path) {
    struct stat status;
    if (unlink(path) == 0 || lstat(path, &status) != 0 || !S_ISDIR(status.st_mode)) return;
    Strs names = os_list_folder(arena, path);
    EACH(i, names) os_remove_tree(arena, path_join(arena, path, names.items[i]));
    rmdir(path);
}

void os_touch(const char *path) { utimensat(AT_FDCWD, path, NULL, 0); }

const char *os_real_path(Arena *arena, const char *path) {
    char resolved[PATH_MAX];
    return str_copy(arena, realpath(path, resolved));
}

const char *os_current_folder(Arena *arena) {
    char path[PATH_MAX];
    return getcwd(path, sizeof path) ? str_copy(arena, path) : "/";
}

LockState os_try_lock(const char *path, FileLock *lock) {
    int file = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0666);
    if (file < 0 && errno == EACCES) file = open(path, O_RDONLY | O_CLOEXEC); // another user's
    if (file < 0) return LOCK_UNAVAILABLE;
    if (flock(file, LOCK_EX | LOCK_NB) == 0) {
        *lock = (FileLock){.handle = file, .held = true};
        return LOCK_TAKEN;
    }
    close_after(file, false);
    return errno == EWOULDBLOCK ? LOCK_BUSY : LOCK_UNAVAILABLE;
}

void os_unlock(FileLock *lock) {
    if (!lock->held) return;
    flock((int)lock->handle, LOCK_UN); // closing would not do: a forked child may share the file
    close((int)lock->handle);
    lock->held = false;
}
