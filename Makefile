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

.PHONY: build race-build release dist image docs test chaos lint fmt demo server bench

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

# The kinds of server that the whole suite runs on, and the chaos suite.
KINDS ?= opensearch-3 elasticsearch-9

race-build:
	go build -race -buildvcs=auto -o bin/race/esferry ./cmd/esferry

test: export ESFERRY_TEST_BINARY := $(CURDIR)/bin/race/esferry
test: export ESFERRY_TEST_PLAIN_BINARY := $(CURDIR)/bin/esferry
test: build race-build
	$(DEV) with-servers scripts/test '$(KINDS)' '$(PKG)' $(ARGS)

SEEDS ?= 1-200

# Each kind gets three nodes of its own, which the suite also kills.
chaos: build
	for kind in $(KINDS); do \
		ESFERRY_CHAOS_CLUSTER=$$kind ESFERRY_CHAOS_SEEDS=$(SEEDS) \
		go test -count=1 -parallel=8 -timeout=1h -run=TestSeeds $(ARGS) ./tests/chaos || exit; \
	done

lint:
	$(DEV) lint run $(ARGS) $(PKG)

fmt:
	$(DEV) lint fmt $(PKG)

demo: build
	go run ./tests/demo

server:
	$(DEV) server $(or $(KIND),opensearch-3)

bench: build
	go run ./tests/bench $(ARGS)
