# Tests, linters, the fuzzer and the benchmark. The Makefile includes this.

# Many live tests mostly wait, so there are more shards than cores.
SHARDS ?= $(shell echo $$(($$(nproc) + 2)))
TESTED = $(BUILD)/gctrace
ISOLATED = GCTRACE=$(abspath $(TESTED)) tests/tools/isolated
PYTEST = GCTRACE=$(abspath $(TESTED)) PYTHONPATH=tests PYTHONDONTWRITEBYTECODE=1 \
	/usr/bin/python3 -m pytest -q $(PYTEST_FLAGS)
# pytest-xdist starts each shard through tools/isolated, and hands out the tests.
LIVE = $(PYTEST) --dist load --tx '$(SHARDS)*popen//python=tests/tools/isolated' tests/live
PINS = $(PYTEST) -n auto tests/pins
UNIT_TESTS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/unit/test_*.c))
SANITIZED = $(BUILD)/sanitized
SANITIZED_UNIT_TESTS = $(UNIT_TESTS:$(BUILD)/%=$(SANITIZED)/%)
SANITIZERS = -O1 -g -fsanitize=address,undefined,fuzzer-no-link -fno-sanitize-recover=all
FUZZERS ?= analysis input
FUZZ_SECONDS ?= 600
FUZZ_FLAGS ?= -max_total_time=$(FUZZ_SECONDS)
BUILDS ?= matrix
KERNELS ?= 6.1 6.12
ROOTS = $(or $(GCTRACE_TEST_CACHE),/var/cache/gctrace-tests)/roots
ARM64 = $(BUILD)/arm64
ARM64_KERNEL_4k = arm64-6.1
ARM64_KERNEL_16k = arm64-6.12-16k

.PHONY: pins test test-pins test-unit test-live test-sanitized test-matrix test-image test-kernels \
	test-no-tick test-arm64 for-arm64 fuzz fuzz-seeds sanitized bench lint format

test: test-unit test-pins test-live ## unit tests, pins and live tests, on distribution packages

test-unit: $(UNIT_TESTS) ## unit tests; they need no root
	$(HAND_BACK)
	@for test in $^; do $$test || exit 1; done

test-pins: all $(BUILD)/tests/decode_arm64 ## compare plans and reports with the saved ones; needs no root
	$(PINS)

pins: all $(BUILD)/tests/decode_arm64 ## save today's plans and reports as the pins
	$(PINS) --save-pins

test-live: all man $(BUILD)/tests/misplacing $(BUILD)/tests/damaged_census ## live tests
	$(LIVE) -m 'not guest and not slow'

# One instrumented build serves test-sanitized and the fuzzers.
sanitized:
	$(MAKE) BUILD=$(SANITIZED) CFLAGS='$(SANITIZERS)' SANITIZING=yes all \
		$(SANITIZED_UNIT_TESTS) $(FUZZERS:%=$(SANITIZED)/fuzz_%) \
		$(SANITIZED)/tests/damaged_census

ifdef SANITIZING
$(BUILD)/gctrace $(BUILD)/tests/damaged_census: $(BUILD)/tests/support/sanitized.o
$(BUILD)/gctrace $(BUILD)/tests/damaged_census: private LINK += -Wl,--wrap=setrlimit
endif

test-sanitized: TESTED = $(SANITIZED)/gctrace
test-sanitized: sanitized ## unit tests, and some live tests, under ASan and UBSan
	@for test in $(SANITIZED_UNIT_TESTS); do $$test || exit 1; done
	$(LIVE) -m 'sanitized and not guest and not slow'

test-matrix: all static deb $(BUILD)/tests/damaged_census ## live tests on every other build; needs micromamba
	$(if $(filter matrix,$(BUILDS)),tests/tools/install-conda && tests/tools/unpack-roots)
	tests/tools/make-image
	$(LIVE) -m 'matrix or slow' --builds $(BUILDS)

