// TH's error checks, and the C headers that came with them.
#ifndef CUWELD_TH
#define CUWELD_TH
#include <c10/util/Exception.h>
#include <float.h>
#include <inttypes.h>
#include <limits.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

namespace cuweld_repairs {
inline std::string formatted(const char *format, ...) {
    char text[2048];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    return text;
}

[[noreturn]] inline void refuse(const std::string &text) { C10_THROW_ERROR(Error, text); }
} // namespace cuweld_repairs

#define THError(...) ::cuweld_repairs::refuse(::cuweld_repairs::formatted(__VA_ARGS__))
#define THArgError(number, ...)                                                                              \
    THError("invalid argument %d: %s", (int)(number), ::cuweld_repairs::formatted(__VA_ARGS__).c_str())
#define THArgCheck(holds, number, ...)                                                                       \
    do {                                                                                                     \
        if (!(holds)) THArgError(number, __VA_ARGS__);                                                       \
    } while (0)
#define THAssertMsg(holds, ...)                                                                              \
    do {                                                                                                     \
        if (!(holds))                                                                                        \
            THError("Assertion `%s' failed. %s", #holds, ::cuweld_repairs::formatted(__VA_ARGS__).c_str());  \
    } while (0)
#define THAssert(holds) THAssertMsg(holds, "")
#define THMin(a, b) ((a) < (b) ? (a) : (b))
#define THMax(a, b) ((a) > (b) ? (a) : (b))
#endif
