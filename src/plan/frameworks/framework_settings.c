#include "plan/frameworks/framework_settings.h"

#include "plan/configured.h"

void request_for_tensorflow(Arena *arena, Request *request) {
    if (!request->with_tensorflow) return;
    // TensorFlow's wheels are built with NDEBUG, and some of its inline code differs without it.
    Strs cflags = {0};
    strs_add(arena, &cflags, "-DNDEBUG");
    EACH(i, request->framework_cflags) {
        const char *flag = request->framework_cflags.items[i];
        if (str_starts(flag, "-I"))
            STRS_ADD(arena, &cflags, "-isystem", flag + 2);
        else
            strs_add(arena, &cflags, flag + str_starts(flag, "--std="));
    }
    if (request_cuda_source(request)) {
        strs_add(arena, &cflags, "-DGOOGLE_CUDA=1");
        request->with_cuda = true;
    }
    strs_extend(arena, &cflags, request->cflags);
    request->cflags = cflags;
    request->ldflags = strs_copy(arena, request->ldflags);
    strs_extend(arena, &request->ldflags, request->framework_ldflags);
}
