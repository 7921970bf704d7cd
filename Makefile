CARGO ?= cargo
TARGET := $(or $(CARGO_TARGET_DIR),target)

DEMO_PACKAGES := gcc libc6-dev libvulkan1 mesa-vulkan-drivers
TEST_PACKAGES := $(DEMO_PACKAGES) g++ pkg-config cmake libvulkan-dev vulkan-validationlayers \
	assimp-testmodels chromium \
	vulkan-tools gfxreconstruct glmark2-x11 libgl1-mesa-dri libgl1 libglx-mesa0 xvfb xauth \
	libze1 libze-dev intel-opencl-icd pocl-opencl-icd ocl-icd-libopencl1 python3-pip \
	mpv ffmpeg vkd3d-demos libxcb1-dev glslang-tools spirv-tools \
	$(if $(shell command -v npx),,npm)
WINDOWS_PACKAGES := wine wine64 wine64-preloader gcc-mingw-w64-x86-64-win32

VULKAN_VERSION := 1.4.366
VK_XML := $(TARGET)/vulkan-$(VULKAN_VERSION)/vulkan_object/vk.xml
GENERATOR := $(CARGO) run --quiet --locked -p gpa-layer-generator -- "$(VK_XML)"
MYPY := $(TARGET)/mypy-2.5.0
RELEASED := $(TARGET)/released
GENERATED := gpa-layer/src/generated

.PHONY: demo test test-bevy test-windows bench-bevy lint audit test-packages test-hardware cupti radv generate bench fuzz

# The shell reads SCENE from the environment, so that any file name stays one word.
export SCENE
demo:
	@scripts/install-packages $(DEMO_PACKAGES)
	$(CARGO) build --release --bin gpa --example scene
	"$(TARGET)/release/examples/scene" $${SCENE:+"$$SCENE"}
	"$(TARGET)/release/gpa" run --explain --frame-boundary submit --frames 1..3 -o "$(TARGET)/demo.json" \
		-- "$(TARGET)/release/examples/scene" $${SCENE:+"$$SCENE"} --plain 5 >/dev/null
	"$(TARGET)/release/gpa" show "$(TARGET)/demo.json" --frames 3 --explain --top 3
	"$(TARGET)/release/gpa" show "$(TARGET)/demo.json" -o "$(TARGET)/demo.html"

# Debian's validation layer crashes if one thread calls it while another creates or destroys a
# device. Tests of threaded recording start their own threads.
export RUST_TEST_THREADS ?= 1

test: test-packages cupti radv lint
	$(CARGO) test --locked --workspace --all-features --no-fail-fast
	scripts/test-install "$(TARGET)"
ifdef GPA_REFERENCE
	$(CARGO) test --locked --workspace --all-features --tests -- --ignored reference
else
	@echo "GPA_REFERENCE is not set, so these tests of real catalogs were left out:"
	@$(CARGO) test --quiet --workspace --all-features --tests -- --ignored --list reference | grep ': test$$'
endif

lint: $(VK_XML) $(MYPY)
	$(GENERATOR) "$(TARGET)/generated"
	diff -x mod.rs "$(TARGET)/generated" $(GENERATED) || { echo "$(GENERATED) is not current: run make generate"; exit 1; }
	$(CARGO) fmt --all --check
	$(CARGO) clippy --locked --workspace --all-targets --all-features -- -D warnings
	cp Cargo.lock fuzz/
	$(CARGO) fmt --manifest-path fuzz/Cargo.toml --check
	$(CARGO) clippy --manifest-path fuzz/Cargo.toml --target-dir "$(TARGET)" --no-default-features -- -D warnings
	RUSTDOCFLAGS="-D warnings" $(CARGO) doc --locked --workspace --all-features --no-deps --exclude 'gpa-test-*'
	npx --yes -p typescript@7.1.2 tsc -p gpa-report/page
	PYTHONPATH="$(MYPY)" python3 -m mypy --strict --cache-dir "$(MYPY)/cache" scripts/check-semver

# Bevy 0.20 names Rust 1.97 as its oldest, but builds with the one that gpa needs.
BEVY := --locked --ignore-rust-version --manifest-path gpa-bevy/Cargo.toml --target-dir "$(TARGET)/bevy"
test-bevy: test-packages
	@scripts/install-packages libxkbcommon-x11-0 libxcursor1 libxi6
	$(CARGO) fmt --check --manifest-path gpa-bevy/Cargo.toml -p gpa-bevy -p gpa-eframe-example
	$(CARGO) clippy $(BEVY) --workspace --all-targets -- -D warnings
	$(CARGO) build $(BEVY) --workspace --bins --tests
	$(CARGO) test $(BEVY) --workspace
	xvfb-run -a "$(TARGET)/bevy/debug/gpa-eframe-example" 30 | grep 'other rows: 270 vertices'

