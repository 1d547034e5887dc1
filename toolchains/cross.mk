# The Makefile's goals for other targets than the desktop. Each target has up to three that the
# goals `cross`, `cross-all` and `lint` collect:
#   cross-NAME      builds what its smoke test needs
#   cross-all-NAME  builds what its tests with the mark `long` need besides
#   lint-NAME       lints the code that only it compiles

TARGETS := arm boards cortex-m wasm windows riscv64
TIDY := "$(VENV)/bin/python" cmake/tidy.py
CROSS_TESTS := "$(VENV)/bin/python" -m pytest tests/cross
# tests/cross runs the kernel suite on several CPUs, so ctest leaves it out.
CROSS_CTEST = --parallel $$(nproc) --exclude-regex kernel_tests

.PHONY: cross cross-all cross-desktop \
  $(foreach goal,cross cross-all lint,$(TARGETS:%=$(goal)-%))

cross: cross-desktop $(TARGETS:%=cross-%)
	$(CROSS_TESTS) -m "not long" $(PYTEST_FLAGS)

cross-all: cross-desktop $(TARGETS:%=cross-%) $(TARGETS:%=cross-all-%)
	$(CROSS_TESTS) $(PYTEST_FLAGS)

# The programs whose results the targets must match.
cross-desktop: configure python
	cmake --build --preset release --target convert rt_tool kernel_tests \
	  rt_describe write_examples replay_examples

# ARM Linux

ARM_PACKAGES := g++-aarch64-linux-gnu g++-arm-linux-gnueabihf qemu-user
BOARD_PACKAGES := libutf8proc-dev $(PHOTO_PACKAGES) libflac-dev libogg-dev libvorbis-dev \
  libopus-dev libmp3lame-dev libmpg123-dev
# These are built from source, each after those that it needs.
BOARD_LIBRARIES := onig samplerate mpg123 sndfile

.PHONY: board-libraries configure-arm
board-libraries:
	@cmake/install_packages.sh $(BUILD_PACKAGES) $(ARM_PACKAGES)
	@cmake/unpack_packages.sh arm64 "$(CACHE)/boards/aarch64" $(BOARD_PACKAGES)
	@cmake/unpack_packages.sh armhf "$(CACHE)/boards/armv7l" $(BOARD_PACKAGES)
	@set -e; for name in $(BOARD_LIBRARIES); do \
	  cmake/build_library.sh aarch64-linux-gnu "$(CACHE)/boards/aarch64" $$name; \
	  cmake/build_library.sh arm-linux-gnueabihf "$(CACHE)/boards/armv7l" $$name; \
	done

configure-arm: board-libraries
	cmake --preset aarch64 --log-level=WARNING $(CMAKE_FLAGS)
	cmake --preset armv7 --log-level=WARNING $(CMAKE_FLAGS)

cross-arm: configure-arm
	set -e; for preset in aarch64 armv7; do \
	  cmake --build --preset $$preset; \
	  ctest --preset $$preset $(CROSS_CTEST); \
	done

