# Each of these targets first installs whatever it needs on Debian or Ubuntu.
#   make demo    converts MiniLM and ranks sentences with it
#   make web     builds the JavaScript module into build/wasm/web
#   make web-demo  puts a page that classifies photos and searches sentences into build/web-demo
#   make check   runs the C++ suites; it needs no network, Python packages or test data
#   make test    runs those and the comparisons with other runtimes
#   make test-package  installs and packs librt, and builds apps with it outside the clone
#   make test-toolchain  builds and tests with the compiler in CXX and the libraries in LIBRARIES
#   make install installs the libraries and tools under PREFIX
#   make package makes a .deb and a .tar.gz in build/release
#   make board-packages  makes static programs, a .deb and a wheel for ARM boards in build/packages
#   make bench   times librt beside ONNX Runtime, OpenVINO, LiteRT and llama.cpp; draws the chart
#   make bench-language  times SmolLM2 in 8 and 4 bits beside llama.cpp
#   make bench-speech  times Whisper beside CTranslate2, and Piper beside ONNX Runtime
#   make bench-kernels  times single layers beside oneDNN
#   make bench-wasm  times each WebAssembly kernel set under wasmtime beside the native build
#   make bench-scaling  checks that time grows no faster than the work
#   make bench-growth  checks that converting and loading grow no faster than the model
#   make accuracy  scores quantized models beside ONNX Runtime and OpenVINO; needs RT_TEST_DATA
#   make accuracy-no-data  compares conversions without data with their sources; needs it too
#   make zoo     compares real models with their own runtimes, for docs/models.md; needs it too
#   make accuracy-text  compares text models from the hub with transformers; needs it too
#   make bench-arm  estimates cycles on ARM cores beside LiteRT and ONNX Runtime, under QEMU
#   make bench-riscv  counts instructions on RISC-V with and without vectors, under QEMU
#   make bench-board  times librt on this board beside whichever peers are installed
#   make cross   builds for the other targets, and tests each briefly under its emulator
#   make cross-all  adds the long tests: every kernel suite, whole models, the browser and packages
#   make board-libraries  fetches the libraries that a board's rt links for photos, text and sound
#   make windows builds rt.exe and rt.dll into build/windows/bin
#   make fuzz    fuzzes the readers of models and text briefly, from the seeds that `make test` leaves
#   make lint    checks format, naming, types and the direction of includes
#   make tools   builds convert and rt into build/release/bin
#   make build   builds everything into build/release/bin
# CMAKE_FLAGS, PYTEST_FLAGS, FUZZ_FLAGS, BENCH_FLAGS and ACCURACY_FLAGS are passed on. Models and
# the Python environments are kept outside the clone, in CACHE.

CACHE := $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/librt
VENV := $(CACHE)/venv
PEERS := $(CACHE)/peers-venv
MINILM := $(CACHE)/models/minilm
MINILM_URL := https://huggingface.co/Xenova/all-MiniLM-L6-v2/resolve/main
BIN := build/release/bin
DEMO := build/demo
PREFIX ?= /usr/local

PHOTO_PACKAGES := libturbojpeg0-dev libpng-dev zlib1g-dev libwebp-dev libexif-dev
BUILD_PACKAGES := build-essential cmake ninja-build ccache curl ca-certificates libespeak-ng-dev \
  libxsimd-dev libflatbuffers-dev flatbuffers-compiler libdnnl-dev doctest-dev libcli11-dev \
  libfmt-dev libzip-dev libprotobuf-dev protobuf-compiler libstb-dev nlohmann-json3-dev \
  libutf8proc-dev libonig-dev libyaml-cpp-dev libcsv-dev libsimde-dev pkg-config \
  libutfcpp-dev libtiff-dev libsndfile1-dev libsamplerate0-dev $(PHOTO_PACKAGES)
PYTHON_PACKAGES := python3-dev python3-venv espeak-ng time
# With the libraries that it and the peers' wheels load.
ARM_PYTHON_PACKAGES = $(foreach python,$(shell py3versions -d), \
  $(python)-minimal lib$(python)-minimal lib$(python)-stdlib) \
  libc6 libstdc++6 libgcc-s1 zlib1g libexpat1 libffi8
