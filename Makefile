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
#   make cross   builds for ARM boards and the Cortex-M4, and tests those builds under QEMU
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
PACKED := build/packages
PREFIX ?= /usr/local

PHOTO_PACKAGES := libturbojpeg0-dev libpng-dev zlib1g-dev libwebp-dev libexif-dev
BUILD_PACKAGES := build-essential cmake ninja-build ccache curl ca-certificates libespeak-ng-dev \
  libxsimd-dev libflatbuffers-dev flatbuffers-compiler libdnnl-dev doctest-dev libcli11-dev \
  libfmt-dev libzip-dev libprotobuf-dev protobuf-compiler libstb-dev nlohmann-json3-dev \
  libutf8proc-dev libonig-dev libyaml-cpp-dev libcsv-dev libsimde-dev pkg-config \
  libutfcpp-dev libtiff-dev libsndfile1-dev libsamplerate0-dev $(PHOTO_PACKAGES)
CORTEX_M_PACKAGES := gcc-arm-none-eabi libnewlib-arm-none-eabi libstdc++-arm-none-eabi-newlib \
  qemu-system-arm
CROSS_PACKAGES := g++-aarch64-linux-gnu g++-arm-linux-gnueabihf qemu-user $(CORTEX_M_PACKAGES)
BOARD_PACKAGES := libutf8proc-dev $(PHOTO_PACKAGES) libflac-dev libogg-dev libvorbis-dev \
  libopus-dev libmp3lame-dev libmpg123-dev
# These are built from source, each after those that it needs.
BOARD_LIBRARIES := onig samplerate mpg123 sndfile
# What the .deb for a board depends on and recommends, but for the compiler.
BOARD_ROOT_PACKAGES := libc6 libgcc-s1 libstdc++6 libonig5 libonig-dev libutf8proc2 \
  libutf8proc-dev libsamplerate0 libsamplerate0-dev
WINDOWS_PACKAGES := g++-mingw-w64-x86-64-posix libz-mingw-w64-dev
WINDOWS_LIBRARIES := onig utf8proc turbojpeg png16 webp webpdemux exif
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

.PHONY: demo test cross bench bench-language bench-kernels bench-scaling accuracy bench-arm lint \
  bench-growth fuzz test-package test-toolchain install package build configure python tools installed \
  quantizers peers accuracy-no-data accuracy-text check board-libraries bench-board arm-peers zoo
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

WASM_PACKAGES := clang-22 lld-22 llvm-22 wasi-libc libc++-22-dev-wasm32 libc++abi-22-dev-wasm32 \
  libclang-rt-22-dev-wasm32 nodejs node-typescript

.PHONY: web web-demo configure-wasm wasm-libraries cross-wasm cross-all-wasm
configure-wasm:
	@cmake/install_packages.sh $(BUILD_PACKAGES) $(WASM_PACKAGES)
	cmake --preset wasm --log-level=ERROR $(CMAKE_FLAGS)

wasm-libraries:
	@cmake/install_packages.sh $(BUILD_PACKAGES) $(WASM_PACKAGES)
	@set -e; for name in onig utf8proc; do \
	  cmake/build_library.sh wasm32-wasi "$(CACHE)/boards/wasm32" $$name; \
	done
	$(MAKE) configure-wasm

web: wasm-libraries
	cmake --build --preset wasm --target web
	tsc --project runtime/web --declaration --emitDeclarationOnly --outDir build/wasm/web

web-demo: web tools python
	"$(VENV)/bin/python" -m examples.web.make_site build/web-demo
	@echo "Run 'python3 -m http.server --directory build/web-demo', and open http://localhost:8000"

cross-wasm: configure-wasm
	cmake --build --preset wasm --target rt-core rt-core-relaxed replay_examples

cross-all-wasm: web
	@cmake/install_packages.sh chromium
	cmake --build --preset wasm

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

.PHONY: board-packages board-static board-deb board-wheel board-tools musl cross-boards \
  cross-all-boards
board-packages: board-static board-deb board-wheel

board-tools:
	@cmake/install_packages.sh $(BUILD_PACKAGES) g++-aarch64-linux-gnu g++-arm-linux-gnueabihf file
	$(MAKE) board-libraries
	@mkdir -p $(PACKED)

musl:
	@cmake/unpack_packages.sh arm64 "$(CACHE)/musl/aarch64" musl-dev
	@cmake/unpack_packages.sh armhf "$(CACHE)/musl/armv7l" musl-dev