test-windows: test-packages
	@scripts/install-packages $(WINDOWS_PACKAGES)
	scripts/test-windows "$(TARGET)"

# On RADV without a card, so that all of the time is the CPU's.
RADV := $(abspath $(TARGET))/radv
bench-bevy: radv
	$(CARGO) bench $(BEVY) --bench frame --config "target.'cfg(unix)'.runner = ['env', \
		'LD_LIBRARY_PATH=$(RADV)/lib', 'LD_PRELOAD=$(RADV)/lib/libamdgpu_noop_drm_shim.so', \
		'VK_DRIVER_FILES=$(RADV)/radv.json', 'AMDGPU_GPU_ID=NAVI21', 'radv_legacy_sparse_binding=true']"

# Checks the released Rust API, the dependencies' licences and versions, and what crates package.
# A tool's folder is named NAME@VERSION. The first must read the rustdoc JSON of the Rust in use.
SEMVER_CHECKS := $(TARGET)/tools/cargo-semver-checks@0.51.0
DENY := $(TARGET)/tools/cargo-deny@0.19.0
audit: $(SEMVER_CHECKS)/.installed $(DENY)/.installed
	"$(DENY)/bin/cargo-deny" --locked check licenses bans
	scripts/check-packages
	scripts/check-semver "$(SEMVER_CHECKS)/bin/cargo-semver-checks" "$(TARGET)/semver"

$(TARGET)/tools/%/.installed:
	scripts/install-tool $(subst @, ,$*) "$(@D)"
	@touch "$@"

test-packages:
	@scripts/install-packages $(TEST_PACKAGES)

generate: $(VK_XML)
	$(GENERATOR) $(GENERATED)

$(MYPY): | test-packages
	python3 -m pip install --quiet --target "$@" $(subst -,==,$(@F))

# Vulkan's registry, from Khronos's own package.
$(VK_XML): | test-packages
	python3 -m pip install --quiet --no-deps --target "$(TARGET)/vulkan-$(VULKAN_VERSION)" \
		vulkan-object==$(VULKAN_VERSION)

# NVIDIA's profiling library. This version lists and plans metrics without a driver.
cupti: $(TARGET)/cupti
$(TARGET)/cupti: | test-packages
	python3 -m pip install --quiet --no-deps --target "$@" nvidia-cuda-cupti==13.0.85

# Mesa's driver for AMD GPUs, with the shim over which it records and submits without a card.
radv: $(TARGET)/radv/radv.json
$(TARGET)/radv/radv.json: scripts/unpack-radv | test-packages
	scripts/unpack-radv "$(@D)"

# The Vulkan tests on the GPU whose name contains DEVICE, with those that Debian's software driver
# cannot pass: make test-hardware DEVICE=NVIDIA
export DEVICE
test-hardware: test-packages radv
	GPA_TEST_DEVICE="$$DEVICE" $(CARGO) test -p gpa-vulkan --test device -- --include-ignored
	GPA_TEST_DEVICE="$$DEVICE" $(CARGO) test -p gpa --test run -- --ignored optional on_a_gpu

# `costs` gathers what the benchmarks before it wrote into bench.json.
bench: $(RELEASED)/target/release/gpa
	@scripts/install-packages $(DEMO_PACKAGES)
	rm -rf "$(TARGET)/bench"
ifdef GPA_REFERENCE
	$(CARGO) bench -p gpa-counters
else
	@echo "GPA_REFERENCE is not set, so the planner and formulas are not measured."
endif
	$(CARGO) bench -p gpa-wgpu
	GPA_RELEASED="$(abspath $<)" $(CARGO) bench -p gpa --bench costs
	scripts/bench-replay "$(TARGET)/release/gpa"

$(RELEASED)/target/release/gpa:
	mkdir -p "$(RELEASED)"
	git archive 11f1267 | tar -x -C "$(RELEASED)"
	$(CARGO) build --release --locked --manifest-path "$(RELEASED)/Cargo.toml" --target-dir "$(RELEASED)/target"

# Needs cargo-fuzz: cargo install cargo-fuzz
fuzz:
	fuzz/run $(or $(FUZZ_SECONDS),240)
