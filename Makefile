# make scenario NAME=crash-after-pod [CLUSTER=kind] [SPARK=3.5.3] [ARGS='--repeat 5']
# docs/contributing.md describes the other targets.

export CGO_ENABLED := 0
export PATH := $(CURDIR)/bin/tools:$(PATH)
export SPARKGAP_TEST_BINARY := $(CURDIR)/bin/sparkgap

NAME := crash-after-pod
VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo devel)
LDFLAGS = -s -w -X github.com/sparkgap/sparkgap/internal/cmdkit/version.release=$(VERSION)
TAGS := real,upstream,chaosmesh,bench
# "make lint" runs vet.
GO_TEST := go test -vet=off -count=1 -timeout=30m -ldflags='-s -w'

# Once "make kind-image" has built it, kind uses the image that needs no registry. Root's Podman then runs in a
# network namespace with no way out.
OFFLINE_IMAGE := localhost/sparkgap-node:v1.34.3
ENGINE := $(or $(KIND_EXPERIMENTAL_PROVIDER),$(notdir $(shell command -v podman || command -v docker)))
KIND_IMAGE ?= $(shell $(ENGINE) image inspect $(OFFLINE_IMAGE) >/dev/null 2>&1 && echo $(OFFLINE_IMAGE))
KIND_EXEC ?= $(if $(filter 0podman$(OFFLINE_IMAGE),$(shell id -u)$(ENGINE)$(KIND_IMAGE)),$(CURDIR)/tools/kind-image/offline.sh,env)
KIND_TEST = SPARKGAP_TEST_KIND_IMAGE=$(KIND_IMAGE) $(GO_TEST) -exec $(KIND_EXEC)
SPARK_FLAG = $(if $(SPARK),--spark $(SPARK))
RUN = bin/sparkgap run $(if $(CLUSTER),--cluster $(CLUSTER)) $(SPARK_FLAG) $(ARGS)

.NOTPARALLEL:
.PHONY: scenario catalog preflight build unit test test-real test-upstream test-chaos-mesh test-guest lint generate bench \
	bench-harness bench-explore bench-reaper kind-image need-kind-image dist image clean

scenario: preflight build
ifeq ($(CLUSTER),kind)
	@bin/sparkgap fetch --cluster kind $(SPARK_FLAG) $(NAME)
	@$(KIND_EXEC) $(RUN) $(if $(KIND_IMAGE),--kind-image $(KIND_IMAGE)) $(NAME)
else
	@$(RUN) $(NAME)
endif

catalog: NAME := --all
catalog: scenario

preflight:
	@tools/preflight.sh $(CLUSTER)

build:
	@go build -ldflags='$(LDFLAGS)' -o bin/sparkgap ./cmd/sparkgap

# No cluster, download or JVM: the tag leaves out the files that need one. The race detector needs a C compiler.
# Linking takes far longer than these tests do, so Go may reuse the results of packages that have not changed.
RACE ?= $(if $(shell command -v cc),-race)
unit:
	$(if $(RACE),,@echo "There is no C compiler, so the race detector is OFF")
	CGO_ENABLED=$(if $(RACE),1,0) $(filter-out -count=1,$(GO_TEST)) $(RACE) -tags unit $$(go list ./... | grep -v -e /test/ -e /examples/)

CLUSTER_PACKAGES = $(filter-out ./test/% ./examples/%,$(sort $(dir $(shell grep -rl --include='*_test.go' '^//go:build !unit' .))))
# These go first, so that they do not end their stage alone.
SLOW_PACKAGES = ./internal/systems/modeltest/ ./clusters/existing/ ./internal/guard/ ./internal/bench/ ./clusters/local/
# The tests mostly wait, so three run at once. More would starve those that hold an SLO against the clock.
test: CLUSTER := local
test: preflight build unit bin/tools/helm bin/tools/kubectl
	bin/sparkgap fetch lost-status-write
	$(GO_TEST) -p 3 $(SLOW_PACKAGES) $(CLUSTER_PACKAGES) ./examples/...
	$(GO_TEST) -p 2 -parallel 3 -skip '^TestE2E$$' ./test/...
	go tool ginkgo --procs=3 --vet=off --ldflags='-s -w' --timeout=30m ./test/e2e -- -test.run='^TestE2E$$'

