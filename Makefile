CLAUDE_CODE := 2.1.361
GOLANGCI    := v2.15.0
ACTIONLINT  := v1.7.12
NFPM        := v2.48.0
BETTERLEAKS := v1.10.1
SRT         := 0.0.78
CODEX       := 0.182.0
PNPM        := 12.31.0
YARN        := 1.22.22
YARN_BERRY  := 4.19.0
BUN         := 1.5.0
PLAYWRIGHT  := 1.66.1

VERSION  := $(shell sed -n 's/^Version = "\(.*\)"/\1/p' FyneApp.toml)
TAGS     := migrated_fynedo
LDFLAGS  := -s -w -X paddock/app/cli.version=$(VERSION)
TOOLS    := $(or $(PADDOCK_TEST_TOOLS),$(CURDIR)/.tools)
ISOLATE  := $(CURDIR)/app/e2e/isolate.sh
DEPS     := packaging/linux/install-deps.sh
STAGE    := packaging/linux/stage.sh $(VERSION)
MACOS    := $(filter Darwin,$(shell uname -s))
QUIETLY  := $(MAKE) --no-print-directory
PACKAGES ?= ./...
PREFIX   ?= $(HOME)/.local

NPM_TOOLCHAINS := $(addprefix $(TOOLS)/,pnpm@$(PNPM) yarn@$(YARN) bun@$(BUN) playwright-core@$(PLAYWRIGHT))
TOOLCHAINS     := $(NPM_TOOLCHAINS) $(TOOLS)/yarn-berry-$(YARN_BERRY) $(TOOLS)/bin/uv

.PHONY: build cli run stage install install-cli uninstall package test-tools test race soak bench screenshots lint vet

build: cli
	@$(DEPS) build
	go build -tags $(TAGS) -ldflags '$(LDFLAGS)' -o bin/ ./app/cmd/paddock-tray

# The Keychain of macOS needs cgo.
cli:
	CGO_ENABLED=$(if $(MACOS),1,0) go build -ldflags '$(LDFLAGS)' -o bin/ ./app/cmd/paddock

run:
	@$(DEPS) run
	@$(QUIETLY) build
	bin/paddock-tray

stage: build
	$(STAGE) bin/paddock bin/paddock-tray

install:
	@$(DEPS) run
	@$(QUIETLY) stage
	bin/stage/install.sh '$(PREFIX)'

# Needs no C compiler and no display.
install-cli: cli
	$(STAGE) bin/paddock
	bin/stage/install.sh '$(PREFIX)'

uninstall:
	'$(PREFIX)/share/paddock/uninstall.sh'

ifdef MACOS
package:
	packaging/macos/bundle.sh
else
package: stage $(TOOLS)/bin/nfpm
	packaging/linux/package.sh $(VERSION) $(TOOLS)/bin/nfpm
endif

test-tools:
	@$(DEPS) test
	@$(QUIETLY) stage $(TOOLS)/claude-$(CLAUDE_CODE) $(TOOLS)/codex-$(CODEX) $(TOOLCHAINS)

test: test-tools
	go test -tags $(TAGS) -exec $(ISOLATE) -count=1 -timeout 30m $(TESTFLAGS) $(PACKAGES)

# The programs are built with the detector too. Tests kill them and read their
# output, so their reports go to files. A race inside the systray library, over
# its menu's version, is not ours to mend and is left out.
race: test-tools
	go build -race -tags $(TAGS) -o bin/ ./app/cmd/...
	out=$$(mktemp -d); export PADDOCK_TEST_OUT=$$out GORACE='log_path=/mnt/out/race atexit_sleep_ms=0 exitcode=0'; \
	go test -race -tags $(TAGS) -exec $(ISOLATE) -count=1 -timeout 90m $(TESTFLAGS) $(PACKAGES); status=$$?; \
	cat $$out/race.* 2>/dev/null | awk -v RS='==================' \
		'/DATA RACE/ && !/systray\.refresh\(/ { print; found = 1 } END { exit found }' || status=1; \
	rm -r $$out; $(QUIETLY) build && exit $$status

soak: test-tools
	go test -tags $(TAGS) -exec $(ISOLATE) -count=1 -timeout 30m -v -run TestSoak ./app/e2e -full-soak

