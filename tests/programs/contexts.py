"""The code that uses a chain's value: it defines `int hostN()`, and for a kernel `void launchN(int *)`."""


def use_on_host(w, value):
    w.place = max(value.place, w.pick("first place", [3, 3, 0]))
    forms = [
        ("", "$V"),
        ("template <class X> int $user(X x) { return x + $V; }", "$user(0)"),
        ("static auto $user = [] { return $V; };", "$user()"),
        ("static auto $user = [](auto x) { return x + $V; };", "$user(0)"),
        ("struct $User { template <class X> int $m(X x) { return x + $V; } };", "$User().$m(0)"),
        ("struct $User { int $m = $V; };", "$User().$m"),
        ("inline int $user(int x = $V) { return x; }", "$user()"),
        (
            "inline auto $user() { struct Local { static int f() { return $V; } }; return Local(); }",
            "$user().f()",
        ),
    ]
    if value.constant:
        forms.append(("template <int N = $V> struct $User { enum { $m = N }; };", "$User<>::$m"))
        forms.append(("enum $User { $before = $V, $after };", "$after"))
    declaration, call = w.pick("host context", forms)
    w.add(declaration)
    w.add(f"int $host() {{ return {call} + $right; }}", place="source")


def kernel_body(w, value):
    forms = [
        ("", "*p = $V + $right;"),
        ("__device__ int $helper() { return $V + $right; }", "*p = $helper();"),
        (
            "template <class X> __device__ __noinline__ X $helper(X x) { return x + $V + $right; }",
            "*p = $helper(*p);",
        ),
        (
            "struct $Helper { template <class X> __device__ void $m(X *p) { *p = $V + $right; } };",
            "$Helper().$m(p);",
        ),
        ("", "*p = [] { return $V + $right; }();"),
        ("", "[](auto *q) { *q = $V + $right; }(p);"),
    ]
    if value.constant:
        loop = "for (int i = 0; i < p[1] + 9; i++) *p = *p * 3 % 1000 + $right;"
        forms += [
            ("", "constexpr int n = $V; *p = n + $right;"),
            ("constexpr int $copy = $V;", "*p = $copy + $right;"),
            ("__constant__ int $table[] = {$V, $right};", "*p = $table[p[1]] + $table[1];"),
            ("constexpr int $factor = $V % 5 + 2;", f"\n#pragma unroll $factor\n{loop}"),
            ("enum { $factor = $V % 5 + 2 };", f'_Pragma("unroll ($factor)") {loop}'),
            (
                "const int $bytes = $V % 999 + 1;",
                "__shared__ volatile char s[$bytes]; s[p[1]] = 1; *p = s[0] + sizeof s + $right;",
            ),
        ]
    declaration, statements = w.pick("device context", forms)
    w.add(declaration)
    return statements


def use_in_kernel(w, value):
    w.place = max(value.place, w.pick("kernel place", [3, 3, 1]))
    w.place += w.place == 2  # a library's kernel would turn the device pass's own narrowing off
    body = kernel_body(w, value)
    bounds = w.pick("bounds", ["", "", "__launch_bounds__(($V % 8 + 1) * 32)" * value.constant])
    kernel = f"__global__ void {bounds} $kernel(int *p) {{ {body} }}"
    template = f"template <class Y> {kernel}"
    launch = "$kernel<Y><<<1, 1>>>(p);"
    forms = [
        (kernel, "$kernel<<<1, 1>>>(p);"),
        (kernel, "$kernel<<<1, 1>>>(p);"),
        (f"static {kernel}", "$kernel<<<1, 1>>>(p);"),
        (f"namespace {{ {kernel} }}", "$kernel<<<1, 1>>>(p);"),
        (template, "$kernel<int><<<1, 1>>>(p);"),
        (template, "template __global__ void $kernel<char>(int *);", "$kernel<char><<<1, 1>>>(p);"),
        (template, "void *all[] = {&p}; cudaLaunchKernel((void *)$kernel<long>, 1, 1, all);"),
        (template, f"template <class Y> void $start(Y, int *p) {{ {launch} }}", "$start(1.f, p);"),
        (
            template,
            f"struct $Start {{ template <class Y> void $go(Y, int *p) {{ {launch} }} }};",
            "$Start().$go(0, p);",
        ),
        (
            template,
            f"template <class Y> struct $Start {{ int *p; ~$Start() {{ {launch} }} }};",
            "$Start<int>{p};",
        ),
        (template, f"[p](auto y) {{ using Y = decltype(y); {launch} }}('a');"),
        (
            template,
            "struct $Task { virtual void $go(int *) {} };",
            f"template <class Y> struct $Start : $Task {{ void $go(int *p) {{ {launch} }} }};",
            "$Start<short> start; static_cast<$Task &>(start).$go(p);",
        ),
    ]
    # Extended lambdas change how the whole unit is built, so they are a choice of the program's.
    if w.draft.pick("extended lambdas", [False, False, False, True]):
        w.draft.cuda_flags.add("--extended-lambda")
        each = "template <class F> __global__ void $each(F f, int *p) { f(p); }"
        forms += [(each, f"$each<<<1, 1>>>([] __device__(int *p) {{ {body} }}, p);")] * 6
    *declarations, statements = w.pick("launch", forms)
    w.add(*declarations)
    w.add(f"void $launch(int *p) {{ {statements} }}", place="source")


def use(w, value):
    """Returns the statements for `main`."""
    w.at_file_scope()
    w.words["V"] = value.text
    statements = []
    if not w.device or w.pick("also on host", [True, True, True, False]):
        use_on_host(w, value)
        statements.append(w.expand('printf("$host %d\\n", $host());'))
    if w.device:
        use_in_kernel(w, value)
        statements.append(w.expand('if (has_gpu) show("$launch", $launch);'))
    return statements
