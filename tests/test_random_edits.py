"""After any run of edits, an incremental build is the program that a clean stock build gives."""

import json
import random
import shutil

import pytest

# Each @name@ is a place that an edit fills with one of that name's choices.
FILES = {
    "shared.cuh": """\
#pragma once
#include <cassert>
#include <cstdio>
@header_include@
#ifndef EXTRA
#define EXTRA 0
#endif
constexpr int TILE = @tile@;
template <int N> __device__ float table = N;
struct Settings { @fields@ };
template <class T> __host__ __device__ T shape(T x) { return @shape@; }
int describe(Settings settings);
""",
    "kernels.cu": """\
#include "shared.cuh"
@include@
__constant__ float weights[2] = {1, @weight@};
namespace {
__device__ float helper(float x) { return @helper@; }
__global__ void hidden(float *x) { x[0] = helper(x[1]) + EXTRA; }
}
template <class T> __global__ void apply(T *x, Settings settings) {
    __shared__ T tile[TILE];
    tile[threadIdx.x] = shape(x[threadIdx.x]) * settings.gain;
    @statement@
    x[threadIdx.x] = tile[TILE - 1 - threadIdx.x];
}
template <class T> void launch() { apply<T><<<@blocks@, TILE>>>(nullptr, Settings{}); }
int main(int count, char **) {
    if (count > 5) {
        hidden<<<1, 1>>>(nullptr);
        @launches@
    }
    std::printf("%d %d %d %d\\n", __LINE__, describe(Settings{}), shape(@argument@), __COUNTER__);
}
""",
    "host.cpp": """\
#include <cuda_runtime.h>
#include <string>
#include "shared.cuh"
static int started = std::printf("@greeting@\\n");
int describe(Settings settings) { return @description@ + __LINE__ + EXTRA + started; }
""",
}
CHOICES = {
    "kernel": {
        "statement": [
            "__syncthreads();",
            "assert(x);",
            "tile[0] += table<3>;",
            "tile[0] += table<4> * weights[1];",
            'printf("%d\\n", __LINE__);',
            "{ auto twice = [](T v) { return v + v; }; tile[1] = twice(tile[0]); }",
            "{ static int calls; atomicAdd(&calls, 1); }",
            "tile[0] = __COUNTER__ + __CUDA_ARCH_LIST__;",
        ],
        "helper": ["x", "sinf(x)", "x / weights[0]", "table<1> * x"],
        "weight": ["2", "3", "0.5"],
    },
    "host": {
        "launches": ["launch<float>();", "launch<double>();", "launch<int>(); launch<float>();", ""],
        "blocks": ["1", "2", "sizeof(T)"],
        "argument": ["3", "4", "count"],
        "description": ["sizeof settings", "settings.gain", "int(std::to_string(TILE).size())"],
        "greeting": ["hello", "howdy"],
        "include": ["", "#include <vector>", "#include <cuda_fp16.h>", "#define assert_enabled 1"],
    },
    "header": {
        "tile": ["32", "64", "128"],
        "shape": ["x", "x * x", "x + __LINE__", "x - EXTRA"],
        "fields": ["int gain = 2;", "char pad = 0; int gain = 2;", "short gain = 3;"],
        "header_include": ["", "#include <cmath>", "#undef EXTRA"],
    },
    "flag": {
        "flag": [
            "-DEXTRA=0",
            "-DEXTRA=7",
            "-DNDEBUG",
            "--lineinfo",
            "--cuda-flags=--use_fast_math",
            "--cflags=-O0",
        ]
    },
    "architecture": {"arch": ["sm_80", "sm_90", "sm_80,sm_90", "sm_86+PTX"]},
}


class Project:
    def __init__(self, box, seed):
        self.box, self.random, self.folder = box, random.Random(seed), box.path / "0"
        self.lines = {name: text.splitlines() for name, text in FILES.items()}
        self.values = {
            name: self.random.choice(all) for kind in CHOICES.values() for name, all in kind.items()
        }
        self.folder.mkdir()

    def edit(self):
        kind = self.random.choice([*CHOICES, "kernel", "host", "line", "line", "comment", "move"])
        lines = self.random.choice(list(self.lines.values()))
        at = self.random.randrange(len(lines))
        if kind == "line":
            lines.insert(at, "")
        elif kind == "comment":
            lines[at] += " /* noted */"
        elif kind == "move":
            self.folder = self.folder.rename(self.folder.with_name(str(int(self.folder.name) + 1)))
        else:
            name = self.random.choice(list(CHOICES[kind]))
            self.values[name] = self.random.choice([v for v in CHOICES[kind][name] if v != self.values[name]])
        return kind

    def save(self):
        for name, lines in self.lines.items():
            text, path = "\n".join(lines) + "\n", self.folder / name
            for place, value in self.values.items():
                text = text.replace(f"@{place}@", value)
            if not path.exists() or path.read_text() != text:
                path.write_text(text)

    def build(self, output, **env):
        options = [
            "--kind=exe",
            self.values["flag"],
            "--arch",
            self.values["arch"],
            "-o",
            self.box.root / output,
        ]
        built = self.box.build("kernels.cu", "host.cpp", *options, cwd=self.folder, env=env)
        assert built["fallbacks"] == []
        return built["module"]


@pytest.mark.parametrize(
    ("seed", "edits"), [(0, 4), *(pytest.param(seed, 25, marks=pytest.mark.slow) for seed in range(1, 9))]
)
def test_incremental_builds_equal_clean_stock_builds(box, seed, edits):
    project, history = Project(box, seed), []
    project.save()
    project.build("tuned")
    for _ in range(edits):
        history.append(project.edit())
        project.save()
        shutil.rmtree(box.root / "clean", ignore_errors=True)
        tuned = project.build("tuned")
        stock = project.build("stock", CUWELD_PLAIN="1", CUWELD_CACHE_DIR=box.root / "clean")
        report = json.loads(box.cuweld("verify", "--binaries", stock, tuned, "--json", status=None).stdout)
        assert report["verdict"] == "same", (report, history, project.values)
        assert box.run(tuned).stdout == box.run(stock).stdout, (history, project.values)