lint-arm: configure-arm
	$(TIDY) -p build/aarch64 kernels/arm/*.cpp
	$(TIDY) -p build/armv7 kernels/dsp/*.cpp

# Packages for ARM boards

PACKED := build/packages
# What the .deb for a board depends on and recommends, but for the compiler.
BOARD_ROOT_PACKAGES := libc6 libgcc-s1 libstdc++6 libonig5 libonig-dev libutf8proc2 \
  libutf8proc-dev libsamplerate0 libsamplerate0-dev

.PHONY: board-packages board-static board-deb board-wheel musl
board-packages: board-static board-deb board-wheel

musl:
	@cmake/unpack_packages.sh arm64 "$(CACHE)/musl/aarch64" musl-dev
	@cmake/unpack_packages.sh armhf "$(CACHE)/musl/armv7l" musl-dev

board-static: board-libraries musl
	set -e; for preset in aarch64-musl armv7-musl; do \
	  cmake --preset $$preset --log-level=WARNING $(CMAKE_FLAGS); \
	  cmake --build --preset $$preset --target rt_tool; \
	done
	@mkdir -p $(PACKED)
	aarch64-linux-gnu-strip build/aarch64-musl/bin/rt -o $(PACKED)/rt-aarch64
	arm-linux-gnueabihf-strip build/armv7-musl/bin/rt -o $(PACKED)/rt-armv7

board-deb: configure-arm
	@cmake/install_packages.sh file
	cmake --build --preset aarch64 --target rt_tool
	@mkdir -p $(PACKED)
	rm -f $(PACKED)/*.deb
	cd build/aarch64 && cpack -G DEB -D CPACK_OUTPUT_FILE_PREFIX="$(CURDIR)/$(PACKED)"

board-wheel: board-libraries
	@cmake/install_packages.sh file python3-dev python3-venv
	@cmake/unpack_packages.sh arm64 "$(CACHE)/board-wheel/headers" lib$$(py3versions -d)-dev
	@cmake/make_environment.sh "$(CACHE)/board-wheel/venv" runtime/python/requirements.txt
	@mkdir -p $(PACKED)
	rm -f $(PACKED)/*.whl
	cmake/build_wheel.sh "$(CACHE)/board-wheel" $(PACKED) $(CMAKE_FLAGS)

cross-boards: board-deb
	@cmake/unpack_packages.sh arm64 "$(CACHE)/board-root" $(BOARD_ROOT_PACKAGES)

cross-all-boards: cross-boards board-static board-wheel arm-peers
	set -e; for preset in aarch64-musl armv7-musl; do \
	  cmake --build --preset $$preset --target kernel_tests musl_tests io_tests replay_examples; \
	done

lint-boards: board-libraries musl
	cmake --preset aarch64-musl --log-level=WARNING $(CMAKE_FLAGS)
	$(TIDY) -p build/aarch64-musl toolchains/musl/*.cpp tests/musl/*.cpp

# Microcontrollers

CORTEX_M_PACKAGES := gcc-arm-none-eabi libnewlib-arm-none-eabi libstdc++-arm-none-eabi-newlib \
  qemu-system-arm

# The tests build their own firmware, and find the library compiled.
cross-cortex-m: CORES := cortex-m4 cortex-m55
cross-all-cortex-m: CORES := cortex-m0plus cortex-m7 cortex-m33
cross-cortex-m cross-all-cortex-m:
	@cmake/install_packages.sh $(BUILD_PACKAGES) $(CORTEX_M_PACKAGES)
	set -e; for core in $(CORES); do \
	  cmake --preset $$core --log-level=WARNING $(CMAKE_FLAGS); \
	  cmake --build --preset $$core; \
	  cmake --preset $$core -B build/$$core-estimate --log-level=WARNING $(CMAKE_FLAGS); \
	  cmake --build build/$$core-estimate --target rt_runtime; \
	done

lint-cortex-m:
	@cmake/install_packages.sh $(BUILD_PACKAGES) $(CORTEX_M_PACKAGES)
	cmake --preset cortex-m55 -B build/cortex-m55-lint --log-level=ERROR -DRT_BUILD_TESTS=ON
	$(TIDY) -p build/cortex-m55-lint kernels/helium/*.cpp \
	  tests/bare/*.cpp tests/support/bare/*.cpp toolchains/qemu-board/*.cpp
	cmake --preset cortex-m4 -B build/cortex-m4-lint --log-level=ERROR \
	  -DCMAKE_PROJECT_rt_INCLUDE="$(CURDIR)/tests/cross/programs/replay_bundle.cmake"
	$(TIDY) -p build/cortex-m4-lint tests/cross/programs/*.cpp

# WebAssembly

WASM_PACKAGES := clang-22 lld-22 llvm-22 wasi-libc libc++-22-dev-wasm32 libc++abi-22-dev-wasm32 \
  libclang-rt-22-dev-wasm32 nodejs node-typescript

.PHONY: web web-demo wasm-libraries configure-wasm
wasm-libraries:
	@cmake/install_packages.sh $(BUILD_PACKAGES) $(WASM_PACKAGES)
	@set -e; for name in onig utf8proc; do \
	  cmake/build_library.sh wasm32-wasi "$(CACHE)/boards/wasm32" $$name; \
	done

configure-wasm: wasm-libraries
	cmake --preset wasm --log-level=ERROR $(CMAKE_FLAGS)

web: configure-wasm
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

lint-wasm: configure-wasm
	tsc --project examples/web
	$(TIDY) -p build/wasm kernels/wasm/*.cpp toolchains/wasi/*.cpp runtime/web/*.cpp \
	  runtime/platform/wasi/*.cpp tests/wasi/*.cpp tests/support/wasi/*.cpp

# Windows

WINDOWS_PACKAGES := g++-mingw-w64-x86-64-posix libz-mingw-w64-dev
WINDOWS_LIBRARIES := onig utf8proc turbojpeg png16 webp webpdemux exif

.PHONY: windows windows-libraries configure-windows
windows-libraries:
	@cmake/install_packages.sh $(BUILD_PACKAGES) $(WINDOWS_PACKAGES)
	@set -e; for name in $(WINDOWS_LIBRARIES); do \
	  cmake/build_library.sh x86_64-w64-mingw32 "$(CACHE)/boards/AMD64" $$name; \
	done

configure-windows:
	@cmake/install_packages.sh $(BUILD_PACKAGES) $(WINDOWS_PACKAGES)
	cmake --preset windows --log-level=ERROR $(CMAKE_FLAGS)

windows: windows-libraries
	cmake --preset windows --log-level=WARNING $(CMAKE_FLAGS)
	cmake --build --preset windows --target rt_tool rt_dll

# The first run makes Wine's prefix.
cross-windows: configure-windows
	@cmake/install_packages.sh wine wine64 clang-$(RT_CLANG_VERSION)
	@toolchains/windows/run.sh cmd /c exit
	cmake --build --preset windows --target run_in_c

cross-all-windows: cross-windows windows
	@cmake/install_packages.sh lld-$(RT_CLANG_VERSION)
	cmake --build --preset windows

lint-windows: configure-windows
	$(TIDY) -p build/windows kernels/x86/mingw/*.cpp \
	  $$(find runtime/platform/windows tests/support/windows tests/windows -name '*.cpp')

# RISC-V

RISCV_PACKAGES := clang-$(RT_CLANG_VERSION) lld-$(RT_CLANG_VERSION) llvm-$(RT_CLANG_VERSION) \
  g++-riscv64-linux-gnu qemu-user

.PHONY: configure-riscv64
configure-riscv64:
	@cmake/install_packages.sh $(BUILD_PACKAGES) $(RISCV_PACKAGES)
	cmake --preset riscv64 --log-level=ERROR $(CMAKE_FLAGS)

cross-riscv64: configure-riscv64
	cmake --build --preset riscv64 --target replay_examples

cross-all-riscv64: configure-riscv64
	cmake --build --preset riscv64
	ctest --preset riscv64 $(CROSS_CTEST)

lint-riscv64: configure-riscv64
	$(TIDY) -p build/riscv64 kernels/riscv/*.cpp