bench:
	@$(DEPS) bench
	@$(QUIETLY) build $(TOOLS)/bin/betterleaks $(TOOLS)/srt-$(SRT) $(TOOLS)/codex-$(CODEX)
	go test -exec $(ISOLATE) -run '^$$' -bench '$(or $(BENCH),.)' -benchtime 1x -timeout 60m ./app/bench

# Draws docs/images from made-up data, on a desktop of its own.
screenshots:
	@$(DEPS) test
	@$(QUIETLY) build
	out=$$(mktemp -d) && PADDOCK_TEST_OUT=$$out go test -tags $(TAGS) -exec $(ISOLATE) -count=1 -run TestWindowPicturesForTheDocs ./app/e2e && \
	convert $$out/docs-tray.png -crop 1280x330+0+0 +repage -chop 240x0+570+0 -strip docs/images/tray.png && \
	convert $$out/docs-network.png -strip docs/images/window.png && \
	for page in overview workspaces transcripts; do convert $$out/docs-$$page.png -strip docs/images/$$page.png; done && rm -r $$out

lint: $(TOOLS)/bin/golangci-lint $(TOOLS)/bin/actionlint
	$(TOOLS)/bin/golangci-lint run $(PACKAGES)
	$(TOOLS)/bin/actionlint .github/workflows/*.yml

# The tray and the window need cgo on macOS, so they are vetted for the other two.
vet:
	go vet -tags $(TAGS),installed ./...
	CGO_ENABLED=0 GOOS=windows go vet -tags $(TAGS),ci ./...
	CGO_ENABLED=0 GOOS=darwin go vet $$(GOOS=darwin go list -e ./... | grep -v -e /ui/tray -e /ui/window -e /paddock-tray)

$(TOOLS)/claude-$(CLAUDE_CODE): PACKAGE := @anthropic-ai/claude-code@$(CLAUDE_CODE)
$(TOOLS)/srt-$(SRT): PACKAGE := @anthropic-ai/sandbox-runtime@$(SRT)
$(TOOLS)/codex-$(CODEX): PACKAGE := @openai/codex@$(CODEX)
$(TOOLS)/claude-$(CLAUDE_CODE) $(TOOLS)/srt-$(SRT) $(TOOLS)/codex-$(CODEX):
	npm install --prefix $(TOOLS) --save-exact --no-audit --no-fund $(PACKAGE)
	touch $@

$(NPM_TOOLCHAINS):
	npm install --prefix $(TOOLS) --save-exact --no-audit --no-fund $(@F)
	touch $@

# Both generations of Yarn name their program yarn.
$(TOOLS)/yarn-berry-$(YARN_BERRY):
	npm install --prefix $(TOOLS)/berry --save-exact --no-audit --no-fund @yarnpkg/cli-dist@$(YARN_BERRY)
	mkdir -p $(TOOLS)/bin
	ln -sf ../berry/node_modules/.bin/yarn $(TOOLS)/bin/yarn-berry
	touch $@

# Debian has no uv. One that is already installed is copied, since tests cannot see the home directory.
$(TOOLS)/bin/uv:
	mkdir -p $(@D)
	if command -v uv; then cp "$$(command -v uv)" $@; \
	elif command -v micromamba; then micromamba create -y -q --always-copy -p $(TOOLS)/uv -c conda-forge uv && ln -sf ../uv/bin/uv $@; \
	else echo "The tests need uv: install uv or micromamba." >&2; exit 1; fi

$(TOOLS)/bin/golangci-lint: MODULE := github.com/golangci/golangci-lint/v2/cmd/golangci-lint@$(GOLANGCI)
$(TOOLS)/bin/actionlint: MODULE := github.com/rhysd/actionlint/cmd/actionlint@$(ACTIONLINT)
$(TOOLS)/bin/nfpm: MODULE := github.com/goreleaser/nfpm/v2/cmd/nfpm@$(NFPM)
$(TOOLS)/bin/betterleaks: MODULE := github.com/betterleaks/betterleaks@$(BETTERLEAKS)
$(TOOLS)/bin/%:
	GOBIN=$(@D) go install $(MODULE)