export RT_CLANG_VERSION ?= 22
CLANG_PACKAGES := clang-$(RT_CLANG_VERSION) libclang-rt-$(RT_CLANG_VERSION)-dev
LINT_PACKAGES := $(CLANG_PACKAGES) clang-format clang-tidy-$(RT_CLANG_VERSION)

CXX_FILES = $(shell find . -path ./build -prune -o -path './.*' -prune -o \
  \( -name '*.cpp' -o -name '*.c' -o -name '*.h' \) -print)

.PHONY: demo check test test-package test-toolchain install package fuzz lint build tools installed \
  configure python quantizers peers arm-peers bench bench-language bench-speech bench-kernels \
  bench-wasm bench-scaling bench-growth bench-arm bench-riscv bench-board accuracy accuracy-text \
  accuracy-no-data zoo
.NOTPARALLEL:

demo: configure
	cmake --build --preset release --target convert semantic_search
	@cmake/download.sh $(MINILM_URL)/onnx/model.onnx "$(MINILM)/model.onnx"
	@cmake/download.sh $(MINILM_URL)/tokenizer.json "$(MINILM)/tokenizer.json"
	@mkdir -p $(DEMO)
	$(BIN)/convert "$(MINILM)/model.onnx" -o $(DEMO)/minilm-float.rtm --quantize none \
	  --dim sequence_length=1:256 --tokenizer "$(MINILM)/tokenizer.json"
	$(BIN)/convert "$(MINILM)/model.onnx" -o $(DEMO)/minilm-int8.rtm \
	  --dim sequence_length=1:256 --tokenizer "$(MINILM)/tokenizer.json"
	$(BIN)/semantic_search $(DEMO)/minilm-float.rtm $(DEMO)/minilm-int8.rtm

include toolchains/cross.mk

check: build
	ctest --preset release --parallel $$(nproc)

test: check python
	OMP_WAIT_POLICY=passive "$(VENV)/bin/python" -m pytest -n auto --maxprocesses 4 --dist loadfile \
	  $(PYTEST_FLAGS)

test-package: installed python
	@cmake/install_packages.sh git file
	OMP_WAIT_POLICY=passive "$(VENV)/bin/python" -m pytest -n 2 --dist loadgroup tests/package \
	  $(PYTEST_FLAGS)

# CMake keeps the compiler and the libraries that it first found, so this starts afresh.
test-toolchain:
	@cmake/install_packages.sh $(BUILD_PACKAGES)
	rm -rf build/toolchain
	cmake --preset release -B build/toolchain --log-level=WARNING -DCMAKE_CXX_COMPILER=$(CXX) \
	  -DCMAKE_PREFIX_PATH="$(LIBRARIES)" $(CMAKE_FLAGS)
	cmake --build build/toolchain --target convert rt_tool kernel_tests oracle_tests
	ctest --test-dir build/toolchain --output-on-failure --tests-regex 'kernel_tests|oracle_tests'

install: installed
	cmake --install build/release --prefix "$(PREFIX)"

package: installed
	@cmake/install_packages.sh file
	cd build/release && cpack

fuzz:
	@cmake/install_packages.sh $(BUILD_PACKAGES) $(CLANG_PACKAGES) python3 llvm-$(RT_CLANG_VERSION)
	cmake --preset fuzz --log-level=WARNING -DCMAKE_C_COMPILER=clang-$(RT_CLANG_VERSION) \
	  -DCMAKE_CXX_COMPILER=clang++-$(RT_CLANG_VERSION) $(CMAKE_FLAGS)
	cmake --build --preset fuzz --target fuzzers
	python3 tests/fuzz/run.py $(FUZZ_FLAGS)

bench: tools peers
	@cmake/install_packages.sh pocketsphinx-testdata
	"$(PEERS)/bin/python" -m benchmarks $(BENCH_FLAGS)

bench-language: tools peers
	"$(PEERS)/bin/python" -m benchmarks.language $(BENCH_FLAGS)

bench-speech: tools peers
	@cmake/install_packages.sh pocketsphinx-testdata
	"$(PEERS)/bin/python" -m benchmarks.speech $(BENCH_FLAGS)

