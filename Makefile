VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo dev)
PREFIX  ?= /usr/local
# Pinned tools are built once into a cache that every checkout shares.
TOOLS   ?= $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/devspace-tools

GOLANGCI_LINT_VERSION := v2.15.0
SQLC_VERSION          := v1.31.1
GOLANGCI_LINT := $(TOOLS)/golangci-lint-$(GOLANGCI_LINT_VERSION)/golangci-lint
SQLC          := $(TOOLS)/sqlc-$(SQLC_VERSION)/sqlc

# Under the race detector, each password hash would take the tests ten times as long.
lint test test-compose: export GOFLAGS := $(shell go env GOFLAGS 2>/dev/null) -gcflags=golang.org/x/crypto/argon2=-race=false

# sqlc takes minutes to build, so lint compares its inputs and outputs with those of its last run.
SQLC_SUMS := cd db && { echo $(SQLC_VERSION); cksum sqlc.yaml migrations/*.up.sql queries/*.sql store/*.go | LC_ALL=C sort -k 3; }

.PHONY: build install test test-quick lint generate images up down test-compose release soak bench

build:
	CGO_ENABLED=0 go build -ldflags '-X main.version=$(VERSION)' -o bin/ ./cmd/devspace ./cmd/devspace-exec

# install(1) replaces a file instead of writing into it, so running supervisors carry on.
install: build
	install -d '$(DESTDIR)$(PREFIX)/bin'
	install bin/devspace bin/devspace-exec '$(DESTDIR)$(PREFIX)/bin'

test:
	go test -race -vet off -count 1 -timeout 30m ./...

# The loop for everyday changes: no race detector, Docker, browser or end-to-end tests, and unchanged packages are cached.
test-quick:
	go test -short -vet off $$(go list ./... | grep -v /e2e$$)

# With -race here too, the dependencies are compiled once for the linters and the tests.
lint: $(GOLANGCI_LINT)
	$(SQLC_SUMS) | diff sqlc.sum - || { echo 'db/store is stale: run make generate.'; exit 1; }
	go build -race ./...
	go vet -race -tags compose ./...
	GOFLAGS="$$GOFLAGS -race" '$(GOLANGCI_LINT)' run
	CGO_ENABLED=0 GOOS=darwin go build -gcflags 'all=-N -l' ./cmd/devspace ./cmd/devspace-exec
	CGO_ENABLED=0 GOOS=darwin go vet -gcflags 'all=-N -l' ./runner/journal

generate: $(SQLC)
	cd db && '$(SQLC)' generate
	$(SQLC_SUMS) >sqlc.sum
	go generate ./...

images:
	DEVSPACE_VERSION='$(VERSION)' images/stack build

up:
	DEVSPACE_VERSION='$(VERSION)' images/stack up

down:
	images/stack down

test-compose: images
	go test -race -vet off -tags compose -count 1 -parallel 4 -timeout 30m ./cmd/devspace/e2e -run 'Compose|DefaultImage'

release:
	.ci/release '$(VERSION)'

soak:
	go test -count 1 -timeout 2h -v ./cmd/devspace/e2e -run Soak -faults 300

bench: images
	go test -timeout 1h ./cmd/devspace/e2e -run '^$$' -bench . -benchtime 21x
	go test ./runner/process -run '^$$' -bench Container -benchtime 21x
	go test ./runner/checkpoint ./runner/undo -p 1 -run '^$$' -bench 'Large|TenTimes|TwoThousand' -benchtime 5x

# Optimizing its hundred linters costs more time than it saves.
$(GOLANGCI_LINT):
	CGO_ENABLED=0 GOBIN='$(@D)' go install -gcflags 'github.com/...=-N -l' -ldflags '-s -w' github.com/golangci/golangci-lint/v2/cmd/golangci-lint@$(GOLANGCI_LINT_VERSION)

$(SQLC):
	CGO_ENABLED=0 GOBIN='$(@D)' go install github.com/sqlc-dev/sqlc/cmd/sqlc@$(SQLC_VERSION)
