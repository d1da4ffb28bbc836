FUZZTIME ?= 10s
RUN ?= .
SEED ?= 1
SCHEDULES ?= 10000
ROUNDS ?= 5
RECORDS ?= 300000
OTHER_PID ?= 0
PLATFORMS = linux/amd64 linux/arm64 darwin/amd64 darwin/arm64
VERSION =

# These override the local Go settings, so that a release build is identical on every machine.
RELEASE_ENV = CGO_ENABLED=0 GOFLAGS=-trimpath GOAMD64=v1 GOARM64=v8.0 GOWORK=off

LINT_VERSION := v2.15.0
TOOLS := $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/contractgateway/golangci-lint-$(LINT_VERSION)
GOLANGCI_LINT ?= $(TOOLS)/golangci-lint

# Where `make e2e` installs the tools that check deploy/. Tools that are already on PATH take precedence.
DEPLOY_TOOLS := $(dir $(TOOLS))deploy-tools
SYSTEMD := $(if $(filter Linux,$(shell uname)),systemd-analyze=systemd)

# The packages whose tests run on PostgreSQL under the tag e2e.
STORE_USERS = $(shell go list -tags e2e -f '{{.ImportPath}} {{.TestImports}} {{.XTestImports}}' ./... | awk '/ .*\/storetest/ { print $$1 }')

# The packages that start goroutines or share state between them.
CONCURRENT := $(addprefix ./internal/,transport/... server server/demo ops watch/monitor watch/pager state/catalog/... state/schemas gate health/tally base/telemetry base/quota base/tlsfiles base/logonce web/api web/auth web/connlimit)

.PHONY: help build dist distcheck bash-completion test lint race e2e chaos simulate bench fuzz openapi schemas datacontract

help: ## List these targets
	@awk -F ':.*## ' '/^[a-z0-9]+:.*## / { printf "make %-12s %s\n", $$1, $$2 }' Makefile

build: ## Build bin/gateway
	CGO_ENABLED=0 go build -trimpath -o bin/gateway ./cmd/gateway

dist: ## Build archives and their checksums in dist/; PLATFORMS and VERSION are optional
	$(RELEASE_ENV) go run ./tools/dist -version '$(VERSION)' $(PLATFORMS)

distcheck: bash-completion ## Install and run this machine's release archive, and check that it is reproducible
	@.ci/need java=default-jdk-headless mvn=maven git=git
	go test -tags e2e -count=1 -timeout 20m -v ./internal/testing/e2e/install -release

bash-completion:
	@ls $(addsuffix /share/bash-completion/bash_completion,/usr /usr/local /opt/homebrew) 2>/dev/null | grep -q . || .ci/need bash_completion=bash-completion

test: ## Run the tests that need only Go
	go test ./...

lint: $(GOLANGCI_LINT) ## Run golangci-lint, which checks the import direction too, and go vet
	$(GOLANGCI_LINT) run --allow-parallel-runners ./...
	go vet ./...
	go vet -tags e2e,datacontract,record ./...

race: ## Run the tests of the concurrent packages under the race detector
	@.ci/need cc=gcc
	CGO_ENABLED=1 go test -race $(CONCURRENT)

e2e: export PATH := $(PATH):$(DEPLOY_TOOLS)/bin
e2e: bash-completion ## Test against real Kafka, PostgreSQL and Chromium; RUN=regexp picks tests
	@.ci/need javac=default-jdk-headless mvn=maven kcat=kcat pip3=python3-pip node=nodejs npm=npm
	@.ci/need prometheus-alertmanager=prometheus-alertmanager curl=curl openssl=openssl git=git chromium=chromium haproxy=haproxy promtool=prometheus $(SYSTEMD)
	@test -x /usr/sbin/pgbouncer || .ci/need pgbouncer=pgbouncer
	@.ci/need-conda '$(DEPLOY_TOOLS)' helm=kubernetes-helm docker-compose=docker-compose
	@ls /usr/lib/postgresql/*/bin/initdb >/dev/null 2>&1 || .ci/need initdb=postgresql
	.ci/recap go test -tags e2e -count=1 -timeout 30m -parallel 4 -v -run '$(RUN)' $(STORE_USERS) ./internal/transport/kafka ./internal/testing/e2e/... ./internal/testing/bench

chaos: ## Run the full fault test; SEED=number picks the faults
	@.ci/need javac=default-jdk-headless mvn=maven kcat=kcat pip3=python3-pip
	@ls /usr/lib/postgresql/*/bin/initdb >/dev/null 2>&1 || .ci/need initdb=postgresql
	go test -tags e2e -count=1 -timeout 60m -v -run '$(RUN)' ./internal/testing/e2e/chaos -full -seed $(SEED)

simulate: ## Run the ledger against a model of Kafka; SCHEDULES=number and SEED=number are optional
	go test -count=1 -timeout 2h -v -run '^TestSimulation$$' ./internal/transport/kafka/proxy -schedules $(SCHEDULES) -seed $(SEED)

bench: ## Compare the gateway with HAProxy; docs/reference/performance.md lists the options
	@.ci/need java=default-jdk-headless mvn=maven haproxy=haproxy
	go test -tags e2e -timeout 2h -v -run '^$$' -bench Proxies -benchtime 1x ./internal/testing/bench -out '$(CURDIR)/bin' \
		-rounds $(ROUNDS) -records $(RECORDS) -only '$(ONLY)' -brokers '$(BROKERS)' -other '$(OTHER)' -other-pid $(OTHER_PID)

datacontract: ## Install datacontract-cli, and check the ODCS exports with it
	@.ci/need pip3=python3-pip
	go test -tags e2e,datacontract -count=1 -timeout 15m -v ./internal/testing/e2e/odcs

fuzz: ## Run each fuzz target for FUZZTIME (10s)
	@set -e; packages=$$(go list ./...); for package in $$packages; do \
		listed=$$(go test -list '^Fuzz' $$package) || { echo "$$listed"; exit 1; }; \
		for target in $$(echo "$$listed" | grep '^Fuzz'); do \
			echo "$$package $$target"; \
			go test -run '^$$' -fuzz "^$$target\$$" -fuzztime $(FUZZTIME) $$package; \
		done; \
	done

openapi: ## Rewrite docs/openapi.yaml from the routes
	go test -count=1 -run TestOpenAPIFile ./internal/web/api -update

schemas: ## Rewrite the JSON Schemas in docs/ that editors use
	go test -count=1 -run TestPublishedFiles ./internal/config/editorschema -update

$(TOOLS)/golangci-lint:
	GOBIN=$(TOOLS) go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@$(LINT_VERSION)
