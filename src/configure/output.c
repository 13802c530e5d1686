#include "configure/output.h"

#include "base/json.h"
#include "base/path.h"
#include "os/files.h"
#include "toolchain/find/compiler.h"

enum { REPORT_VERSION = 1 };

static const char *saved_path(Arena *arena, const Interview *interview) {
    return path_join(arena, interview->root, SAVED_FILE);
}

static bool is_reported(const Interview *interview, const FeatureState *state) {
    return interview_lists_feature(state) || state == interview_feature(interview, "cuda");
}

// A line that is commented out shows what follows from a default, a preset or the machine.
static bool add_line(Buf *text, const char *key, const char *value, bool binds, Error *error) {
    bool bare = !strchr(value, '#') && !strchr("\"'", *value);
    const char *quote = bare ? "" : strchr(value, '"') ? "'" : "\"";
    buf_format(text, "%s%s = %s%s%s\n", binds ? "" : "# ", key, quote, value, quote);
    return !(strpbrk(value, "\r\n") || (!bare && strstr(value, quote))) ||
           fail(error, ERR_CONFIG_INVALID, "%s cannot be saved, for its quotes or line breaks: %s", key,
                value);
}

static bool add_topics(Buf *text, const Interview *interview, Error *error) {
    for (size_t topic = 0; topic < TOPIC_COUNT; topic++) {
        Ranked answer = interview->answers[topic];
        const char *value = interview_value(text->arena, interview, topic);
        // An earlier answer waits for CUDA to be switched on again.
        if (!value && answer.rank == RANK_SAVED) value = answer.value;
        bool binds = rank_is_direct(answer.rank) || !(topics[topic].library || topic >= ASK_ARCH);
        if (value && topic != ASK_USE_CUDA && !add_line(text, topics[topic].key, value, binds, error))
            return false;
    }
    return true;
}

bool configuration_save(Arena *arena, const Interview *interview, Error *error) {
    const FeatureSelection *selection = &interview->selection;
    Buf text = {.arena = arena};
    buf_format(
        &text,
        "# The answers to `cuweld configure`, for this machine. Builds that start in this folder use them.\n"
        "# Edit them here, or run it again. A setting behind a # shows a default.\n"
        "version = %d\n\n",
        SAVED_VERSION);
    if (!add_topics(&text, interview, error)) return false;
    add_line(&text, "config", selection->presets.count ? strs_join(arena, selection->presets, ", ") : "none",
             selection->presets.count, error);
    buf_add_char(&text, '\n');
    EACH(i, selection->states) {
        const FeatureState *state = &selection->states.items[i];
        if (is_reported(interview, state))
            add_line(&text, str_format(arena, SAVED_FEATURE_PREFIX "%s", state->feature->name),
                     wish_name(feature_standing_wish(state)), rank_is_direct(state->rank), error);
    }
    const char *path = saved_path(arena, interview);
    return os_replace_file(arena, path, buf_bytes(&text), false) ||
           fail(error, ERR_IO, "cannot write %s: %s", path, os_last_error(arena));
}

static const char *topic_version(Arena *arena, const Interview *interview, size_t topic) {
    const Toolchain *tools = &interview->tools;
    const CudaLibrary *library = interview->libraries[topic];
    if (topic == ASK_PYTHON) return version_text(arena, tools->python->version);
    if (topic == ASK_TOOLKIT) return version_text(arena, tools->toolkit->version);
    if (topic == ASK_HOST_COMPILER) return compiler_title(arena, tools->host);
    if (topic == ASK_ARCH) return archs_text(arena, tools->archs);
    return library ? known_version_text(arena, library->version) : NULL;
}

