#include "os/files.h"

#include "base/path.h"
#include "os/system.h"
#include "os/win32/wide.h"

#define SET_ASIDE_PREFIX ".cuweld-old-"

enum { LARGEST_TRANSFER = 1 << 30, RENAME_ATTEMPTS = 8 };

const char *os_last_error(Arena *arena) { return error_message(arena, GetLastError()); }

// Others may rename or remove the file meanwhile, as they can elsewhere.
static HANDLE open_file(const char *path, DWORD access, DWORD disposition, DWORD flags) {
    wchar_t *wide = wide_path(path);
    HANDLE file = CreateFileW(wide, access, FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE, NULL,
                              disposition, flags, NULL);
    wide_free(wide);
    return file == INVALID_HANDLE_VALUE ? NULL : file;
}

static HANDLE open_any(const char *path, DWORD access) {
    return open_file(path, access, OPEN_EXISTING, FILE_FLAG_BACKUP_SEMANTICS);
}

static DWORD attributes_of(const char *path) {
    wchar_t *wide = wide_path(path);
    DWORD attributes = GetFileAttributesW(wide);
    wide_free(wide);
    return attributes;
}

static bool names_a_program(const char *path) {
    for (const char *const *suffix = LIST(".exe", ".com", ".bat", ".cmd"); *suffix; suffix++)
        if (!_stricmp(path_suffix(path), *suffix)) return true;
    return false;
}

FileInfo os_file_info(const char *path) {
    HANDLE file = open_any(path, FILE_READ_ATTRIBUTES);
    // The Store's python.exe is an alias that can be run, but not opened.
    if (!file && GetLastError() == ERROR_CANT_ACCESS_FILE)
        return (FileInfo){.kind = FILE_REGULAR, .executable = names_a_program(path)};
    if (!file) return (FileInfo){0};
    BY_HANDLE_FILE_INFORMATION about;
    FILE_BASIC_INFO times;
    bool on_disk = GetFileType(file) == FILE_TYPE_DISK && GetFileInformationByHandle(file, &about) &&
                   GetFileInformationByHandleEx(file, FileBasicInfo, &times, sizeof times);
    close_handle(file);
    if (!on_disk) return (FileInfo){.kind = FILE_OTHER};
    bool folder = about.dwFileAttributes & FILE_ATTRIBUTE_DIRECTORY;
    // FAT keeps no time of change.
    int64_t changed = times.ChangeTime.QuadPart ? times.ChangeTime.QuadPart : times.LastWriteTime.QuadPart;
    return (FileInfo){
        .kind = folder ? FILE_FOLDER : FILE_REGULAR,
        .executable = !folder && names_a_program(path),
        .size = (uint64_t)about.nFileSizeHigh << 32 | about.nFileSizeLow,
        .device = about.dwVolumeSerialNumber,
        .inode = (uint64_t)about.nFileIndexHigh << 32 | about.nFileIndexLow,
        .modified = nanoseconds_of(times.LastWriteTime.QuadPart),
        .changed = nanoseconds_of(changed),
    };
}

static DWORD transfer_size(size_t size) { return size < LARGEST_TRANSFER ? (DWORD)size : LARGEST_TRANSFER; }

bool os_read_file(Arena *arena, const char *path, Bytes *content) {
    HANDLE file = open_file(path, GENERIC_READ, OPEN_EXISTING, 0);
    if (!file) return false;
    LARGE_INTEGER size;
    Buf buf = {.arena = arena};
    buf_reserve(&buf, GetFileSizeEx(file, &size) && size.QuadPart ? (size_t)size.QuadPart : 4096);
    bool fine;
    DWORD got;
    do {
        char *end = buf_reserve(&buf, 1);
        fine = ReadFile(file, end, transfer_size(buf.capacity - buf.size - 1), &got, NULL);
        buf.size += got;
    } while (fine && got);
    fine = fine || GetLastError() == ERROR_BROKEN_PIPE;
    close_handle(file);
    *content = buf_bytes(&buf);
    return fine;
}

bool os_map_file(const char *path, Bytes *content) {
    HANDLE file = open_file(path, GENERIC_READ, OPEN_EXISTING, 0);
    if (!file) return false;
    *content = (Bytes){"", 0};
    LARGE_INTEGER size;
    bool fine = GetFileSizeEx(file, &size);
    if (fine && size.QuadPart) {
        HANDLE mapping = CreateFileMappingW(file, NULL, PAGE_READONLY, 0, 0, NULL);
        const char *view = mapping ? MapViewOfFile(mapping, FILE_MAP_READ, 0, 0, 0) : NULL;
        close_handle(mapping);
        if (view) *content = (Bytes){view, (size_t)size.QuadPart};
        fine = view != NULL;
    }
    close_handle(file);
    return fine;
}

// Unlocking pages that are not locked takes them out of the working set.
void os_forget_mapped(Bytes part) {
    if (part.size) VirtualUnlock((void *)part.data, part.size);
}

