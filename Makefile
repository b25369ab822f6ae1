# A thin front for CMake. Switches: BUILD=dir, SANITIZE=1 (ASan and UBSan), WERROR=1, JOBS=n.
BUILD ?= build
PREFIX ?= /usr/local
SANITIZE ?= 0
WERROR ?= 0
JOBS ?= $(shell nproc)

DEMO = $(BUILD)/demo
CONFIGURE = cmake -S . --log-level=WARNING -DIGOR_WERROR=$(WERROR)
COMPILE = MAKEFLAGS=--no-print-directory cmake --build

.PHONY: all test demo install deb bench lint fuzz clean
.NOTPARALLEL:

all:
	@scripts/install-deps build
	$(CONFIGURE) -B $(BUILD) -DIGOR_SANITIZE=$(SANITIZE)
	$(COMPILE) $(BUILD) -j $(JOBS) --target igor

test:
	@scripts/install-deps build test
	$(CONFIGURE) -B $(BUILD) -DIGOR_SANITIZE=$(SANITIZE) -DIGOR_TESTS=1
	$(COMPILE) $(BUILD) -j $(JOBS)
	cd $(BUILD) && ctest -j $(JOBS) --output-on-failure

demo: all
	@scripts/install-deps demo
	rm -rf $(DEMO) && mkdir $(DEMO)
	gcc -O1 -g -fno-omit-frame-pointer -fsanitize=address examples/sprite.c -o $(DEMO)/sprite
	tar -xf examples/findings.tar.xz -C $(DEMO)
	$(BUILD)/igor triage -o $(DEMO)/out $(DEMO)/findings -- $(DEMO)/sprite @@

install: all
	DESTDIR="$(DESTDIR)" cmake --install $(BUILD) --prefix "$(PREFIX)"

deb: all
	@scripts/install-deps deb
	cd $(BUILD) && cpack

bench: all
	@scripts/install-deps bench
	$(COMPILE) $(BUILD) -j $(JOBS) --target igor-lab
	IGOR=$(abspath $(BUILD))/igor bench/run $(BENCH_ARGS)

lint:
	@scripts/install-deps build test lint
	$(CONFIGURE) -B $(BUILD)/lint -DIGOR_TESTS=1
	scripts/lint $(BUILD)/lint $(JOBS)

fuzz:
	@scripts/install-deps build fuzz
	CC=clang $(CONFIGURE) -B $(BUILD)/fuzz -DIGOR_SANITIZE=1 -DIGOR_FUZZ=1
	$(COMPILE) $(BUILD)/fuzz -j $(JOBS) --target fuzz

clean:
	rm -rf $(BUILD)
