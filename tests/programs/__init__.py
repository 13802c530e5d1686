"""A seeded generator of C++ and CUDA programs, whose builds by cuweld are compared with stock builds.

A program is several chains of features. A feature is one way in which code acts without being named, written
so that losing a declaration would still compile and give another value. Each feature's value feeds the
next, and a context (a function, a lambda, a kernel) uses the last.

    cd tests && python -m programs --seeds 0:2000 --jobs 16 --json report.json
"""
