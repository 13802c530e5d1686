#include "loader/wheel_rules.h"

#include "base/path.h"
#include "os/system.h"

// zlib's versions have four numbers, one more than a Version.
static bool is_later(const char *a, const char *b) {
    while (is_digit(*a) || is_digit(*b)) {
        int first = leading_number(a, &a), second = leading_number(b, &b);
        if (first != second) return first > second;
        a += *a == '.';
        b += *b == '.';
    }
    return false;
}

const char *version_floor(const Contents *contents, const char *prefix) {
    const char *highest = NULL;
    EACH(i, contents->versions_needed) {
        const char *version = str_after(contents->versions_needed.items[i].name, prefix);
        if (str_equal(version, "ABI_DT_RELR")) version = "2.36"; // packed relocations, new in that glibc
        if (version && is_digit(*version) && is_later(version, highest ? highest : "")) highest = version;
    }
    return highest;
}

// What the mainstream distributions with each glibc have: GLIBCXX_3.4.N, CXXABI_1.3.N, GCC_N, ZLIB_N and
// LIBATOMIC_N. The figures are those of auditwheel's policies for x86-64.
typedef struct {
    int glibc, glibcxx, cxxabi;
    const char *gcc, *zlib, *atomic;
} Policy;

static const Policy policies[] = {
    {5, 8, 1, "4.2.0", NULL, NULL},          {12, 13, 3, "4.3.0", "1.2.2.4", NULL},
    {17, 19, 7, "4.8.0", "1.2.5.2", NULL},   {24, 22, 10, "4.8.0", "1.2.5.2", "1.2"},
    {26, 22, 10, "4.8.0", "1.2.5.2", "1.2"}, {27, 24, 11, "7.0.0", "1.2.9", "1.2"},
    {28, 24, 11, "7.0.0", "1.2.9", "1.2"},   {31, 28, 12, "7.0.0", "1.2.9", "1.2"},
    {34, 29, 13, "7.0.0", "1.2.9", "1.2"},   {35, 30, 13, "12.0.0", "1.2.9", "1.2"},
    {36, 30, 13, "12.0.0", "1.2.9", "1.2"},  {37, 30, 13, "12.0.0", "1.2.12", "1.2"},
    {38, 30, 13, "12.0.0", "1.2.12", "1.2"}, {39, 33, 15, "14.0.0", "1.2.12", "1.2"},
};

// `newest` is NULL where no version of that library is promised.
static bool needs_at_most(const Contents *contents, const char *prefix, const char *newest) {
    const char *needed = version_floor(contents, prefix);
    return !needed || (newest && !is_later(needed, newest));
}

static bool policy_serves(Policy policy, const Contents *contents) {
    return version_of(version_floor(contents, "GLIBCXX_")).patch <= policy.glibcxx &&
           version_of(version_floor(contents, "CXXABI_")).patch <= policy.cxxabi &&
           needs_at_most(contents, "GCC_", policy.gcc) && needs_at_most(contents, "ZLIB_", policy.zlib) &&
           needs_at_most(contents, "LIBATOMIC_", policy.atomic);
}

// What some systems lack although they have the versions, with the first policy that promises it.
static int floor_of_extras(const Contents *contents) {
    int floor = strs_contain(contents->imports, "uncompress2") ? 34 : 0;
    EACH(i, contents->versions_needed) {
        const char *name = contents->versions_needed.items[i].name;
        int first = str_equal(name, "CXXABI_FLOAT128") ? 24 : str_equal(name, "CXXABI_TM_1") ? 17 : 0;
        if (first > floor) floor = first;
    }
    return floor;
}

int manylinux_floor(const Contents *contents) {
    enum { FIRST_OTHER_CPU = 17 };
    if (contents->for_windows) return 0;
    int glibc = version_of(version_floor(contents, "GLIBC_")).minor;
    if (glibc < FIRST_OTHER_CPU && !str_equal(contents->cpu, "x86_64")) glibc = FIRST_OTHER_CPU;
    if (glibc < floor_of_extras(contents)) glibc = floor_of_extras(contents);
    for (size_t i = 0; i < COUNT_OF(policies); i++) {
        // Later systems have at least what the last one here has.
        if ((glibc <= policies[i].glibc || i + 1 == COUNT_OF(policies)) &&
            policy_serves(policies[i], contents))
            return glibc > policies[i].glibc ? glibc : policies[i].glibc;
    }
    return 0;
}

