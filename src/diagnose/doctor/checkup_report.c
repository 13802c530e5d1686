// A checkup as text and as JSON.
#include "diagnose/doctor/checkup.h"

#include "toolchain/find/compiler.h"

static const char *const sections[][2] = {{"toolkits", "CUDA toolkits"}, {"compilers", "C++ compilers"},
                                          {"python", "Python"},          {"frameworks", "Frameworks"},
                                          {"driver", "Driver"},          {"gpus", "GPUs"},
                                          {"libraries", "Libraries"}};

static const char *const standings[] = {[STANDING_CHOSEN] = "chosen",
                                        [STANDING_USABLE] = "usable",
                                        [STANDING_REJECTED] = "rejected",
                                        [STANDING_FOUND] = "found"};

static const char *detail_text(Arena *arena, const char *detail) {
    static const char *const wordings[][2] = {{"layout=", "layout: "},
                                              {"max_gcc=", "gcc up to "},
                                              {"max_clang=", "clang up to "},
                                              {"msvc=", "MSVC "},
                                              {"sdk=", "Windows SDK "},
                                              {"min_cuda=", "its C++ library needs CUDA "},
                                              {"archs=", ""},
                                              {"arch=", ""},
                                              {"test_compile=", "test compile: "},
                                              {"cuda=", "CUDA "},
                                              {"standard=", ""},
                                              {"cxx11_abi=", "C++11 ABI "}};
    for (size_t i = 0; i < COUNT_OF(wordings); i++) {
        const char *value = str_after(detail, wordings[i][0]);
        if (value) return str_format(arena, "%s%s", wordings[i][1], value);
    }
    return str_format(arena, "%.*s: %s", (int)strcspn(detail, "="), detail, strchr(detail, '=') + 1);
}

static void add_item_text(Buf *text, const Item *item) {
    Arena *arena = text->arena;
    const char *title = item->version ? str_format(arena, "%s %s", item->name, item->version) : item->name;
    Strs details = {0};
    if (item->origin) strs_add_format(arena, &details, "from %s", item->origin);
    EACH(i, item->details) strs_add(arena, &details, detail_text(arena, item->details.items[i]));
    const char *summary = strs_join(arena, details, "; ");
    buf_format(text, "  %-9s %-17s %s\n", standings[item->standing], title,
               item->path ? item->path : summary);
    if (item->path && *summary) buf_format(text, "%12s%s\n", "", summary);
    if (item->reason) buf_format(text, "%12snot chosen: %s\n", "", item->reason);
}

const char *checkup_items_text(Arena *arena, const Checkup *checkup) {
    Buf text = {.arena = arena};
    for (size_t s = 0; s < COUNT_OF(sections); s++) {
        Buf rows = {.arena = arena};
        EACH(i, checkup->items) {
            if (str_equal(checkup->items.items[i].section, sections[s][0]))
                add_item_text(&rows, &checkup->items.items[i]);
        }
        buf_format(&text, "%s%s\n%s", sections[s][1], rows.size ? "" : ": none found", buf_str(&rows));
    }
    return buf_str(&text);
}

static void add_item_json(Json *json, const Item *item) {
    json_begin_object(json, NULL);
    json_str(json, "name", item->name);
    json_str(json, "version", item->version);
    json_str(json, "path", item->path);
    json_str(json, "origin", item->origin);
    json_str(json, "status", standings[item->standing]);
    json_str(json, "code", item->code ? error_code_name(item->code) : NULL);
    json_str(json, "reason", item->reason);
    json_begin_object(json, "details");
    EACH(i, item->details) {
        const char *detail = item->details.items[i];
        json_str(json, str_slice(json->out.arena, detail, strcspn(detail, "=")), strchr(detail, '=') + 1);
    }
    json_end_object(json);
    json_end_object(json);
}

void checkup_items_json(Json *json, const Checkup *checkup) {
    for (size_t s = 0; s < COUNT_OF(sections); s++) {
        json_begin_array(json, sections[s][0]);
        EACH(i, checkup->items) {
            if (str_equal(checkup->items.items[i].section, sections[s][0]))
                add_item_json(json, &checkup->items.items[i]);
        }
        json_end_array(json);
    }
}

void checkup_choice_json(Json *json, const char *key, const Toolchain *toolchain) {
    Arena *arena = json->out.arena;
    if (!toolchain) {
        json_str(json, key, NULL);
        return;
    }
    json_begin_object(json, key);
    json_str(json, "cuda", version_text(arena, toolchain->toolkit->version));
    json_str(json, "nvcc", toolchain->toolkit->nvcc);
    json_str(json, "cuda_compiler", toolchain->cuda_clang ? "clang" : "nvcc");
    json_str(json, "host_compiler", toolchain->cuda_host->cxx);
    json_str(json, "python", toolchain->python->executable);
    json_strs(json, "archs", archs_names(arena, toolchain->archs));
    json_end_object(json);
}

const char *checkup_choice_text(Arena *arena, const Toolchain *toolchain) {
    return str_format(arena, "CUDA %s %s %s for %s", release_text(arena, toolchain->toolkit->version),
                      toolchain->cuda_clang ? "compiled by" : "with",
                      compiler_title(arena, toolchain->cuda_host), archs_text(arena, toolchain->archs));
}
