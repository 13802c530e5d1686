# Every target does its own set-up. `make VENV=DIR ...` uses an environment that is ready, and leaves it alone.
ifeq ($(origin VENV),undefined)
VENV := .venv
READY := $(VENV)/ready
endif
BUILD ?= build/dev
WINDOWS := build/windows
DEMO_VENV := build/demo-venv
PYTHON := $(abspath $(VENV))/bin/python
export PATH := $(abspath $(VENV))/bin:$(PATH)
CORES := $(shell nproc)
C_FILES = $(shell find include src tests/unit tests/fuzz -name '*.[ch]')
# The clang-tidy on PyPI comes without stddef.h and its like. The analyser's default budget takes ten times as long.
TIDY = clang-tidy --quiet -p $(BUILD) $(addprefix --extra-arg=,-idirafter$(shell clang -print-resource-dir)/include \
	-Xclang -analyzer-config -Xclang max-nodes=20000)

COMMA := ,
# $(call compile,FOLDER,CMAKE OPTIONS[,TARGET])
compile = { test -f $(1)/build.ninja || cmake -S . -B $(1) -G Ninja -DCMAKE_BUILD_TYPE=RelWithDebInfo \
	-DCUWELD_TESTS=ON -DCMAKE_COMPILE_WARNING_AS_ERROR=ON -DPython_EXECUTABLE=$(PYTHON) $(2); } && \
	cmake --build $(1) $(if $(3),--target $(3))

.PHONY: dev demo test test-all test-sanitized test-threads test-windows windows-wheel fuzz lint lint-windows format docs bench clean

dev: $(READY)
	@$(call compile,$(BUILD))

.venv/ready: requirements-dev.txt scripts/set-up.sh
	scripts/set-up.sh dev .venv
	@touch $@

demo:
	scripts/set-up.sh demo $(DEMO_VENV)
	$(DEMO_VENV)/bin/python examples/saxpy/demo.py

# Those that have just run under the sanitizers are not run again.
test: SELECTION := -m "not slow and (unsanitized or not sanitized)"
test test-all: dev test-sanitized test-threads
	CUWELD_TEST_STAGE=$(BUILD)/stage $(PYTHON) -m pytest -n $(CORES) --dist loadfile $(SELECTION) $(PYTEST_ARGS)

# The C tests, and the tests that drive only the executable, under ASan and UBSan.
test-sanitized: $(READY)
	@$(call compile,build/sanitized,-DCUWELD_SANITIZERS=address$(COMMA)undefined -DCMAKE_BUILD_TYPE=Debug)
	ctest --test-dir build/sanitized --output-on-failure -j $(CORES)
	CUWELD_TEST_STAGE=build/sanitized/stage $(PYTHON) -m pytest -n $(CORES) -m "sanitized and not unsanitized and not slow"

# The scheduler under ThreadSanitizer, which in gcc 12 cannot start where addresses are as random as new kernels make them.
test-threads: $(READY)
	@$(call compile,build/threads,-DCUWELD_SANITIZERS=thread -DCMAKE_BUILD_TYPE=Debug,test_graph)
	setarch -R build/threads/test_graph

# Under Wine, with a real Windows Python. `PART=short` leaves out the slow tests, and the optimiser.
test-windows: WHEEL_TYPE := $(if $(PART),Debug)
test-windows: windows-wheel
	$(PYTHON) -m pytest tests/windows $(if $(PART),-m "not slow") $(PYTEST_ARGS)

$(WINDOWS)/ready: scripts/set-up-windows.sh | $(READY)
	scripts/set-up-windows.sh $(WINDOWS) $(PYTHON)
	@touch $@

windows-wheel: $(WINDOWS)/ready
	rm -rf $(WINDOWS)/dist
	_PYTHON_HOST_PLATFORM=win-amd64 $(PYTHON) -m pip wheel -q --no-deps --no-build-isolation -w $(WINDOWS)/dist . \
		-C build-dir=$(WINDOWS)/$(or $(WHEEL_TYPE),Release) -C cmake.build-type=$(or $(WHEEL_TYPE),Release) \
		-C cmake.toolchain-file=$(abspath cmake/mingw.cmake) -C cmake.define.CMAKE_COMPILE_WARNING_AS_ERROR=ON \
		-C cmake.define.CUWELD_WINDOWS_PYTHON=$(abspath $(WINDOWS))/python

fuzz: dev
	CUWELD_TEST_STAGE=$(BUILD)/stage FUZZ_SECONDS=$(or $(FUZZ_SECONDS),600) $(PYTHON) -m pytest -s tests/test_fuzz.py

lint: dev
	clang-format --dry-run --Werror $(C_FILES)
	ruff format --check .
	ruff check .
	mypy
	$(PYTHON) scripts/check_layout.py
	printf '%s\n' $(filter-out tests/fuzz/% src/os/win32/%,$(filter %.c,$(C_FILES))) | xargs -P $(CORES) -n 8 $(TIDY)

lint-windows: $(WINDOWS)/ready
	printf '%s\n' src/os/win32/*.c | xargs -P $(CORES) -I FILE \
		$(TIDY) FILE -- --target=x86_64-w64-mingw32 -std=c11 -I$(abspath include) -I$(abspath src)

format: $(READY)
	clang-format -i $(C_FILES)
	ruff format .

docs: dev
	$(BUILD)/stage/cuweld/bin/cuweld explain --list > docs/errors.md

bench: dev
	PYTHONPATH=$(abspath $(BUILD))/stage $(PYTHON) bench/run.py $(BENCH_ARGS)

clean:
	rm -rf build dist
