# Installing, the Debian package and the static file. The Makefile includes this.

PREFIX ?= /usr/local
BINDIR ?= $(PREFIX)/bin
DATADIR ?= $(PREFIX)/share
# logrotate reads only /etc.
SYSCONFDIR ?= $(if $(filter /usr /usr/local,$(PREFIX)),,$(PREFIX))/etc
SYSTEMDDIR ?= $(PREFIX)/lib/systemd
ZSHDIR ?= $(DATADIR)/zsh/site-functions
DOCDIR ?= $(DATADIR)/doc/gctrace

VERSION := $(shell sed -n 's/^.define VERSION "\(.*\)"/\1/p' user/cli/usage.c)
DEB_ARCH = $(patsubst x86_64,amd64,$(patsubst aarch64,arm64,$(CPU)))
DEB = $(BUILD)/gctrace_$(VERSION)_$(DEB_ARCH).deb
STATIC = $(BUILD)/gctrace-static
MANUAL = $(BUILD)/gctrace.1

# Each is SOURCE:DESTINATION.
DOCUMENTS = $(foreach file,README.md $(wildcard LICENSE LICENSES/* docs/*.* docs/*/*.*),\
	$(file):$(DOCDIR)/$(file))
MONITORING = $(foreach file,$(wildcard packaging/prometheus/* packaging/grafana/*),\
	$(file):$(file:packaging/%=$(DATADIR)/gctrace/%))
DATA = $(DOCUMENTS) $(MONITORING) \
	$(MANUAL):$(DATADIR)/man/man1/gctrace.1 \
	packaging/completion/gctrace.bash:$(DATADIR)/bash-completion/completions/gctrace \
	packaging/completion/gctrace.zsh:$(ZSHDIR)/_gctrace \
	packaging/systemd/gctrace.preset:$(SYSTEMDDIR)/system-preset/90-gctrace.preset
SETTINGS = packaging/systemd/gctrace.default:$(SYSCONFDIR)/default/gctrace \
	packaging/systemd/gctrace.logrotate:$(SYSCONFDIR)/logrotate.d/gctrace
UNIT = $(DESTDIR)$(SYSTEMDDIR)/system/gctrace.service

# Runs a command for each such pair, with $from and $to.
for_each_pair = for pair in $(1); do from=$${pair%%:*} to="$(DESTDIR)$${pair$(HASH)*:}"; \
	$(2) || exit 1; done
HASH := \#

.PHONY: install uninstall deb static man

man: $(MANUAL) ## build the manual page; needs scdoc
	$(HAND_BACK)

$(MANUAL): packaging/gctrace.1.scd user/cli/usage.c
	@command -v scdoc >/dev/null || { echo 'The manual page needs scdoc: install it.' >&2; exit 1; }
	@mkdir -p $(@D)
	sed 's/@VERSION@/$(VERSION)/' $< | scdoc > $@

install: all man ## install under PREFIX (/usr/local) and DESTDIR; starts nothing
	install -D -m 755 $(BUILD)/gctrace "$(DESTDIR)$(BINDIR)/gctrace"
	@$(call for_each_pair,$(DATA),install -D -m 644 $$from "$$to")
	@$(call for_each_pair,$(SETTINGS),[ -e "$$to" ] || install -D -m 644 $$from "$$to")
	sed 's|@BINDIR@|$(BINDIR)|; s|@SYSCONFDIR@|$(SYSCONFDIR)|' packaging/systemd/gctrace.service.in | \
		install -D -m 644 /dev/stdin "$(UNIT)"

uninstall: ## remove what install made, but for settings that were changed
	rm -f "$(DESTDIR)$(BINDIR)/gctrace" "$(UNIT)"
	@$(call for_each_pair,$(DATA),rm -f "$$to")
	@$(call for_each_pair,$(SETTINGS),! cmp -s $$from "$$to" || rm "$$to")
	@for folder in "$(DESTDIR)$(DOCDIR)" "$(DESTDIR)$(DATADIR)/gctrace"; do \
		[ ! -d "$$folder" ] || find "$$folder" -type d -empty -delete; done

deb: all man ## build build/gctrace_VERSION_ARCH.deb
	rm -rf $(BUILD)/deb
	$(MAKE) install DESTDIR=$(BUILD)/deb/debian/gctrace PREFIX=/usr \
		ZSHDIR=/usr/share/zsh/vendor-completions
	SYSROOT=$(SYSROOT) DEB_HOST_ARCH=$(DEB_ARCH) packaging/debian/build $(BUILD)/deb $(VERSION) $(DEB)
	$(HAND_BACK)

static: $(STATIC) ## build build/gctrace-static, which needs no libraries
	$(HAND_BACK)

# The linker warns of functions that load NSS modules; static.c sees to those.
$(STATIC): $(OBJECTS) $(BUILD)/packaging/static.o $(BUILD)/flags/link
	$(LINK) -static-pie -s -Wl,--gc-sections -Wl,--start-group \
		$(shell $(PKG_CONFIG) --static --libs $(LIBRARIES)) $(OTHER_LIBRARIES) -Wl,--end-group