const char *configuration_summary(Arena *arena, const Interview *interview) {
    const FeatureSelection *selection = &interview->selection;
    Buf text = {.arena = arena};
    for (size_t topic = 0; topic < TOPIC_COUNT; topic++) {
        if (topic_needs_cuda(topic) && !interview->uses_cuda) continue;
        const char *value = interview_value(arena, interview, topic);
        const char *version = value ? topic_version(arena, interview, topic) : NULL;
        if (topic == ASK_USE_CUDA && !interview->uses_cuda)
            value = feature_state_text(arena, interview_feature(interview, "cuda"));
        buf_format(&text, "%-15s %s%s\n", topics[topic].title, value ? value : "none",
                   version ? str_format(arena, " (%s)", version) : "");
    }
    if (selection->presets.count)
        buf_format(&text, "%-15s %s\n", "Presets", strs_join(arena, selection->presets, ", "));
    const char *heading = "Features\n";
    EACH(i, selection->states) {
        const FeatureState *state = &selection->states.items[i];
        if (!interview_lists_feature(state)) continue;
        buf_format(&text, "%s  %-13s %s\n", heading, state->feature->name, feature_state_text(arena, state));
        heading = "";
    }
    buf_format(&text, "Saved in %s\n", saved_path(arena, interview));
    return buf_str(&text);
}

static void add_library_json(Json *json, const char *key, const CudaLibrary *library) {
    if (!library) {
        json_str(json, key, NULL);
        return;
    }
    json_begin_object(json, key);
    json_str(json, "version", known_version_text(json->out.arena, library->version));
    json_str(json, "include_dir", library->include_dir);
    json_str(json, "library", library->file);
    json_end_object(json);
}

static void add_feature_json(Json *json, const FeatureState *state) {
    Arena *arena = json->out.arena;
    Extras extras = {0};
    if (state->on) extras_extend(arena, &extras, &state->feature->extras);
    for (size_t i = 0; state->on && i < state->linkages.count; i++) {
        const Linkage *linkage = &state->linkages.items[i];
        extras_extend(arena, &extras, &linkage->extras);
        if (!linkage->library) continue;
        strs_add(arena, &extras.include_dirs, linkage->library->include_dir);
        strs_add(arena, &extras.ldflags, linkage->library->file);
    }
    json_begin_object(json, state->feature->name);
    json_bool(json, "enabled", state->on);
    json_str(json, "setting", wish_name(state->wish));
    json_str(json, "reason", state->reason);
    json_strs(json, "sources", extras.sources);
    json_strs(json, "include_dirs", extras.include_dirs);
    json_strs(json, "defines", extras.defines);
    json_strs(json, "cflags", extras.cflags);
    json_strs(json, "cuda_flags", extras.cuda_flags);
    json_strs(json, "ldflags", extras.ldflags);
    json_end_object(json);
}

const char *configuration_json(Arena *arena, const Interview *interview, bool saved) {
    const Toolchain *tools = &interview->tools;
    const FeatureSelection *selection = &interview->selection;
    Json json = {.out = {.arena = arena}};
    json_begin_object(&json, NULL);
    json_int(&json, "version", REPORT_VERSION);
    json_str(&json, "file", saved ? saved_path(arena, interview) : NULL);
    json_str(&json, "python", interview_value(arena, interview, ASK_PYTHON));
    json_str(&json, "cuda", tools->toolkit ? version_text(arena, tools->toolkit->version) : NULL);
    json_str(&json, "cuda_home", tools->toolkit ? toolkit_home(tools->toolkit) : NULL);
    json_str(&json, "nvcc", tools->toolkit ? tools->toolkit->nvcc : NULL);
    json_str(&json, "cuda_compiler", interview_value(arena, interview, ASK_COMPILER));
    json_str(&json, "host_compiler", tools->host->cxx);
    json_str(&json, "c_compiler", tools->host->cc);
    json_strs(&json, "archs", archs_names(arena, tools->archs));
    json_strs(&json, "cpu_flags", interview->cpu_flags);
    for (size_t topic = ASK_CUDNN; topic <= ASK_TENSORRT; topic++)
        add_library_json(&json, topics[topic].key, interview->libraries[topic]);
    json_strs(&json, "presets", selection->presets);
    json_begin_object(&json, "features");
    EACH(i, selection->states) {
        if (is_reported(interview, &selection->states.items[i]))
            add_feature_json(&json, &selection->states.items[i]);
    }
    json_end_object(&json);
    json_strs(&json, "warnings", interview->told);
    json_end_object(&json);
    buf_add_char(&json.out, '\n');
    return buf_str(&json.out);
}
