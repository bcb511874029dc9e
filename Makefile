MODULE := github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal

VERSION          ?= $(shell git describe --tags --match 'v[0-9]*' --dirty 2>/dev/null || echo v0.0.0-dev)
IMAGE_REPOSITORY ?= ghcr.io/gardenerextensionprovidermetal/gardener-extension-provider-metal
CHART_REPOSITORY ?= $(IMAGE_REPOSITORY)/charts
PLATFORMS        ?= linux/amd64 linux/arm64
PACKAGES         ?= ./...
FILES            ?= example

STAMP = -X $(MODULE)/internal/util/version.version=$(VERSION)

# A regular expression reaches the script through the environment, untouched by make and the shell.
override FOCUS := $(value FOCUS)
export FOCUS

# Each new set of compiler flags rebuilds all dependencies, which takes minutes. So every target but test-race builds
# as a release does: static, and without -trimpath.
export CGO_ENABLED := 0

.DEFAULT_GOAL := help

.PHONY: help
help: ## Show this list
	@awk -F ':.*## ' '/^[a-z0-9-]+:.*## / { printf "  make %-17s %s\n", $$1, $$2 }' $(MAKEFILE_LIST)

.PHONY: demo
demo: bin/sandbox ## Create and delete a shoot in a local sandbox; FILES="a.yaml b.yaml" for your own
	@exec bin/sandbox demo $(if $(filter example,$(FILES)),--upgrade-to=1.35.4) $(FILES)

.PHONY: sandbox
sandbox: bin/sandbox ## Create the same shoot and keep it until Ctrl-C; takes FILES too, and OPTIONS="--free-servers 1"
	@exec bin/sandbox up $(OPTIONS) $(FILES)

.PHONY: build
build: first-build-notice ## Build bin/gardener-extension; VERSION=v1.2.3 sets its version
	go build -ldflags '$(STAMP)' -o bin/gardener-extension ./cmd/gardener-extension

# The charts go first, so that a bad variable fails before the long builds; the second run adds their checksums.
RELEASE = go run ./hack/release -version '$(VERSION)' -image-repository '$(IMAGE_REPOSITORY)' -chart-repository '$(CHART_REPOSITORY)'

.PHONY: dist
dist: ## Put binaries, charts, manifests and checksums into dist/; takes VERSION, IMAGE_REPOSITORY and PLATFORMS
	rm -rf dist && mkdir dist
	$(RELEASE)
	set -e; for platform in $(PLATFORMS); do \
	  GOOS=$${platform%/*} GOARCH=$${platform#*/} go build -ldflags '-s -w $(STAMP)' \
	    -o "dist/gardener-extension-$${platform%/*}-$${platform#*/}" ./cmd/gardener-extension; \
	done
	$(RELEASE)

.PHONY: image
image: ## Build the image with Docker; takes the same variables, and PUSH=true
	docker buildx build --platform '$(shell echo $(PLATFORMS) | tr ' ' ,)' --build-arg 'VERSION=$(VERSION)' \
	  --tag '$(IMAGE_REPOSITORY):$(subst +,_,$(VERSION))' $(if $(filter true,$(PUSH)),--push) .

.PHONY: test
test: first-build-notice ## Run all three tiers of tests; FOCUS=regex or PACKAGES=./internal/... for some
	@exec hack/test.sh all $(PACKAGES)

.PHONY: test-unit
test-unit: first-build-notice ## Run the tests that start no program; takes FOCUS and PACKAGES too
	@exec hack/test.sh unit $(PACKAGES)

.PHONY: test-integration
test-integration: first-build-notice ## Run the tests that start API servers or other programs
	@exec hack/test.sh integration $(PACKAGES)

.PHONY: test-e2e
test-e2e: first-build-notice ## Run the specs in the sandbox; PROCS=1 needs less memory
	@exec hack/test.sh e2e $(PACKAGES)

.PHONY: chaos
chaos: first-build-notice ## Take shoots from creation to deletion under random faults; DURATION=20m (at most 90m) and SEED=n
	@seed=$${SEED:-$$(date +%s)}; echo "Chaos with SEED=$$seed"; \
	  CHAOS_SEED=$$seed CHAOS_DURATION=$${DURATION:-20m} FOCUS='Chaos neither' PROCS=1 exec hack/test.sh e2e ./test/e2e

.PHONY: bench
bench: first-build-notice ## Measure a full seed and the machine driver; SHOOTS=250, BESIDE=<commit> to compare, PROFILE=true for pprof files
ifdef BESIDE
	rm -rf bin/_beside && mkdir -p bin/_beside && git archive '$(BESIDE)' | tar -x -C bin/_beside
	go -C bin/_beside build -o '$(notdir $(BESIDE))' ./cmd/gardener-extension
endif
	go build -o bin/bench ./test/bench/cmd/bench
	@exec bin/bench -shoots='$(or $(SHOOTS),250)' -profile='$(or $(PROFILE),false)' $(if $(BESIDE),-beside='$(CURDIR)/bin/_beside/$(notdir $(BESIDE))')
	@$(MAKE) --no-print-directory bench-driver

.PHONY: bench-driver
bench-driver: first-build-notice ## Measure only the machine driver, beside idle shoots; PROFILE=true for pprof files
	go build -o bin/bench-driver ./test/bench/cmd/driver
	@exec bin/bench-driver -profile='$(or $(PROFILE),false)'

.PHONY: bench-roll
bench-roll: first-build-notice ## Measure a roll of five nodes with one spare server; WIPE=2m and INSTALL=2m
	go build -o bin/bench-roll ./test/bench/cmd/roll
	@exec bin/bench-roll -wipe='$(or $(WIPE),2m)' -install='$(or $(INSTALL),2m)'

# `make test` leaves this out, because the race detector needs a C compiler and its own build of all dependencies.
# That build is quicker without optimization and debug information.
RACE_FLAGS    = -race -gcflags='all=-N -l -dwarf=false'
RACE_PACKAGES = ./internal/auditforwarder ./internal/firewallmetrics ./internal/jumphost ./internal/metal ./pkg/controller/healthcheck

.PHONY: test-race
test-race: ## Run the specs of the concurrent packages under the race detector
	CGO_ENABLED=1 go test $(RACE_FLAGS) -count=1 -vet=off $(RACE_PACKAGES)

# CI compiles for test-race while the other tests run.
.PHONY: compile-race
compile-race:
	CGO_ENABLED=1 go list $(RACE_FLAGS) -test -export $(RACE_PACKAGES) >/dev/null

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
