// torch's own number types, for describe.cuh.
#include <c10/util/BFloat16.h>
#include <c10/util/Half.h>
namespace cuweld_glue {
cuweld_scalar(c10::Half, float_, 2) cuweld_scalar(c10::BFloat16, bfloat_, 2)
}
#if __has_include(<c10/util/Float8_e4m3fn.h>)
#include <c10/util/Float8_e4m3fn.h>
#include <c10/util/Float8_e5m2.h>
namespace cuweld_glue {
cuweld_small_float(c10::Float8_e4m3fn, 1, 10) cuweld_small_float(c10::Float8_e5m2, 1, 12)
}
#endif
