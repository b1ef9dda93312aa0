# The front door. Every target does its own set-up; see scripts/setup.sh.

# release, dev, asan or tsan
PRESET ?= release
BUILD := $(if $(filter release,$(PRESET)),build,build/$(PRESET))
JOBS ?= $(shell nproc)

# With a shell of its own, make before 4.4 too looks up commands on the PATH below.
SHELL := bash
export PATH := $(CURDIR)/.deps/bin:$(PATH)
export CCACHE_BASEDIR := $(CURDIR)
# Without this, ccache skips every file that uses precompiled headers.
export CCACHE_SLOPPINESS := pch_defines,time_macros

.PHONY: build everything run dist docs pythons test test-sanitizers test-torch test-vm test-install test-aarch64 \
  check-macos fuzz bench soak hardware-check lint format clean
.DEFAULT_GOAL := build

.deps/toolchain.cmake: environment.yml scripts/setup.sh
	scripts/setup.sh

$(BUILD)/build.ninja: .deps/toolchain.cmake CMakePresets.json
	cmake --preset $(PRESET) --fresh --log-level=WARNING

build: $(BUILD)/build.ninja
	cmake --build --preset $(PRESET) -j $(JOBS) --target gpuvane gpuvane_api

everything: $(BUILD)/build.ninja
	cmake --build --preset $(PRESET) -j $(JOBS)

run: build
	cmake --build --preset $(PRESET) -j $(JOBS) --target simulator
	@scripts/demo.sh $(BUILD)

# The tarball and the wheels, in dist/; then their check, which needs the simulator.
dist: $(BUILD)/build.ninja
	scripts/dist.sh $(JOBS)
	cmake --build --preset $(PRESET) -j $(JOBS) --target simulator
	GPUVANE_BUILD=$(BUILD) pytest tests/install/check_dist.py

docs: build
	$(BUILD)/gpuvane manual --format markdown > docs/commands.md

# Glances is for the test of its plugin. conda-forge's is too old to take one.
.deps/glances/installed: .deps/toolchain.cmake
	python -m venv --clear .deps/glances
	.deps/glances/bin/pip install --quiet --disable-pip-version-check 'glances==4.5.*'
	touch $@

# Every CPython whose stacks are read. The set-up empties .deps, so it has to come first.
pythons: .deps/toolchain.cmake
	scripts/install_pythons.sh

# Most of these tests wait for a simulated driver, so more of them run at once than there are cores.
PYTEST := pytest -n 5 --dist worksteal
test: everything .deps/glances/installed
	ctest --preset $(PRESET) -j $(JOBS)
	GPUVANE_BUILD=$(BUILD) $(PYTEST)

# The part of `make test PRESET=asan` and `PRESET=tsan` for which CI has time: every parser and most commands under
# AddressSanitizer, and the engine under ThreadSanitizer.
ASAN_TESTS := tests/history tests/importers tests/ssh tests/prometheus/test_export.py \
  $(patsubst %,tests/cli/test_%.py,compare hostile_text intel_gpu_top monitor probe recording report smi status) \
  $(patsubst %,tests/launch/test_%.py,bench run submit sweep)
test-sanitizers:
	$(MAKE) PRESET=asan build/asan/build.ninja
	cmake --build --preset asan -j $(JOBS) --target gpuvane simulator fault_shim fuzz play_history
	build/asan/fuzz/fuzz fuzz/seeds
	GPUVANE_BUILD=build/asan $(PYTEST) $(ASAN_TESTS)
	$(MAKE) PRESET=tsan build/tsan/build.ninja
	cmake --build --preset tsan -j $(JOBS) --target engine_test
	RC_PARAMS=seed=1 build/tsan/tests/engine/engine_test --gtest_brief=1

.deps/torch/installed: .deps/toolchain.cmake scripts/install_torch.sh
	scripts/install_torch.sh
	touch $@