bench-kernels: override CMAKE_FLAGS += -DRT_BUILD_BENCHMARKS=ON
bench-kernels: configure
	cmake --build --preset release --target product_benchmark
	$(BIN)/product_benchmark $(BENCH_FLAGS)

bench-wasm: tools python configure-wasm
	cmake --build --preset wasm --target rt_tool
	"$(VENV)/bin/python" -m benchmarks.wasm $(BENCH_FLAGS)

bench-scaling: tools python
	"$(VENV)/bin/python" -m benchmarks.scaling $(BENCH_FLAGS)

bench-growth: tools python
	"$(VENV)/bin/python" -m benchmarks.growth $(BENCH_FLAGS)

accuracy: tools quantizers
	"$(PEERS)/bin/python" -m benchmarks.accuracy $(ACCURACY_FLAGS)

accuracy-text: tools python
	"$(VENV)/bin/python" -m benchmarks.text_models $(ACCURACY_FLAGS)

accuracy-no-data: tools python
	@cmake/install_packages.sh pocketsphinx-testdata
	"$(VENV)/bin/python" -m benchmarks.no_data $(ACCURACY_FLAGS)

zoo: tools python
	@cmake/install_packages.sh pocketsphinx-testdata
	"$(VENV)/bin/python" -m benchmarks.zoo $(BENCH_FLAGS)

bench-arm: tools arm-peers configure-arm
	@cmake/install_packages.sh $(CORTEX_M_PACKAGES) llvm-$(RT_CLANG_VERSION)
	cmake --build --preset aarch64 --target rt_tool
	"$(VENV)/bin/python" -m benchmarks.arm $(BENCH_FLAGS)

bench-riscv: tools python configure-riscv64
	cmake --build --preset riscv64 --target rt_tool
	"$(VENV)/bin/python" -m benchmarks.riscv $(BENCH_FLAGS)

# It runs in the caller's Python, whose packages are the peers, and builds only if no rt is at hand.
bench-board:
	@[ -n "$(RT_BIN)" ] || command -v rt >/dev/null || $(MAKE) tools
	@python3 -c 'import numpy' 2>/dev/null || cmake/install_packages.sh python3-numpy
	python3 -m benchmarks.board $(BENCH_FLAGS)

# clang-tidy needs the headers that the build generates, and the flags of the Python binding.
lint: build python
	@cmake/install_packages.sh $(LINT_PACKAGES)
	@echo clang-format; clang-format --dry-run --Werror $(CXX_FILES)
	"$(VENV)/bin/python" cmake/check_includes.py
	"$(VENV)/bin/ruff" format --check
	"$(VENV)/bin/ruff" check
	"$(VENV)/bin/mypy"
	cmake --preset release --log-level=WARNING -DRT_BUILD_PYTHON=ON \
	  -DPython_EXECUTABLE="$(VENV)/bin/python"
	$(TIDY)
	$(MAKE) $(TARGETS:%=lint-%)

build: configure
	cmake --build --preset release

tools: configure
	cmake --build --preset release --target convert rt_tool

# All that an install copies.
installed: configure
	cmake --build --preset release --target convert rt_tool rt_image rt_text rt_audio

configure:
	@cmake/install_packages.sh $(BUILD_PACKAGES)
	cmake --preset release --log-level=WARNING $(CMAKE_FLAGS)

# The tests' environment holds requirements.txt and nothing else, so that they cannot come to depend
# on a package that no file names.
python:
	@cmake/install_packages.sh $(PYTHON_PACKAGES)
	@cmake/make_environment.sh "$(VENV)" requirements.txt

# The benchmarks' peers go into a second environment, which also sees the packages of the first.
quantizers: python
	@cmake/make_environment.sh "$(PEERS)" benchmarks/accuracy/requirements.txt "$(VENV)"

peers: quantizers
	"$(PEERS)/bin/python" -m pip install --disable-pip-version-check -q -r benchmarks/requirements.txt

# An arm64 Python, and the peers' wheels for it.
arm-peers: python
	@cmake/unpack_packages.sh arm64 "$(CACHE)/arm-peers/system" $(ARM_PYTHON_PACKAGES)
	@cmake/unpack_wheels.sh "$(VENV)/bin/python" aarch64 "$(CACHE)/arm-peers/wheels" \
	  benchmarks/arm/requirements.txt
