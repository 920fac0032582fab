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
PKG_CONFIG ?= pkg-config

# ARCH may be spelled as the compiler, the kernel or Debian spells it. Until
# `make setup` has run, there may be no compiler to ask.
cpu_of = $(patsubst amd64,x86_64,$(patsubst arm64,aarch64,$(firstword $(subst -, ,$(1)))))
COMPILER_CPU := $(call cpu_of,$(shell $(CC) -dumpmachine 2>/dev/null || uname -m))
ARCH ?= $(COMPILER_CPU)
CPU := $(call cpu_of,$(ARCH))
BPF_ARCH_x86_64 = x86
BPF_ARCH_aarch64 = arm64
ifndef BPF_ARCH_$(CPU)
$(error gctrace cannot be built for $(ARCH); set ARCH to x86_64 or aarch64)
else ifneq ($(CPU),$(COMPILER_CPU))
ifneq ($(origin CC),file)
$(error $(CC) compiles for $(COMPILER_CPU); set CC to a compiler for $(ARCH))
endif
CC += --target=$(CPU)-linux-gnu
endif
# For a cross build: a tree that holds the libraries of that architecture.
ifdef SYSROOT
CC += --sysroot=$(SYSROOT)
PKG_CONFIG := PKG_CONFIG_SYSROOT_DIR=$(SYSROOT) \
	PKG_CONFIG_LIBDIR=$(SYSROOT)/usr/lib/$(CPU)-linux-gnu/pkgconfig:$(SYSROOT)/usr/share/pkgconfig \
	$(PKG_CONFIG)
endif

LIBRARIES = libbpf libelf libdw libevent_extra libevent_core jansson libseccomp ncursesw
# CI sets WERROR=-Werror. A newer compiler's warnings should not stop a user.
WARNINGS = -Wall -Wextra -Wshadow -Wmissing-prototypes $(WERROR)
CFLAGS ?= -O2 -g -fstack-protector-strong -D_FORTIFY_SOURCE=2
LDFLAGS ?= -Wl,-z,relro,-z,now,--as-needed
INCLUDES = -Iuser -I. -isystem $(BUILD)/bpf
LANGUAGE = -std=gnu11 -D_GNU_SOURCE -pthread
# Loading Capstone's shared library takes 5 ms and 2 MiB, all for relocations.
# Most are for CPUs other than x86, which the linker is told to leave out.
UNUSED_CPUS = AArch64 ARM EVM M680X M68K Mips PPC Sparc SystemZ TMS320C64x XCore
CAPSTONE ?= $(foreach cpu,$(UNUSED_CPUS),-Wl,--defsym=$(cpu)_global_init=0,--defsym=$(cpu)_option=0) \
	-l:libcapstone.a -Wl,-z,pack-relative-relocs
OTHER_LIBRARIES = $(CAPSTONE) -lcsv -lm -pthread
LDLIBS = $(shell $(PKG_CONFIG) --libs $(LIBRARIES)) $(OTHER_LIBRARIES)
BPF_FLAGS = -target bpf -mcpu=v3 -D__TARGET_ARCH_$(BPF_ARCH_$(CPU)) -O2 -g -I. $(CPPFLAGS) \
	-Wall -Wextra $(WERROR)
COMPILE = $(CC) $(LANGUAGE) $(WARNINGS) $(CFLAGS) $(INCLUDES) $(CPPFLAGS)
# Links a rule's prerequisites. The libraries follow it.
LINK = $(CC) $(CFLAGS) $(LDFLAGS) -o $@ $(filter-out $(BUILD)/flags/%,$^)

SOURCES := $(sort $(shell find user -name '*.c'))
OBJECTS := $(SOURCES:%.c=$(BUILD)/%.o)
LIBRARY_OBJECTS := $(filter-out $(BUILD)/user/main.o,$(OBJECTS))
RUNTIMES := $(notdir $(wildcard bpf/runtimes/*))
BPF_HEADERS := $(addprefix $(BUILD)/bpf/,process.skel.h sampler.skel.h \
	handler_objects.h kernel_type_names.h)

.DELETE_ON_ERROR:
.SECONDARY:
.PHONY: all clean help setup demo FORCE

# After `sudo make`, a plain `make` must still be able to write there.
HAND_BACK = $(if $(SUDO_UID),@chown -R $(SUDO_UID):$(SUDO_GID) $(BUILD) 2>/dev/null || true)

all: $(BUILD)/gctrace ## build build/gctrace
	$(HAND_BACK)

# Each file in $(BUILD)/flags holds the flags of one step. It is rewritten only
# when they change, and what the step makes depends on it.
FLAGS_c := $(strip $(COMPILE))
FLAGS_bpf := $(strip $(CLANG) $(BPF_FLAGS))
FLAGS_link := $(strip $(LDFLAGS) $(LIBRARIES) $(OTHER_LIBRARIES) $(value LDLIBS))
define WATCH_FLAGS
ifneq ($$(FLAGS_$(1)),$$(shell cat $(BUILD)/flags/$(1) 2>/dev/null))
$(BUILD)/flags/$(1): FORCE
endif
endef
$(foreach step,c bpf link,$(eval $(call WATCH_FLAGS,$(step))))

$(BUILD)/flags/%:
	@mkdir -p $(@D)
	@printf '%s\n' '$(subst ','\'',$(FLAGS_$*))' > $@

$(BUILD)/gctrace: $(OBJECTS) $(BUILD)/flags/link
	$(LINK) $(LDLIBS)

$(BUILD)/%.o: %.c $(BUILD)/flags/c
	@mkdir -p $(@D)
	$(COMPILE) -MD -MP -c -o $@ $<

$(addprefix $(BUILD)/user/trace/kernel/,kernel.o kernel_types.o handlers.o sampler.o): $(BPF_HEADERS)

define COMPILE_BPF
@mkdir -p $(@D)
$(CLANG) $(BPF_FLAGS) -MD -MP -c -o $@ $<
$(LLVM_STRIP) -g $@
endef

$(BUILD)/bpf/%.bpf.o: bpf/%.bpf.c $(BUILD)/flags/bpf
	$(COMPILE_BPF)

$(BUILD)/bpf/%.bpf.o: bpf/runtimes/%/probes.bpf.c $(BUILD)/flags/bpf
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

setup: ## install the packages for the targets that follow it; alone, those for the tests
	tests/tools/install-packages $(filter-out setup,$(MAKECMDGOALS))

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