# Real PyTorch jobs, which want two cores to themselves. With ARGS only one scorer runs: that of planted faults, or after
# the word `leaks` that of leaking lines. ARGS=--help and ARGS='leaks --help' list their options.
test-torch: $(BUILD)/build.ninja .deps/torch/installed
	cmake --build --preset $(PRESET) -j $(JOBS) --target gpuvane simulator _native
ifeq ($(ARGS),)
	GPUVANE_BUILD=$(BUILD) pytest -n 2 tests/torch_probe/check_harmless.py tests/training/check_frameworks.py
	PYTHONPATH=tests python -m torch_jobs.leaks --build $(BUILD)
endif
ifeq ($(firstword $(ARGS)),leaks)
	PYTHONPATH=tests python -m torch_jobs.leaks --build $(BUILD) $(wordlist 2,$(words $(ARGS)),$(ARGS))
else
	PYTHONPATH=tests python -m torch_jobs --build $(BUILD) $(ARGS)
endif

# What needs another kernel than this machine's, under QEMU: Yama, cgroup v2 and the OOM killer.
test-vm: $(BUILD)/build.ninja
	cmake --build --preset $(PRESET) -j $(JOBS) --target gpuvane simulator
	scripts/test_vm.sh $(BUILD)

# Builds the Python package from nothing, as a user's pip does, in fresh virtual environments. It takes minutes.
test-install: $(BUILD)/build.ninja
	cmake --build --preset $(PRESET) -j $(JOBS) --target simulator
	GPUVANE_BUILD=$(BUILD) pytest tests/install/check_pip.py

# A static build for 64-bit Arm, tested under QEMU, and a compile-only check for macOS.
test-aarch64: .deps/toolchain.cmake
	scripts/test_aarch64.sh $(JOBS)

check-macos: .deps/toolchain.cmake
	scripts/check_macos.sh $(JOBS)

FUZZ_SECONDS ?= 30
fuzz: .deps/toolchain.cmake
	fuzz/run.sh $(JOBS) $(FUZZ_SECONDS) $(FUZZ_TARGETS)

build/peers/installed: bench/requirements.txt .deps/toolchain.cmake
	python -m venv --clear build/peers
	build/peers/bin/pip install --quiet --disable-pip-version-check -r $<
	touch $@

# ARGS=--help lists the options of this target and the next.
bench: build build/peers/installed
	cmake --build --preset $(PRESET) -j $(JOBS) --target simulator floor client_scan soak top_soak play_history _native
	python -m bench --build $(BUILD) $(ARGS)

# monitor, export, history, sweep and submit under ThreadSanitizer, side by side, with random faults for SOAK_SECONDS.
SOAK_SECONDS ?= 300
SOAK_SEED ?= 1
soak: .deps/toolchain.cmake
	test -f build/tsan/build.ninja || cmake --preset tsan --log-level=WARNING
	cmake --build --preset tsan -j $(JOBS) --target gpuvane simulator fault_shim
	GPUVANE_BUILD=build/tsan SOAK_SECONDS=$(SOAK_SECONDS) SOAK_SEED=$(SOAK_SEED) pytest -n 6 -rP tests/faults/soak.py tests/faults/soak_submit.py

# The folder is all that another machine needs. The Python must be the user's own, which has PyTorch.
KIT := build/hardware-check
PYTHON ?= PATH=$${PATH\#*:} python3
hardware-check: build
	rm -rf $(KIT)/hardware_check && mkdir -p $(KIT)/hardware_check
	cp bench/hardware_check/*.py $(KIT)/hardware_check
	cp $(BUILD)/gpuvane "$$(python -c 'import pynvml; print(pynvml.__file__)')" $(KIT)
	@echo "To check another machine, copy $(KIT) there and run in it: python3 -m hardware_check"
	cd $(KIT) && $(PYTHON) -m hardware_check $(ARGS)

lint: $(BUILD)/build.ninja
	scripts/lint.sh $(BUILD)

format: .deps/toolchain.cmake
	scripts/lint.sh --fix

clean:
	rm -rf build dist .dist