void os_unmap_file(Bytes content) {
    if (content.size) UnmapViewOfFile(content.data);
}

static bool write_new(const char *path, Bytes content, DWORD disposition) {
    HANDLE file =
        open_file(path, disposition == OPEN_EXISTING ? FILE_APPEND_DATA : GENERIC_WRITE, disposition, 0);
    bool fine = file != NULL;
    DWORD wrote;
    for (size_t done = 0; fine && done < content.size; done += wrote)
        fine = WriteFile(file, content.data + done, transfer_size(content.size - done), &wrote, NULL);
    close_handle(file);
    return fine;
}

bool os_write_file(const char *path, Bytes content) { return write_new(path, content, CREATE_ALWAYS); }

bool os_append_to_file(const char *path, Bytes content) { return write_new(path, content, OPEN_EXISTING); }

static bool move(const char *from, const char *to) {
    wchar_t *old_name = wide_path(from), *new_name = wide_path(to);
    bool moved = MoveFileExW(old_name, new_name, MOVEFILE_REPLACE_EXISTING);
    wide_free(old_name);
    wide_free(new_name);
    return moved;
}

static bool is_in_use(void) {
    return GetLastError() == ERROR_ACCESS_DENIED || GetLastError() == ERROR_SHARING_VIOLATION;
}

// A virus scanner opens each new file for a moment.
bool os_rename(const char *from, const char *to) {
    for (int attempt = 1; !move(from, to); attempt++) {
        if (!is_in_use() || attempt == RENAME_ATTEMPTS) return false;
        Sleep(1U << attempt);
    }
    return true;
}

// Keeps the last error. Folders must be empty.
static void remove_entry(const char *path) {
    DWORD cause = GetLastError();
    wchar_t *wide = wide_path(path);
    if (!DeleteFileW(wide) && !RemoveDirectoryW(wide)) {
        DWORD attributes = GetFileAttributesW(wide);
        if (attributes != INVALID_FILE_ATTRIBUTES && (attributes & FILE_ATTRIBUTE_READONLY) &&
            SetFileAttributesW(wide, FILE_ATTRIBUTE_NORMAL) && !DeleteFileW(wide))
            RemoveDirectoryW(wide);
    }
    wide_free(wide);
    SetLastError(cause);
}

// The clock tells this process from an earlier one with its id, and from one on another machine.
static const char *unique_name(Arena *arena) {
    static volatile LONG count;
    return str_format(arena, "%lu-%lx%05lx", GetCurrentProcessId(),
                      (unsigned long)InterlockedIncrement(&count),
                      (unsigned long)(os_wall_time() / 100 & 0xfffff));
}

static const char *draft_beside(Arena *arena, const char *path) {
    return str_format(arena, "%s/.cuweld-%s.tmp", path_parent(arena, path), unique_name(arena));
}

static void remove_set_aside(Arena *arena, const char *folder) {
    Strs names = os_list_folder(arena, folder);
    EACH(i, names) {
        if (str_starts(names.items[i], SET_ASIDE_PREFIX))
            remove_entry(path_join(arena, folder, names.items[i]));
    }
}

// A loaded library can be neither replaced nor removed, but it can be renamed. The next library that is put
// in that folder clears away those that have been unloaded since.
static bool put_in_place(Arena *arena, const char *draft, const char *path, bool executable) {
    const char *folder = path_parent(arena, path);
    if (executable) remove_set_aside(arena, folder);
    bool placed = move(draft, path);
    if (!placed && is_in_use()) {
        const char *aside = str_format(arena, "%s/" SET_ASIDE_PREFIX "%s", folder, unique_name(arena));
        bool set_aside = os_is_file(path) && move(path, aside);
        placed = os_rename(draft, path);
        DWORD cause = GetLastError();
        if (set_aside && (placed || !move(aside, path))) remove_entry(aside);
        SetLastError(cause);
    }
    if (!placed) remove_entry(draft);
    return placed;
}

bool os_replace_file(Arena *arena, const char *path, Bytes content, bool executable) {
    const char *draft = draft_beside(arena, path);
    if (write_new(draft, content, CREATE_NEW)) return put_in_place(arena, draft, path, executable);
    remove_entry(draft);
    return false;
}

// Symbolic links need a privilege, so a file gets a hard link, and a folder none.
bool os_symlink(const char *target, const char *path) {
    wchar_t *existing = wide_path(target), *link = wide_path(path);
    bool linked = CreateHardLinkW(link, existing, NULL);
    wide_free(existing);
    wide_free(link);
    return linked;
}

bool os_replace_with_link(Arena *arena, const char *existing, const char *path) {
    const char *draft = draft_beside(arena, path);
    if (!os_symlink(existing, draft) || !put_in_place(arena, draft, path, str_ends(path, ".pyd")))
        return false;
    remove_entry(draft); // a rename between two names of one file may leave both
    return true;
}

