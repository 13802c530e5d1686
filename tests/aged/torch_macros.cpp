// repairs: AT_CHECK; AT_WARN; CHECK_EQ; AT_DISPATCH with type(); AT_DISPATCH_ALL_TYPES_AND_HALF; TH; THBlas
#include <ATen/ATen.h>
#include <TH/TH.h>
#include <c10/util/Logging.h>

template <typename Error, typename Function> bool throws(const char *text, Function function) {
    try {
        function();
    } catch (const Error &error) {
        return strstr(error.what(), text);
    }
    return false;
}

static bool checks() {
    CHECK_EQ(1, 1) << "unequal";
    return throws<c10::Error>("size 3", [] { AT_CHECK(false, "size ", 3); }) &&
           throws<c10::IndexError>("at 4", [] { AT_INDEX_ERROR("at ", 4); }) &&
           throws<c10::Error>("invalid argument 2: got 5", [] { THArgCheck(false, 2, "got %d", 5); }) &&
           throws<c10::Error>("1 > 2", [] { THAssert(1 > 2); });
}

static bool dispatch() {
    at::Tensor wide = at::zeros(1, at::kDouble), half = at::zeros(1, at::kHalf);
    size_t sizes = AT_DISPATCH_FLOATING_TYPES(wide.type(), "wide", [] { return sizeof(scalar_t); });
    return sizes + AT_DISPATCH_ALL_TYPES_AND_HALF(half.type(), "half", [] { return sizeof(scalar_t); }) == 10;
}

// Column by column: a is [[1, 3, 5], [2, 4, 6]], with a row of padding.
static bool blas() {
    float a[] = {1, 2, 0, 3, 4, 0, 5, 6, 0}, c[] = {NAN, NAN, NAN, NAN}, x[] = {1, 0, 10}, y[] = {1, 1, 1};
    THFloatBlas_gemm('n', 't', 2, 2, 3, 2.0f, a, 3, a, 3, 0.0f, c, 2);
    THFloatBlas_gemv('t', 2, 3, 1.0f, a, 3, x, 2, 1.0f, y, 1);
    return c[0] == 70 && c[1] == 88 && c[3] == 112 && y[0] == 22 && y[2] == 66 && THFloatBlas_dot(3, a, 3, x, 1) == 51;
}

extern "C" int check() { return checks() && dispatch() && blas(); }
