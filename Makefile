.PHONY: build test test-real lint demo bench

build:
	go build -o bin/rbacbot ./cmd/bot

test:
	go test ./...

# Needs Helm and the Kubernetes servers on PATH, and GitHub's API descriptions: .ci/run installs them.
test-real:
	go test -tags real ./...

lint:
	go vet -tags real ./...
	golangci-lint run --build-tags real ./...
	actionlint examples/workflows/*.y*ml

demo: build
	@sh examples/demo/run.sh

# Needs Helm, GNU time and taskset on PATH, and real charts in RBACBOT_CORPUS.
bench: build
	go test -tags real -run '^$$' -bench . -benchtime 1x -timeout 60m $(BENCHFLAGS) ./bench
