# Each target installs what it needs with micromamba. See CONTRIBUTING.md.

PKG ?= ./...
DEV := go run ./tests/dev

# Property tests draw the same cases on every run; give another seed to explore.
export RAPID_SEED ?= 1
export ESFERRY_TEST_BINARY := $(CURDIR)/bin/esferry
# The linter's cache holds absolute paths. Shared between checkouts, it reports
# another's files, and misses their nolint comments once that checkout is gone.
export GOLANGCI_LINT_CACHE := $(CURDIR)/bin/lint-cache

# The version comes from the checkout, whatever GOFLAGS says. A release carries
# its own time zones, as Windows and the image have none.
BUILD := CGO_ENABLED=0 go build -buildvcs=auto
RELEASE := $(BUILD) -trimpath -tags=timetzdata -ldflags='-s -w'
PLATFORMS ?= linux/amd64 linux/arm64 darwin/amd64 darwin/arm64 windows/amd64
IMAGE ?= esferry:latest
IMAGE_BUILDER ?= docker build

.PHONY: build release dist image docs test chaos lint fmt demo server bench

build:
	$(BUILD) -o bin/esferry ./cmd/esferry

# The binary of an archive or the image, for GOOS and GOARCH, in the folder OUT.
release:
	$(RELEASE) -o $(or $(OUT),bin)/ ./cmd/esferry

dist:
	scripts/dist $(PLATFORMS)

image:
	$(IMAGE_BUILDER) -t $(IMAGE) .

docs: build
	go test ./tests/ship -run TestTheReferenceIsCurrent -update

# Tests mostly wait for a server, so more of them run at once than there may be cores.
test: build
	$(DEV) with-servers go test -race -count=1 -parallel=4 -timeout=15m $(ARGS) $(PKG)

SEEDS ?= 1-200
VERSIONS ?= opensearch-3

# Each version gets a node of its own, which the suite also restarts.
chaos: build
	for version in $(VERSIONS); do \
		ESFERRY_CHAOS_NODE=$$version ESFERRY_CHAOS_SEEDS=$(SEEDS) \
		go test -count=1 -parallel=8 -timeout=1h -run=TestSeeds $(ARGS) ./tests/chaos || exit; \
	done

lint:
	$(DEV) lint run $(ARGS) $(PKG)

fmt:
	$(DEV) lint fmt $(PKG)

demo: build
	go run ./tests/demo

server:
	$(DEV) server opensearch-3

bench: build
	go run ./tests/bench $(ARGS)