# The tests in files that are tagged real. Those whose names end in OnKind need a node image. The slowest package
# goes first.
REAL_FILES = $(shell grep -rl --include='*_test.go' '^//go:build real' .)
REAL_NAMES = '^($(shell grep -ho '^func Test[A-Za-z0-9_]*' $(REAL_FILES) | cut -c6- | paste -sd'|' -))$$'
test-real: build bin/tools/helm bin/tools/kubectl need-kind-image
	bin/sparkgap fetch lost-status-write
	$(GO_TEST) -tags real -run $(REAL_NAMES) -skip 'OnKind$$' ./test/explore/ $(filter-out ./test/explore/,$(sort $(dir $(REAL_FILES))))
	$(KIND_TEST) -p 1 -tags real -run 'OnKind$$' $(sort $(dir $(shell grep -l '^func Test.*OnKind' $(REAL_FILES))))

# docs/real-programs.md names the variables.
test-upstream: build
	$(GO_TEST) -timeout=3h -v -tags upstream ./test/upstream

test-chaos-mesh: build bin/tools/chaos-controller-manager
	SPARKGAP_CHAOS_MESH_CRDS="$$(go list -C tools/chaos-mesh -m -f '{{.Dir}}' github.com/chaos-mesh/chaos-mesh)/config/crd/bases" \
		$(GO_TEST) -tags chaosmesh -run TestChaosMesh ./test/e2e

test-guest: build bin/guest/root.img
	tools/guest/test.sh bin/guest bin/sparkgap

bin/guest/root.img: tools/guest/build.sh $(shell find tools/guest/rootfs -type f)
	tools/guest/build.sh bin/guest

lint: bin/tools/golangci-lint bin/tools/actionlint
	go vet -tags $(TAGS) ./...
	golangci-lint run --build-tags $(TAGS)
	actionlint

generate:
	$(GO_TEST) ./internal/cli -run TestGeneratedDocs -update
	$(GO_TEST) ./internal/harness/scenario -run TestSchemaIsCurrent -update-schema

bench: bench-harness bench-explore bench-reaper

bench-harness: build
	bin/sparkgap fetch lost-status-write
	$(GO_TEST) -v -tags bench -run '^$$' -bench 'Scenario|Catalog|RealJob' -benchtime 1x ./test/bench
	$(if $(KIND_IMAGE),$(KIND_TEST) -v -tags bench -run '^$$' -bench Start -benchtime 1x ./test/bench,\
		@echo "The start was NOT compared with kind's: run make kind-image, or set KIND_IMAGE")

bench-explore: build
	$(GO_TEST) -v -tags bench -run '^$$' -bench . -benchtime 1x ./test/explore

bench-reaper: build bin/tools/descheduler
	go build -ldflags='$(LDFLAGS)' -o bin/sparkgap-guard ./cmd/sparkgap-guard
	bin/sparkgap bench reaper --guard-bin bin/sparkgap-guard --descheduler-bin bin/tools/descheduler $(ARGS)

kind-image: bin/tools/kubeadm
	tools/kind-image/build.sh bin/tools/kubeadm.d/bin $(OFFLINE_IMAGE)

need-kind-image:
	@test -n '$(KIND_IMAGE)' || { echo "There is no node image: run make kind-image, or set KIND_IMAGE to one of kind's" >&2; exit 2; }

PLATFORMS ?= linux/amd64 linux/arm64 darwin/amd64 darwin/arm64
dist:
	tools/dist.sh '$(VERSION)' '$(LDFLAGS)' $(PLATFORMS)

IMAGE ?= localhost/sparkgap-guard:$(VERSION)
image:
	$(ENGINE) build --file deploy/Dockerfile --tag $(IMAGE) .

bin/tools/%: tools/install.sh
	@tools/install.sh $* $(CURDIR)/bin/tools

clean:
	rm -rf bin dist
