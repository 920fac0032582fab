# `make` builds build/gctrace, without root and without installing anything.
# `make help` lists the other targets.

BUILD ?= build
CLANG ?= clang
ifeq ($(origin CC),default)
CC = $(CLANG)
endif
# Ubuntu's bpftool on PATH is a wrapper that insists on the running kernel's.
BPFTOOL ?= $(or $(lastword $(wildcard /usr/lib/linux-tools*/*/bpftool \
	/usr/lib/linux-tools-*/bpftool)),$(wildcard /usr/sbin/bpftool),bpftool)
LLVM_STRIP ?= llvm-strip

LIBRARIES = libbpf libelf libdw libevent_extra libevent_core jansson libseccomp ncursesw
# CI sets WERROR=-Werror. A newer compiler's warnings should not stop a user.
WARNINGS = -Wall -Wextra -Wshadow -Wmissing-prototypes $(WERROR)
CFLAGS ?= -O2 -g -fstack-protector-strong -D_FORTIFY_SOURCE=2
LDFLAGS ?= -Wl,-z,relro,-z,now,--as-needed
INCLUDES = -Iuser -I. -isystem $(BUILD)/bpf
LANGUAGE = -std=gnu11 -D_GNU_SOURCE -pthread
# Loading Capstone's shared library takes 5 ms and 2 MiB, all for relocations.
CAPSTONE ?= -l:libcapstone.a -Wl,-z,pack-relative-relocs
OTHER_LIBRARIES = $(CAPSTONE) -lcsv -lm -pthread
LDLIBS = $(shell pkg-config --libs $(LIBRARIES)) $(OTHER_LIBRARIES)
BPF_FLAGS = -target bpf -mcpu=v3 -O2 -g -I. -Wall -Wextra $(WERROR)

SOURCES := $(sort $(shell find user -name '*.c'))
OBJECTS := $(SOURCES:%.c=$(BUILD)/%.o)
LIBRARY_OBJECTS := $(filter-out $(BUILD)/user/main.o,$(OBJECTS))
RUNTIMES := $(notdir $(wildcard bpf/runtimes/*))
BPF_HEADERS := $(addprefix $(BUILD)/bpf/,process.skel.h handler_objects.h \
	kernel_type_names.h)

.DELETE_ON_ERROR:
.SECONDARY:
.PHONY: all clean help setup demo

# After `sudo make`, a plain `make` must still be able to write there.
HAND_BACK = $(if $(SUDO_UID),@chown -R $(SUDO_UID):$(SUDO_GID) $(BUILD) 2>/dev/null || true)

all: $(BUILD)/gctrace ## build build/gctrace
	$(HAND_BACK)

$(BUILD)/gctrace: $(OBJECTS)
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LDLIBS)

$(BUILD)/%.o: %.c
	@mkdir -p $(@D)
	$(CC) $(LANGUAGE) $(WARNINGS) $(CFLAGS) $(INCLUDES) -MD -MP -c -o $@ $<

$(addprefix $(BUILD)/user/trace/kernel/,kernel.o kernel_types.o handlers.o): $(BPF_HEADERS)

define COMPILE_BPF
@mkdir -p $(@D)
$(CLANG) $(BPF_FLAGS) -MD -MP -c -o $@ $<
$(LLVM_STRIP) -g $@
endef

$(BUILD)/bpf/process.bpf.o: bpf/process.bpf.c
	$(COMPILE_BPF)

$(BUILD)/bpf/%.bpf.o: bpf/runtimes/%/probes.bpf.c
	$(COMPILE_BPF)

$(BUILD)/bpf/%.skel.h: $(BUILD)/bpf/%.bpf.o
	{ echo '/* NOLINTBEGIN */' && $(BPFTOOL) gen skeleton $< && \
		echo '/* NOLINTEND */'; } > $@

$(BUILD)/bpf/handler_objects.h: $(RUNTIMES:%=$(BUILD)/bpf/%.skel.h)
	printf '#include "%s.skel.h"\n' $(RUNTIMES) > $@
	echo '#define EVERY_RUNTIMES_HANDLERS ${RUNTIMES:%=HANDLERS(%)}' >> $@

$(BUILD)/bpf/kernel_type_names.h: vmlinux.h
	@mkdir -p $(@D)
	echo '#define KERNEL_TYPE_NAMES' $$(sed -nE \
		's/^(struct|enum) (\w+) \{/"\2",/p' $< | LC_ALL=C sort) > $@

setup: ## install the packages that building, the demo and the tests need
	tests/tools/install-packages

# With -j, `make setup demo` must not build while packages are on their way.
ifneq ($(filter setup,$(MAKECMDGOALS)),)
.NOTPARALLEL:
endif

demo: all ## trace a small Python and Ruby workload, and leave a CSV
	tests/tools/demo $(BUILD)/gctrace

clean: ## remove what was built
	rm -rf $(BUILD)

help: ## list the targets
	@sed -n 's/^\([a-z-]*\):.*## /\1\t/p' $(MAKEFILE_LIST) | expand -t 16

include packaging/packaging.mk
-include tests/tests.mk $(OBJECTS:.o=.d) $(wildcard $(BUILD)/bpf/*.d)
