VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo dev)
PREFIX  ?= /usr/local
# Pinned tools are built once into a cache that every checkout shares.
TOOLS   ?= $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/devspace-tools

GOLANGCI_LINT_VERSION := v2.15.0
SQLC_VERSION          := v1.31.1
GOLANGCI_LINT := $(TOOLS)/golangci-lint-$(GOLANGCI_LINT_VERSION)/golangci-lint
SQLC          := $(TOOLS)/sqlc-$(SQLC_VERSION)/sqlc

TAGS := compose

.PHONY: build install test lint generate images up down test-compose release soak bench

build:
	CGO_ENABLED=0 go build -ldflags '-X main.version=$(VERSION)' -o bin/ ./cmd/devspace ./cmd/devspace-exec

# install(1) replaces a file instead of writing into it, so running supervisors carry on.
install: build
	install -d '$(DESTDIR)$(PREFIX)/bin'
	install bin/devspace bin/devspace-exec '$(DESTDIR)$(PREFIX)/bin'

test:
	go test -race -count 1 -timeout 20m ./...

lint: $(GOLANGCI_LINT) $(SQLC)
	CGO_ENABLED=0 go build ./...
	CGO_ENABLED=0 go vet -tags $(TAGS) ./...
	CGO_ENABLED=0 GOOS=darwin go vet -tags $(TAGS) ./...
	CGO_ENABLED=0 '$(GOLANGCI_LINT)' run
	.ci/check-generated

generate: $(SQLC)
	cd db && '$(SQLC)' generate
	CGO_ENABLED=0 go generate ./...

images:
	DEVSPACE_VERSION='$(VERSION)' images/stack build

up:
	DEVSPACE_VERSION='$(VERSION)' images/stack up

down:
	images/stack down

test-compose: images
	CGO_ENABLED=0 go test -tags compose -count 1 -timeout 30m ./cmd/devspace/e2e -run Compose

release:
	.ci/release '$(VERSION)'

soak:
	go test -count 1 -timeout 2h -v ./cmd/devspace/e2e -run Soak -faults 300

bench:
	go test -timeout 1h ./cmd/devspace/e2e -run '^$$' -bench .

$(GOLANGCI_LINT):
	CGO_ENABLED=0 GOBIN='$(@D)' go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@$(GOLANGCI_LINT_VERSION)

$(SQLC):
	CGO_ENABLED=0 GOBIN='$(@D)' go install github.com/sqlc-dev/sqlc/cmd/sqlc@$(SQLC_VERSION)