test-image: ## build the container image with Podman, and run it
	tests/tools/make-image
	tests/tools/with-podman sh -ec 'podman build --quiet --network host \
		--build-arg BASE=localhost/base -f packaging/container/Containerfile -t gctrace .; \
		podman run --rm -i gctrace report - <tests/formats/1/recording.csv | grep pauses'

test-kernels: $(KERNELS:%=test-kernel-%) test-no-tick ## the core live tests in QEMU guests on Linux 6.1 and 6.12

test-kernel-%: all static deb
	tests/tools/guest $* env $(ISOLATED) -m pytest -q $(PYTEST_FLAGS) --color=no \
		-p no:xdist tests/live -m 'core or guest'

# It comes second, since a guest's files are made at its first use.
test-no-tick: test-kernel-$(lastword $(KERNELS))
	GCTRACE_TEST_BOOT=nohz_full=1 tests/tools/guest $(lastword $(KERNELS)) env $(ISOLATED) \
		-m pytest -q --color=no -p no:xdist tests/live/sampling/test_no_tick.py

for-arm64:
	for tree in arm64-12 arm64-13 arm64-sysroot; do tests/tools/unpack-roots $$tree || exit 1; done
	for name in go arm64-python-3.14t; do tests/tools/install-conda $$name || exit 1; done
	$(MAKE) BUILD=$(ARM64) ARCH=arm64 SYSROOT=$(ROOTS)/arm64-sysroot static deb
	PYTHONPATH=tests /usr/bin/python3 -B tests/tools/prebuild_arm64.py

test-arm64: test-arm64-4k test-arm64-16k ## cross-build, and run live tests in arm64 guests

test-arm64-16k: JDK = GCTRACE_TEST_JDK=arm64-13
test-arm64-%: TESTED = $(ARM64)/gctrace-static
test-arm64-%: for-arm64
	set -f; tests/tools/guest $(ARM64_KERNEL_$*) env $(JDK) $(ISOLATED) -m pytest -q \
		$(PYTEST_FLAGS) --color=no --builds python,ruby,arm64-python-3.14t \
		$$(sed -nE 's,^($*|both) ,tests/live/,p' tests/arm64-guests.txt)

bench: all $(BUILD)/tests/bench/floor $(BUILD)/tests/unaudited ## what tracing costs, against the targets
	tests/tools/install-conda python-3.13
	FLOOR=$(abspath $(BUILD)/tests/bench/floor) GCTRACE_TEST_PATIENCE=600 \
		$(ISOLATED) -m bench $(BENCH)

fuzz: $(FUZZERS:%=fuzz-%) ## fuzz the analysis of binaries and the readers, for FUZZ_SECONDS each

fuzz-seeds:
	tests/tools/unpack-roots arm64-sysroot
	tests/fuzz/make-seeds $(BUILD)/fuzz/corpus $(ROOTS)/arm64-sysroot

fuzz-%: sanitized fuzz-seeds
	$(SANITIZED)/fuzz_$* -timeout=5 -close_fd_mask=2 -artifact_prefix=$(BUILD)/fuzz/ \
		$(FUZZ_FLAGS) $(BUILD)/fuzz/corpus/$*

$(BUILD)/tests/unit/test_%: $(BUILD)/tests/unit/test_%.o $(BUILD)/libgctrace.a $(BUILD)/flags/link
	$(LINK) $(LDLIBS) -lcmocka

$(BUILD)/tests/unit/test_x86_64: | $(BUILD)/tests/unit/test_x86_64.so
$(BUILD)/tests/unit/test_arm64: | $(BUILD)/tests/unit/test_arm64.so

$(BUILD)/tests/unit/test_%.so: tests/unit/shapes/%.S tests/unit/shapes/shapes.inc
	@mkdir -p $(@D)
	$(CLANG) --target=$(call cpu_of,$*)-linux-gnu -shared -nostdlib -o $@ $<