bool is_manylinux_library(const char *name) {
    return str_starts_any(name, LIST("ld-linux", "ld64.so")) ||
           str_in(name,
                  LIST("libc.so.6", "libm.so.6", "libmvec.so.1", "libdl.so.2", "librt.so.1", "libanl.so.1",
                       "libpthread.so.0", "libutil.so.1", "libnsl.so.1", "libresolv.so.2", "libstdc++.so.6",
                       "libgcc_s.so.1", "libatomic.so.1", "libz.so.1", "libexpat.so.1", "libGL.so.1",
                       "libX11.so.6", "libXext.so.6", "libXrender.so.1", "libICE.so.6", "libSM.so.6",
                       "libglib-2.0.so.0", "libgobject-2.0.so.0", "libgthread-2.0.so.0"));
}

// `apart`: released apart from the toolkit, so its name and folder go by the CUDA version in every release.
// The first row that matches counts.
static const struct {
    const char *prefix, *name;
    bool apart, torch_loads_it;
    const char *folder; // under nvidia/ and before cuN, where it is not the usual one
} nvidia_wheels[] = {
    {"libcublasmp.", "cublasmp", true, false, "cublasmp/"},
    {"libcufftMp.", "cufftmp", true, false, "cufftmp/"},
    {"libcusolverMp.", "cusolvermp", true, false, ""},
    {"libcudart.", "cuda-runtime", false, true, NULL},
    {"libcublas", "cublas", false, true, NULL},
    {"libcufft", "cufft", false, true, NULL},
    {"libcurand.", "curand", false, true, NULL},
    {"libcusolver", "cusolver", false, true, NULL},
    {"libcusparse.", "cusparse", false, true, NULL},
    {"libnvrtc.", "cuda-nvrtc", false, true, NULL},
    {"libnvJitLink.", "nvjitlink", false, true, NULL},
    {"libcupti.", "cuda-cupti", false, true, NULL},
    {"libnpp", "npp", false, false, NULL},
    {"libnvjpeg.", "nvjpeg", false, false, NULL},
    {"libcudnn", "cudnn", true, true, NULL},
    {"libnccl.", "nccl", true, true, NULL},
};

// "libcublas.so.13" for cublas64_13.dll, and "libnvrtc.so.13" for nvrtc64_130_0.dll.
static const char *as_on_linux(Arena *arena, const char *dll) {
    size_t size = strcspn(dll, "6_");
    const char *digits = strchr(dll, '_');
    int number = leading_number(digits ? digits + 1 : NULL, NULL);
    return number ? str_format(arena, "lib%.*s.so.%d", (int)size, dll, number >= 100 ? number / 10 : number)
                  : dll;
}

bool nvidia_wheel_with(Arena *arena, const char *library, int cuda_major, NvidiaWheel *wheel) {
    enum { FIRST_WITH_ONE_FOLDER = 13 };
    bool dll = str_ends(library, ".dll");
    const char *below = dll ? "bin" : "lib";
    if (dll) library = as_on_linux(arena, library);
    for (size_t i = 0; i < COUNT_OF(nvidia_wheels); i++) {
        if (!str_starts(library, nvidia_wheels[i].prefix) || !strstr(library, ".so")) continue;
        const char *name = nvidia_wheels[i].name, *number = strstr(library, ".so.");
        bool shares_folder = cuda_major >= FIRST_WITH_ONE_FOLDER && !nvidia_wheels[i].apart;
        wheel->distribution = shares_folder ? str_format(arena, "nvidia-%s", name)
                                            : str_format(arena, "nvidia-%s-cu%d", name, cuda_major);
        const char *own = nvidia_wheels[i].folder;
        wheel->folder = shares_folder || own
                            ? str_format(arena, "nvidia/%scu%d/%s", own ? own : "", cuda_major, below)
                            : str_format(arena, "nvidia/%s/%s", str_replace(arena, name, "-", "_"), below);
        // A wheel's major version is the number in its library's name.
        int major = number ? leading_number(number + strlen(".so."), NULL) : 0;
        wheel->requirement = number ? str_format(arena, "%s>=%d,<%d", wheel->distribution, major, major + 1)
                                    : wheel->distribution;
        wheel->torch_loads_it = nvidia_wheels[i].torch_loads_it;
        return true;
    }
    return false;
}

bool wheel_tags_of_name(Arena *arena, const char *file_name, WheelTags *tags) {
    Strs parts = str_split(arena, path_stem(arena, file_name), "-");
    if (!str_ends(file_name, ".whl") || parts.count < 5 || parts.count > 6 || strpbrk(file_name, " ()"))
        return false;
    const char **last = parts.items + parts.count - 3;
    *tags = (WheelTags){last[0], last[1], last[2]};
    return true;
}

