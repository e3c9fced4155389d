.PHONY: build install dist test test-real test-image lint demo bench

VERSION ?= $(shell git describe --tags --match 'v*.*.*' --always --dirty 2>/dev/null)
BINDIR ?= $(or $(shell go env GOBIN),$(shell go env GOPATH)/bin)
PROGRAM = rbacbot$(shell go env GOEXE)
# Leaves out kustomize's Go plugins, which are never loaded. With them the linker must keep every symbol, and the program is larger and slower to start.
TAGS = kustomize_disable_go_plugin_support

build:
	go build -tags $(TAGS) -ldflags '-X main.version=$(VERSION)' -o bin/$(PROGRAM) ./cmd/bot

install: build
	install -d '$(BINDIR)'
	install bin/$(PROGRAM) '$(BINDIR)'

dist:
	scripts/dist.sh '$(VERSION)'

# Left to itself, the race detector sleeps for a second as each process ends.
test:
	GORACE=atexit_sleep_ms=0 go test -tags $(TAGS) $(TESTFLAGS) ./...

# The tests in files with the build tag real, and the packages that use the GitHub test server,
# which under that tag holds every request to GitHub's API descriptions.
REAL_FILES = $(shell grep -rlx --include='*_test.go' '//go:build real' .)
REAL_TESTS = $(shell grep -ho '^func Test[[:alnum:]_]*' $(REAL_FILES) | cut -c6- | paste -sd'|' -)
GITHUB_PACKAGES = $(sort $(dir $(shell grep -rlE --include='*_test.go' '/githubtest"$$|^package githubtest' .)))

# Needs Helm, kubectl, controller-gen, act, unshare, ip, the Kubernetes servers and docker-registry on PATH, RBACBOT_OCTOKIT, and Helm 4 in RBACBOT_HELM4: .ci/run installs them.
test-real:
	go test -tags $(TAGS),real $(TESTFLAGS) -run '^($(REAL_TESTS))$$' $(filter-out $(GITHUB_PACKAGES),$(sort $(dir $(REAL_FILES))))
	go test -tags $(TAGS),real $(TESTFLAGS) $(GITHUB_PACKAGES)

# Needs root, buildah, debootstrap and docker-registry.
test-image: .tools/debian.tar
	RBACBOT_ROOTFS='$(abspath $<)' go test -tags $(TAGS),image -count 1 -timeout 30m -run '^TestImage' -v ./e2e

# Stands in for the Dockerfile's base images, so that the test needs no public registry.
.tools/debian.tar:
	rm -rf .tools/debian
	mkdir -p .tools
	debootstrap --variant=minbase bookworm .tools/debian >.tools/debootstrap.log
	tar -cf $@.part -C .tools/debian --exclude '*.deb' --exclude './dev/*' .
	rm -rf .tools/debian
	mv $@.part $@

lint:
	go vet -tags $(TAGS),real,image ./...
	golangci-lint run --build-tags $(TAGS),real,image ./...
	go test -count 1 ./internal
	dead=$$(go run golang.org/x/tools/cmd/deadcode@v0.53.0 -test -tags $(TAGS),real,image ./...) && test -z "$$dead" || { echo "$$dead"; exit 1; }
	actionlint .github/workflows/*.yml examples/workflows/*.yml
	shellcheck .ci/run scripts/*.sh examples/demo/run.sh

demo: build
	@sh examples/demo/run.sh

# Needs Helm, GNU time and taskset on PATH, and real charts in RBACBOT_CORPUS.
bench: build
	go test -tags $(TAGS),real -run '^$$' -bench . -benchtime 1x -timeout 60m $(BENCHFLAGS) ./bench