Strs os_list_folder(Arena *arena, const char *path) {
    Strs names = {0};
    WIN32_FIND_DATAW entry;
    wchar_t *pattern = wide_path(path_join(arena, path, "*"));
    HANDLE search = FindFirstFileExW(pattern, FindExInfoBasic, &entry, FindExSearchNameMatch, NULL, 0);
    wide_free(pattern);
    if (search == INVALID_HANDLE_VALUE) return names;
    do {
        const char *name = narrow_text(arena, entry.cFileName);
        if (!str_in(name, LIST(".", ".."))) strs_add(arena, &names, name);
    } while (FindNextFileW(search, &entry));
    FindClose(search);
    strs_sort(&names);
    return names;
}

static bool create_folder(const char *path) {
    wchar_t *wide = wide_path(path);
    bool created = CreateDirectoryW(wide, NULL);
    wide_free(wide);
    return created;
}

bool os_make_folders(Arena *arena, const char *path) {
    if (create_folder(path)) return true;
    DWORD cause = GetLastError();
    const char *parent = path_parent(arena, path);
    if (cause == ERROR_PATH_NOT_FOUND && !str_equal(parent, path)) {
        if (os_make_folders(arena, parent) && create_folder(path)) return true;
        cause = GetLastError();
    }
    bool there = os_is_folder(path);
    SetLastError(cause);
    return there;
}

const char *os_make_temp_folder(Arena *arena, const char *parent) {
    if (!os_make_folders(arena, parent)) return NULL;
    const char *path = path_join(arena, parent, unique_name(arena));
    return create_folder(path) ? path : NULL;
}

void os_remove_tree(Arena *arena, const char *path) {
    DWORD attributes = attributes_of(path);
    if (attributes == INVALID_FILE_ATTRIBUTES) return;
    if ((attributes & FILE_ATTRIBUTE_DIRECTORY) && !(attributes & FILE_ATTRIBUTE_REPARSE_POINT)) {
        Strs names = os_list_folder(arena, path);
        EACH(i, names) os_remove_tree(arena, path_join(arena, path, names.items[i]));
    }
    remove_entry(path);
}

void os_touch(const char *path) {
    HANDLE file = open_any(path, FILE_WRITE_ATTRIBUTES);
    FILETIME now;
    GetSystemTimeAsFileTime(&now);
    if (file) SetFileTime(file, NULL, NULL, &now);
    close_handle(file);
}

const char *os_real_path(Arena *arena, const char *path) {
    HANDLE file = open_any(path, FILE_READ_ATTRIBUTES);
    if (!file) return NULL;
    DWORD size = GetFinalPathNameByHandleW(file, NULL, 0, 0);
    wchar_t *real = NEW_ARRAY(arena, wchar_t, (size_t)size + 1);
    bool known = size && GetFinalPathNameByHandleW(file, real, size + 1, 0) && *real;
    close_handle(file);
    // Some RAM disks cannot say.
    return known ? narrow_path(arena, real) : path_absolute(arena, os_current_folder(arena), path);
}

const char *os_current_folder(Arena *arena) {
    wchar_t *path = NEW_ARRAY(arena, wchar_t, LONGEST_PATH);
    return GetCurrentDirectoryW(LONGEST_PATH, path) ? narrow_path(arena, path) : "/";
}

// Locked bytes cannot be read by others, so the lock lies far beyond the file's text.
static OVERLAPPED locked_byte(void) {
    OVERLAPPED place = {0};
    place.OffsetHigh = 1;
    return place;
}

LockState os_try_lock(const char *path, FileLock *lock) {
    HANDLE file = open_file(path, GENERIC_READ | GENERIC_WRITE, OPEN_ALWAYS, 0);
    if (!file) return LOCK_UNAVAILABLE;
    OVERLAPPED place = locked_byte();
    if (LockFileEx(file, LOCKFILE_EXCLUSIVE_LOCK | LOCKFILE_FAIL_IMMEDIATELY, 0, 1, 0, &place)) {
        *lock = (FileLock){.handle = (intptr_t)file, .held = true};
        return LOCK_TAKEN;
    }
    close_handle(file);
    return GetLastError() == ERROR_LOCK_VIOLATION ? LOCK_BUSY : LOCK_UNAVAILABLE;
}

void os_unlock(FileLock *lock) {
    if (!lock->held) return;
    OVERLAPPED place = locked_byte();
    UnlockFileEx((HANDLE)lock->handle, 0, 1, 0,
                 &place); // closing alone frees it only in the system's own time
    close_handle((HANDLE)lock->handle);
    lock->held = false;
}

FileInfo os_file_info_near(FolderCursor *cursor, const char *path) {
    (void)cursor;
    return os_file_info(path);
}

void os_cursor_close(FolderCursor *cursor) { (void)cursor; }
