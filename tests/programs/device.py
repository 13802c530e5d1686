"""Features of CUDA: execution spaces, and variables in device memory."""

from .writer import feature


@feature("device", weight=4)
def execution_space(w):
    """nvcc gives a function the spaces of all its declarations, so the host can call each of these."""
    both = "__host__ __device__"
    first, second = w.pick(
        "spaces",
        [
            (both, "__device__"),
            (both, "__device__"),
            (both, both),
            (both, "__host__"),
            (both, ""),
            ("__device__ __host__", "__attribute__((device))"),
        ],
    )
    body = w.pick(
        "body",
        [
            "{ return x + $right; }",
            "{ return [=] { return x + $right; }(); }",
            "{\n#ifdef __CUDA_ARCH__\nreturn x + $right;\n#else\nreturn x - $right;\n#endif\n}",
        ],
    )
    *declarations, call = w.pick(
        "form",
        [
            (f"{first} int $step(int);", f"{second} int $own$step(int x) {body}", "$q$step(1)"),
            (f"static {first} int $step(int);", f"static {second} int $step(int x) {body}", "$q$step(1)"),
            (
                f"struct $S {{ {first} int $m(int); }};",
                f"{second} int $own$S::$m(int x) {body}",
                "$q$S().$m(1)",
            ),
            (
                f"struct $S {{ struct In {{ {first} int operator()(int); }}; }};",
                f"inline {second} int $own$S::In::operator()(int x) {body}",
                "$q$S::In()(1)",
            ),
            (
                f"template <class X> struct $S {{ static {first} int $m(X); }};",
                f"template <class X> {second} int $own$S<X>::$m(X x) {body}",
                "$q$S<int>::$m(1)",
            ),
            (
                f"template <class X> {first} int $step(X);",
                f"template <class X> {second} int $step(X x) {body}",
                "$q$step(1)",
            ),
        ],
    )
    w.add(*declarations)
    return w.value(call)


@feature("host", weight=5)
def device_variable(w):
    """Only host code names the variable, which must be in the device's data all the same."""
    w.place = w.pick("first place", [3, 1, 0])
    space = w.pick("space", ["__device__", "__constant__", "static __device__"])
    declarations, name = w.pick(
        "form",
        [
            ([f"{space} int $datum = $const;"], "$datum"),
            ([f"{space} int $other = 0, $datum{{$const}};"], "$datum"),
            ([f"template <class X> {space} X $datum = X($const);"], "$datum<Y>"),
            (
                [
                    "template <class X> __device__ X $datum = $wrong;",
                    "template <> __device__ int $datum<int> = $const;",
                ],
                "$datum<Y>",
            ),
        ],
    )
    read = f"Y y = 0; if (has_gpu) cudaMemcpyFromSymbol(&y, {name}, sizeof y); return y;"
    *readers, call = w.pick(
        "reader",
        [
            (f"inline int $fetch() {{ using Y = int; {read} }}", "$q$fetch()"),
            (f"template <class Y> int $fetch() {{ {read} }}", "$q$fetch<int>()"),
            (
                f"struct $Context {{ template <class Y> int $m(Y) {{ {read} }} }};",
                "inline $Context &$context() { static $Context c; return c; }",
                "$q$context().$m(0)",
            ),
            (f"static auto $fetch = [](auto x) {{ using Y = decltype(x); {read} }};", "$q$fetch(0)"),
        ],
    )
    w.add(*declarations, *readers)
    return w.value(call)