# These run the real tracer on a fake host. The fakes come before the library,
# so the linker never takes the objects that they replace. The clock shares its
# object with functions that stay real, so it is wrapped instead.
FAKES := $(patsubst %.c,$(BUILD)/%.o,$(wildcard tests/unit/fake/*.c))
FAKE_CLOCK := clock_read clock_monotonic clock_wall_offset sleep_for
$(filter $(BUILD)/tests/unit/test_replay%,$(UNIT_TESTS)): %: %.o $(FAKES) \
		$(BUILD)/libgctrace.a $(BUILD)/flags/link
	$(LINK) $(FAKE_CLOCK:%=-Wl,--wrap=%) $(LDLIBS) -lcmocka

# A gctrace whose plans are wrong, for the tests of the audit.
$(BUILD)/tests/misplacing: $(BUILD)/tests/support/misplacing.o $(BUILD)/user/main.o \
		$(BUILD)/libgctrace.a $(BUILD)/flags/link
	$(LINK) -Wl,--wrap=analyser_ask $(LDLIBS)

$(BUILD)/tests/unaudited: $(BUILD)/tests/bench/unaudited.o $(BUILD)/user/main.o \
		$(BUILD)/libgctrace.a $(BUILD)/flags/link
	$(LINK) -Wl,--wrap=auditor_start,--wrap=auditors_read_if_due $(LDLIBS)

$(BUILD)/tests/damaged_census: $(BUILD)/tests/fuzz/damaged_census.o $(BUILD)/libgctrace.a \
		$(BUILD)/flags/link
	$(LINK) $(LDLIBS)

$(BUILD)/tests/decode_arm64: $(BUILD)/tests/support/decode_arm64.o $(BUILD)/libgctrace.a \
		$(BUILD)/flags/link
	$(LINK) $(LDLIBS)

$(BUILD)/fuzz_%: $(BUILD)/tests/fuzz/fuzz_%.o $(BUILD)/libgctrace.a $(BUILD)/flags/link
	$(LINK) -fsanitize=fuzzer $(LDLIBS)

$(BUILD)/tests/bench/floor: $(BUILD)/tests/bench/floor.o $(BUILD)/libgctrace.a $(BUILD)/flags/link
	$(LINK) $(LDLIBS)

$(BUILD)/libgctrace.a: $(LIBRARY_OBJECTS)
	rm -f $@
	$(AR) qcs $@ $^

C_FILES := vmlinux.h $(shell find bpf user tests packaging -name '*.[ch]' -o -name '*.cpp')
SCRIPTS := .ci/run $(shell grep -rlE '^.!/bin/(ba)?sh' tests packaging) \
	packaging/completion/gctrace.bash
TIDIED := $(patsubst %,$(BUILD)/tidy/%.ok,$(filter %.c %.cpp,$(C_FILES)))

lint: $(TIDIED) ## the linters, and the direction of includes
	clang-format --dry-run -Werror $(C_FILES)
	flake8 tests
	shellcheck $(SCRIPTS)
	for script in $$(find tests -name '*.rb'); do ruby -wc $$script >/dev/null || exit 1; done
	python3 tests/tools/check_layers.py

format: ## reformat the C files
	clang-format -i $(C_FILES)

TIDY_FLAGS = $(if $(filter bpf/%,$<),$(BPF_FLAGS),\
	$(if $(filter %.c,$<),$(LANGUAGE) $(INCLUDES) $(CPPFLAGS)))

# clang-tidy writes no list of the headers that a file includes, so clang does.
$(BUILD)/tidy/%.ok: % .clang-tidy | $(BPF_HEADERS)
	@mkdir -p $(@D)
	@echo clang-tidy $<
	@$(CLANG) $(TIDY_FLAGS) -M -MP -MT $@ -MF $@.d $<
	@clang-tidy --quiet $< -- $(TIDY_FLAGS) 2>$@.log || { cat $@.log; exit 1; }
	@touch $@

-include $(TIDIED:=.d) $(wildcard $(BUILD)/tests/*/*.d $(FAKES:.o=.d) $(BUILD)/packaging/*.d)
