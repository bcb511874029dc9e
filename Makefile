MODULE := github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal

VERSION  ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo dev)
PACKAGES ?= ./...
FILES    ?= example

# A regular expression reaches the script through the environment, untouched by make and the shell.
override FOCUS := $(value FOCUS)
export FOCUS

# Only test-race passes a flag such as -race or -trimpath: each new set of compiler flags rebuilds all
# dependencies, which takes minutes.

.DEFAULT_GOAL := help

.PHONY: help
help: ## Show this list
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "  make %-16s %s\n", $$1, $$2 }' $(MAKEFILE_LIST)

.PHONY: demo
demo: bin/sandbox ## Create and delete a shoot in a local sandbox; FILES="a.yaml b.yaml" for your own
	@exec bin/sandbox demo $(FILES)

.PHONY: sandbox
sandbox: bin/sandbox ## Create the same shoot and keep it until Ctrl-C; takes FILES too
	@exec bin/sandbox up $(FILES)

.PHONY: build
build: first-build-notice ## Build bin/gardener-extension; VERSION=v1.2.3 sets its version
	go build -ldflags '-X $(MODULE)/internal/version.version=$(VERSION)' -o bin/gardener-extension ./cmd/gardener-extension

.PHONY: test
test: first-build-notice ## Run the unit and integration tests; FOCUS=regex or PACKAGES=./internal/... for some
	@exec hack/test.sh $(PACKAGES)

# Apart from `make test`, because the race detector needs a C compiler and its own build of all dependencies.
.PHONY: test-race
test-race: ## Run the health checks' specs under the race detector
	go test -race -count=1 -vet=off ./pkg/controller/healthcheck

.PHONY: lint
lint: bin/golangci-lint ## Run golangci-lint and go vet; takes PACKAGES too
	bin/golangci-lint run $(PACKAGES)
	go vet $(PACKAGES)

.PHONY: generate
generate: ## Update the generated files
	go generate $(PACKAGES)

.PHONY: verify-generate
verify-generate: ## Fail if a generated file is stale or a go.mod is untidy; changes nothing
	@exec hack/verify-generate.sh $(PACKAGES)

.PHONY: first-build-notice
first-build-notice:
	@test -d bin || echo "A first build downloads and compiles Gardener's libraries: up to 10 minutes on two cores."

# Phony, because only Go knows whether they are up to date.
.PHONY: bin/sandbox bin/golangci-lint

bin/sandbox: first-build-notice
	go build -o $@ ./test/sandbox/cmd/sandbox

bin/golangci-lint: first-build-notice
	@test -x $@ || echo "Building golangci-lint. The first time, this takes about two minutes."
	GOWORK=off go -C hack/tools/golangci-lint build -o "$(CURDIR)/$@" github.com/golangci/golangci-lint/v2/cmd/golangci-lint
