# Every target does its own set-up, inside the checkout. `make help` lists them.

CUDA ?= 1
CUDA_ARCHITECTURES ?= $(shell scripts/cuda-architectures)

CMAKE := scripts/with-env cmake

.PHONY: filprove release everything configure setup test test-threads demo conformance lint format clean help
.NOTPARALLEL:  # Ninja uses all cores already, and two of it must not share a folder.

filprove: configure  ## Build build/filprove (the default)
	$(CMAKE) --build build --target filprove

release: setup  ## Build build/release/filprove, for every card from Volta to Blackwell
	$(CMAKE) --preset release --log-level=WARNING
	$(CMAKE) --build build/release --target filprove

everything: configure
	$(CMAKE) --build build

configure: setup
	$(CMAKE) --preset default --log-level=WARNING -DFILPROVE_CUDA=$(CUDA) -DCMAKE_CUDA_ARCHITECTURES="$(CUDA_ARCHITECTURES)"

setup:  ## Install the compilers and libraries into .env/
	@scripts/setup

test: everything  ## Run the tests. Those that need a GPU are skipped without one
	@scripts/run-tests build

test-threads: setup  ## Run the engine's tests under ThreadSanitizer
	$(CMAKE) --preset tsan --log-level=WARNING
	$(CMAKE) --build build/tsan --target engine_test
	@scripts/run-tests build/tsan --tests-regex '^engine$$'

demo: filprove  ## Prove and verify a sealed 2 KiB sector under a test key
	build/filprove demo --folder build/test-keys

conformance: filprove  ## Check proofs and circuits against the Rust library, and the daemon against a Go client
	conformance/run

lint: everything  ## Check the format of all code, and run the linters
	scripts/lint

format:  ## Format all code
	scripts/lint --format

clean:  ## Delete build/
	rm -rf build

help:
	@sed -n 's/^\([a-z-]*\):.*## /\1\t/p' Makefile | expand -t 14
	@echo
	@echo 'CUDA=0                       Build without the GPU backend'
	@echo 'CUDA_ARCHITECTURES="80;90"   Build for these cards. The default is those of this machine, or else 90'