board-static: board-tools musl
	set -e; for preset in aarch64-musl armv7-musl; do \
	  cmake --preset $$preset --log-level=WARNING $(CMAKE_FLAGS); \
	  cmake --build --preset $$preset --target rt_tool; \
	done
	aarch64-linux-gnu-strip build/aarch64-musl/bin/rt -o $(PACKED)/rt-aarch64
	arm-linux-gnueabihf-strip build/armv7-musl/bin/rt -o $(PACKED)/rt-armv7

board-deb: board-tools
	cmake --preset aarch64 --log-level=WARNING $(CMAKE_FLAGS)
	cmake --build --preset aarch64 --target rt_tool
	rm -f $(PACKED)/*.deb
	cd build/aarch64 && cpack -G DEB -D CPACK_OUTPUT_FILE_PREFIX="$(CURDIR)/$(PACKED)"

board-wheel: board-tools
	@cmake/install_packages.sh python3-dev python3-venv
	@cmake/unpack_packages.sh arm64 "$(CACHE)/board-wheel/headers" lib$$(py3versions -d)-dev
	@cmake/make_environment.sh "$(CACHE)/board-wheel/venv" runtime/python/requirements.txt
	rm -f $(PACKED)/*.whl
	cmake/build_wheel.sh "$(CACHE)/board-wheel" $(PACKED) $(CMAKE_FLAGS)

cross-boards: board-deb
	@cmake/install_packages.sh qemu-user
	@cmake/unpack_packages.sh arm64 "$(CACHE)/board-root" $(BOARD_ROOT_PACKAGES)

cross-all-boards: cross-boards board-static board-wheel arm-peers
	set -e; for preset in aarch64-musl armv7-musl; do \
	  cmake --build --preset $$preset --target kernel_tests musl_tests io_tests replay_examples; \
	done

board-libraries:
	@cmake/unpack_packages.sh arm64 "$(CACHE)/boards/aarch64" $(BOARD_PACKAGES)
	@cmake/unpack_packages.sh armhf "$(CACHE)/boards/armv7l" $(BOARD_PACKAGES)
	@set -e; for name in $(BOARD_LIBRARIES); do \
	  cmake/build_library.sh aarch64-linux-gnu "$(CACHE)/boards/aarch64" $$name; \
	  cmake/build_library.sh arm-linux-gnueabihf "$(CACHE)/boards/armv7l" $$name; \
	done

# tests/cross runs the kernel suite on several CPUs, so ctest leaves it out.
cross: configure python
	@cmake/install_packages.sh $(CROSS_PACKAGES)
	$(MAKE) board-libraries
	cmake --build --preset release --target convert rt_tool kernel_tests \
	  write_examples replay_examples
	set -e; for preset in aarch64 armv7 cortex-m4; do \
	  cmake --preset $$preset --log-level=WARNING $(CMAKE_FLAGS); \
	  cmake --build --preset $$preset; \
	done
	ctest --preset aarch64 --parallel $$(nproc) --exclude-regex kernel_tests
	ctest --preset armv7 --parallel $$(nproc) --exclude-regex kernel_tests
	"$(VENV)/bin/python" -m pytest tests/cross $(PYTEST_FLAGS)

.PHONY: windows windows-libraries wine cross-windows cross-all-windows
windows: windows-libraries
	cmake --preset windows --log-level=WARNING $(CMAKE_FLAGS)
	cmake --build --preset windows --target rt_tool rt_dll

windows-libraries:
	@cmake/install_packages.sh $(BUILD_PACKAGES) $(WINDOWS_PACKAGES)
	@set -e; for name in $(WINDOWS_LIBRARIES); do \
	  cmake/build_library.sh x86_64-w64-mingw32 "$(CACHE)/boards/AMD64" $$name; \
	done

# The first run makes Wine's prefix.
wine:
	@cmake/install_packages.sh wine wine64
	@toolchains/windows/run.sh cmd /c exit

cross-windows: wine
	@cmake/install_packages.sh $(BUILD_PACKAGES) $(WINDOWS_PACKAGES) clang-$(RT_CLANG_VERSION)
	cmake --preset windows --log-level=WARNING $(CMAKE_FLAGS)
	cmake --build --preset windows --target run_in_c

cross-all-windows: windows-libraries cross-windows
	@cmake/install_packages.sh lld-$(RT_CLANG_VERSION)
	cmake --build --preset windows

# The tests of microcontrollers build their own firmware. This compiles the library for them.
.PHONY: cross-cortex-m cross-all-cortex-m
cross-cortex-m: CORES := cortex-m4 cortex-m55
cross-all-cortex-m: CORES := cortex-m0plus cortex-m7 cortex-m33
cross-cortex-m cross-all-cortex-m: configure
	@cmake/install_packages.sh $(CORTEX_M_PACKAGES)
	set -e; for core in $(CORES); do \
	  cmake --preset $$core -B build/$$core-estimate --log-level=WARNING $(CMAKE_FLAGS); \
	  cmake --build build/$$core-estimate --target rt_runtime; \
	done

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

.PHONY: bench-speech
bench-speech: tools peers
	@cmake/install_packages.sh pocketsphinx-testdata
	"$(PEERS)/bin/python" -m benchmarks.speech $(BENCH_FLAGS)

bench-kernels: override CMAKE_FLAGS += -DRT_BUILD_BENCHMARKS=ON
bench-kernels: configure
	cmake --build --preset release --target product_benchmark
	$(BIN)/product_benchmark $(BENCH_FLAGS)

.PHONY: bench-wasm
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

bench-arm: tools arm-peers
	@cmake/install_packages.sh $(CROSS_PACKAGES) llvm-$(RT_CLANG_VERSION)
	cmake --preset aarch64 --log-level=WARNING $(CMAKE_FLAGS)
	cmake --build --preset aarch64 --target rt_tool
	"$(VENV)/bin/python" -m benchmarks.arm $(BENCH_FLAGS)

RISCV_PACKAGES := clang-$(RT_CLANG_VERSION) lld-$(RT_CLANG_VERSION) llvm-$(RT_CLANG_VERSION) \
  g++-riscv64-linux-gnu qemu-user
.PHONY: configure-riscv64 cross-riscv64 cross-all-riscv64 bench-riscv

configure-riscv64:
	@cmake/install_packages.sh $(BUILD_PACKAGES) $(RISCV_PACKAGES)
	cmake --preset riscv64 --log-level=ERROR $(CMAKE_FLAGS)

cross-riscv64: configure-riscv64
	cmake --build --preset riscv64 --target replay_examples

cross-all-riscv64: configure-riscv64
	cmake --build --preset riscv64
	ctest --preset riscv64 --parallel $$(nproc) --exclude-regex kernel_tests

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
	@cmake/install_packages.sh $(LINT_PACKAGES) g++-aarch64-linux-gnu g++-arm-linux-gnueabihf
	@echo clang-format; clang-format --dry-run --Werror $(CXX_FILES)
	"$(VENV)/bin/python" cmake/check_includes.py
	"$(VENV)/bin/ruff" format --check
	"$(VENV)/bin/ruff" check
	"$(VENV)/bin/mypy"
	$(MAKE) configure-wasm
	tsc --project examples/web
	"$(VENV)/bin/python" cmake/tidy.py -p build/wasm toolchains/wasi/*.cpp runtime/web/*.cpp \
	  runtime/platform/wasi/*.cpp tests/wasi/*.cpp tests/support/wasi/*.cpp
	cmake --preset release --log-level=WARNING -DRT_BUILD_PYTHON=ON \
	  -DPython_EXECUTABLE="$(VENV)/bin/python"
	"$(VENV)/bin/python" cmake/tidy.py
	$(MAKE) musl
	cmake --preset aarch64-musl --log-level=ERROR
	"$(VENV)/bin/python" cmake/tidy.py -p build/aarch64-musl toolchains/musl/*.cpp tests/musl/*.cpp
	set -e; for preset in aarch64 armv7; do cmake --preset $$preset --log-level=ERROR; done
	"$(VENV)/bin/python" cmake/tidy.py -p build/wasm kernels/wasm/*.cpp
	"$(VENV)/bin/python" cmake/tidy.py -p build/aarch64 kernels/arm/*.cpp
	$(MAKE) configure-riscv64
	"$(VENV)/bin/python" cmake/tidy.py -p build/riscv64 kernels/riscv/*.cpp
	"$(VENV)/bin/python" cmake/tidy.py -p build/armv7 kernels/dsp/*.cpp
	@cmake/install_packages.sh $(WINDOWS_PACKAGES)
	cmake --preset windows --log-level=ERROR
	"$(VENV)/bin/python" cmake/tidy.py -p build/windows kernels/x86/mingw/*.cpp \
	  $$(find runtime/platform/windows tests/support/windows tests/windows -name '*.cpp')
	@cmake/install_packages.sh $(CORTEX_M_PACKAGES)
	cmake --preset cortex-m55 -B build/cortex-m55-lint --log-level=ERROR -DRT_BUILD_TESTS=ON
	"$(VENV)/bin/python" cmake/tidy.py -p build/cortex-m55-lint kernels/helium/*.cpp \
	  tests/bare/*.cpp tests/support/bare/*.cpp toolchains/qemu-board/*.cpp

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