// "cp313t" from ".cpython-313t-x86_64-linux-gnu.so" or ".cp313t-win_amd64.pyd".
static const char *abi_of(Arena *arena, const Python *python) {
    const char *rest = str_after(python->module_suffix, THIS_PLATFORM->module_tag_prefix);
    return rest ? str_format(arena, "cp%.*s", (int)strcspn(rest, "-."), rest) : "none";
}

static bool python_fits(const char *tag, const char *abi, const Python *python) {
    const char *minor = str_starts(tag, "py3") || str_starts(tag, "cp3") ? tag + 3 : NULL;
    if (!minor || (*minor && !is_digit(*minor))) return false;
    int number = leading_number(minor, NULL);
    if (*tag == 'p') return str_equal(abi, "none") && number <= python->version.minor;
    return *minor &&
           (str_equal(abi, "abi3") ? number <= python->version.minor : number == python->version.minor);
}

static bool abi_fits(const char *abi, const char *own) {
    return str_equal(abi, "none") || str_equal(abi, own) || (str_equal(abi, "abi3") && !str_ends(own, "t"));
}

static const char *windows_platform(void) {
    return str_equal(os_cpu_name(), "x86_64") ? "win_amd64" : "win_arm64";
}

// The glibc 2.N that a platform tag asks for: 0 for any, -1 if the tag is not for this system and processor.
static int glibc_of_platform(Arena *arena, const char *tag) {
    const char *cpu = str_format(arena, "_%s", os_cpu_name()), *rest;
    if (str_equal(tag, "any")) return 0;
    if (ON_WINDOWS) return str_equal(tag, windows_platform()) ? 0 : -1;
    if (!str_ends(tag, cpu)) return -1;
    if (str_starts(tag, "linux_") || (str_starts(tag, "musllinux_") && !os_glibc_version())) return 0;
    if ((rest = str_after(tag, "manylinux_2_"))) return leading_number(rest, NULL);
    return str_starts(tag, "manylinux1_")      ? 5
           : str_starts(tag, "manylinux2010_") ? 12
           : str_starts(tag, "manylinux2014_") ? 17
                                               : -1;
}

const char *wheel_tags_objection(Arena *arena, WheelTags tags, const Python *python, Version glibc) {
    Strs pythons = str_split(arena, str_lower(arena, tags.python), "."),
         abis = str_split(arena, str_lower(arena, tags.abi), "."),
         platforms = str_split(arena, str_lower(arena, tags.platform), "."), faults = {0};
    const char *own = abi_of(arena, python);
    bool version_fits = false, both_fit = false;
    EACH(i, pythons) {
        EACH(j, abis) {
            bool fits = python_fits(pythons.items[i], abis.items[j], python);
            version_fits |= fits;
            both_fit |= fits && abi_fits(abis.items[j], own);
        }
    }
    if (!version_fits)
        strs_add_format(arena, &faults, "its Python tag is %s, and this is Python %s", tags.python,
                        release_text(arena, python->version));
    else if (!both_fit)
        strs_add_format(arena, &faults, "its ABI tag is %s, and this Python's is %s", tags.abi, own);
    int least = -1;
    EACH(i, platforms) {
        int needed = glibc_of_platform(arena, platforms.items[i]);
        if (needed >= 0 && (least < 0 || needed < least)) least = needed;
    }
    if (least < 0)
        strs_add_format(arena, &faults, "its platform tag is %s, and this is " SYSTEM_NAME " on %s%s",
                        tags.platform, os_cpu_name(), glibc.major ? " with glibc" : "");
    else if (least > glibc.minor)
        strs_add_format(arena, &faults, "its platform tag %s needs glibc 2.%d, and the system has %s",
                        tags.platform, least, glibc.major ? release_text(arena, glibc) : "none");
    return faults.count ? strs_join(arena, faults, "; ") : NULL;
}

const char *wheel_tags_wanted(Arena *arena, const Python *python, Version glibc) {
    if (ON_WINDOWS)
        return str_format(arena, "cp3%d-%s-%s", python->version.minor, abi_of(arena, python),
                          windows_platform());
    const char *system = glibc.major ? str_format(arena, "manylinux_2_%d", glibc.minor) : "linux";
    return str_format(arena, "cp3%d-%s-%s_%s", python->version.minor, abi_of(arena, python), system,
                      os_cpu_name());
}
