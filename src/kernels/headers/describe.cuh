// Has the compiler describe types, as constant data that types.c reads from the binary. It comes before the
// user's source, and its names end in an underscore so that -DN=4 or -DT=float leaves it alone. C++11.
#ifdef __CUDACC_RTC__
#define cuweld_offset(Type_, member_) __INTADDR__(&((Type_ *)0)->member_)
#define cuweld_data __device__
#define cuweld_unevaluated __device__
#else
#pragma GCC system_header
#define cuweld_offset(Type_, member_) __builtin_offsetof(Type_, member_)
#define cuweld_data __attribute__((visibility("default")))
#define cuweld_unevaluated
#endif

struct __half;
struct __nv_bfloat16;
struct CUstream_st;

// Each with its size and its format, as in types.h.
#define cuweld_widths(Each_, bits_, name_, format_)                                                          \
    Each_(__nv_fp##bits_##_##name_, 1, format_) Each_(__nv_fp##bits_##x2_##name_, 2, format_)                \
    Each_(__nv_fp##bits_##x4_##name_, 4, format_)
#define cuweld_small_floats(Each_)                                                                           \
    cuweld_widths(Each_, 8, e4m3, 10) cuweld_widths(Each_, 8, e5m2, 12) cuweld_widths(Each_, 8, e8m0, 14)    \
    cuweld_widths(Each_, 6, e2m3, 15) cuweld_widths(Each_, 6, e3m2, 16)                                      \
    Each_(__nv_fp4_e2m1, 1, 17) Each_(__nv_fp4x2_e2m1, 1, 18) Each_(__nv_fp4x4_e2m1, 2, 18)
#define cuweld_declare(Type_, size_, format_) struct Type_;
cuweld_small_floats(cuweld_declare)

namespace cuweld_glue {

// As TypeKind in types.h.
enum Kind_ {
    unusable_, void_, bool_, char_, int_, uint_, float_, bfloat_, complex_,
    pointer_, array_, struct_, stream_, incomplete_, function_, reference_, small_float_
};

template <unsigned kind_, unsigned long long size_ = 0, unsigned align_ = 1, unsigned long long more_ = 0>
struct Node_ {
    unsigned long long a_ = kind_, b_ = size_, c_ = align_, d_ = more_;
};

template <class First_, class... Rest_> struct Row_ {
    First_ first_;
    Row_<Rest_...> rest_;
};
template <class Last_> struct Row_<Last_> {
    Last_ last_;
};

template <class Type_> struct Same_ {
    typedef Type_ type_;
};
template <class Type_> struct Plain_ : Same_<Type_> {
    enum { is_const_ = 0 };
};
template <class Type_> struct Plain_<const Type_> : Same_<Type_> {
    enum { is_const_ = 1 };
};
template <class Type_> struct Plain_<volatile Type_> : Plain_<Type_> {};
template <class Type_> struct Plain_<const volatile Type_> : Plain_<const Type_> {};
template <class Type_> struct Plain_<Type_ *__restrict__> : Plain_<Type_ *> {};
template <class Type_> struct Plain_<Type_ *const __restrict__> : Plain_<Type_ *const> {};

// `depth_` counts the pointers followed, so that a struct that points to its own kind has an end.
template <class Type_, int depth_> struct Describe_;
template <class Type_, int depth_> using Of_ = typename Describe_<typename Plain_<Type_>::type_, depth_>::type_;
// Generated: a struct's node, and a Member_ for each name that a member may have.
template <class Type_, int depth_> struct Members_;

// This matches only a public, non-static data member that is no bit field. Its node is written out, since
// CUDA 12's NVRTC takes no offset as a template argument.
template <class Member_, class Class_> cuweld_unevaluated auto member_of_(Member_ Class_::*) -> Same_<Member_[1]>;
#define cuweld_member(name_, Probe_)                                                                         \
    template <class Type_, int depth_, class = void> struct Probe_ : Same_<Node_<0>> {};                     \
    template <class Type_, int depth_>                                                                       \
    struct Probe_<Type_, depth_, decltype(void(member_of_(&Type_::name_)))> {                                \
        struct Place_ {                                                                                      \
            unsigned long long a_ = 1, b_ = cuweld_offset(Type_, name_), c_ = 1, d_ = 0;                     \
        };                                                                                                   \
        typedef Row_<Place_, Of_<decltype(Type_::name_), depth_>> type_;                                     \
    };

enum Family_ { other_, enumeration_, record_, number_pair_, unknown_ };

template <class Type_, class = void> struct IsComplex_ {
    enum { value_ = 0 };
};
template <class Type_> struct IsComplex_<Type_, decltype(void(((const Type_ *)0)->imag()))> {
    enum { value_ = sizeof(Type_) == 2 * sizeof(((const Type_ *)0)->imag()) && sizeof(Type_) >= 8 };
};

template <class Type_, class = void> struct FamilyOf_ {
    enum { value_ = unknown_ };
};
template <class Type_> struct FamilyOf_<Type_, decltype(void(sizeof(Type_)))> {
    enum {
        value_ = __is_enum(Type_) ? enumeration_
                 : !(__is_class(Type_) || __is_union(Type_)) || !__has_trivial_destructor(Type_) ||
                         __is_polymorphic(Type_)
                     ? other_
                 : IsComplex_<Type_>::value_ ? number_pair_
                                             : record_
    };
};

template <class Type_, int depth_, int family_> struct ByFamily_ : Same_<Node_<unusable_>> {};
template <class Type_, int depth_> struct ByFamily_<Type_, depth_, unknown_> : Same_<Node_<incomplete_>> {};
template <class Type_, int depth_>
struct ByFamily_<Type_, depth_, enumeration_> : Describe_<__underlying_type(Type_), depth_> {};
template <class Type_, int depth_>
struct ByFamily_<Type_, depth_, number_pair_> : Same_<Node_<complex_, sizeof(Type_), alignof(Type_)>> {};
template <class Type_, int depth_> struct ByFamily_<Type_, depth_, record_> : Members_<Type_, depth_> {};
template <class Type_>
struct ByFamily_<Type_, 2, record_> : Same_<Node_<struct_, sizeof(Type_), alignof(Type_)>> {};

template <class Type_, int depth_> struct Describe_ : ByFamily_<Type_, depth_, FamilyOf_<Type_>::value_> {};

#define cuweld_scalar(Type_, kind_, size_)                                                                   \
    template <int depth_> struct Describe_<Type_, depth_> : Same_<Node_<kind_, size_, size_ ? size_ : 1>> {};
cuweld_scalar(void, void_, 0)
cuweld_scalar(bool, bool_, 1)
cuweld_scalar(char, char_, 1)
cuweld_scalar(signed char, int_, 1)
cuweld_scalar(unsigned char, uint_, 1)
cuweld_scalar(short, int_, 2)
cuweld_scalar(unsigned short, uint_, 2)
cuweld_scalar(char16_t, uint_, 2)
cuweld_scalar(char32_t, uint_, 4)
cuweld_scalar(int, int_, 4)
cuweld_scalar(unsigned, uint_, 4)
cuweld_scalar(long, int_, sizeof(long))
cuweld_scalar(unsigned long, uint_, sizeof(long))
cuweld_scalar(long long, int_, 8)
cuweld_scalar(unsigned long long, uint_, 8)
cuweld_scalar(float, float_, 4)
cuweld_scalar(double, float_, 8)
cuweld_scalar(__half, float_, 2)
cuweld_scalar(__nv_bfloat16, bfloat_, 2)
cuweld_scalar(CUstream_st *, stream_, 8)
#define cuweld_small_float(Type_, size_, format_)                                                            \
    template <int depth_> struct Describe_<Type_, depth_> : Same_<Node_<small_float_, size_, size_, format_>> {};
cuweld_small_floats(cuweld_small_float)

template <class Type_, int depth_>
struct Describe_<Type_ *, depth_>
    : Same_<Row_<Node_<pointer_, 8, 8, Plain_<Type_>::is_const_>, Of_<Type_, (depth_ < 2 ? depth_ + 1 : 2)>>> {};
template <class Result_, class... Types_, int depth_>
struct Describe_<Result_ (*)(Types_...), depth_> : Same_<Node_<unusable_>> {};
template <class Type_, decltype(sizeof 0) count_, int depth_>
struct Describe_<Type_[count_], depth_>
    : Same_<Row_<Node_<array_, sizeof(Type_[count_]), alignof(Type_), count_>, Of_<Type_, depth_>>> {};
template <class Type_, int depth_> struct Describe_<Type_ &, depth_> : Same_<Node_<unusable_>> {};
template <class Type_, int depth_> struct Describe_<Type_ &&, depth_> : Same_<Node_<unusable_>> {};
template <class Type_, int depth_> struct Describe_<const Type_ &, depth_> : Same_<Row_<Node_<reference_>, Of_<Type_, depth_>>> {};

template <class Type_> cuweld_unevaluated auto variable_at_(Type_ *) -> Of_<Type_, 0>;
template <class Result_, class... Types_>
cuweld_unevaluated auto signature_of_(Result_ (*)(Types_...))
    -> Row_<Node_<function_, 0, 1, sizeof...(Types_)>, Of_<Result_, 0>, Of_<Types_, 0>...>;

} // namespace cuweld_glue

#define cuweld_describe(name_, ...)                                                                          \
    typedef __VA_ARGS__ name_##_type;                                                                        \
    extern "C" cuweld_data const name_##_type name_ = name_##_type();
