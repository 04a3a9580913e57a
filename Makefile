# Each target installs what it needs with micromamba. See CONTRIBUTING.md.

PKG ?= ./...
DEV := go run ./tests/dev

# Property tests draw the same cases on every run; give another seed to explore.
export RAPID_SEED ?= 1
export ESFERRY_TEST_BINARY := $(CURDIR)/bin/esferry

.PHONY: build test lint fmt demo bench

build:
	CGO_ENABLED=0 go build -o bin/esferry ./cmd/esferry

# Tests mostly wait for a server, so more of them run at once than there may be cores.
test: build
	$(DEV) with-server go test -race -count=1 -parallel=4 -timeout=15m $(ARGS) $(PKG)

lint:
	$(DEV) lint run $(ARGS) $(PKG)

fmt:
	$(DEV) lint fmt $(PKG)

demo: build
	go run ./tests/demo

bench: build
	go run ./tests/bench $(ARGS)
