# Everything here needs only make and one of micromamba, mamba and conda. The rest is installed into .env/.

ENV := $(CURDIR)/.env
CONDA ?= $(firstword $(foreach tool,micromamba mamba conda,$(shell command -v $(tool))))
JOBS ?= $(shell nproc)
export PATH := $(ENV)/bin:$(PATH)
export PYTHONPATH := $(CURDIR)/tools

ifdef PG_CONFIG
# Another server gets its own build folder. The extension goes into a copy of that server, which stays untouched,
# unless it is in a conda environment, whose programs would not find their files from a copy.
SERVER := $(abspath $(shell command -v $(PG_CONFIG)))
$(if $(SERVER),,$(error PG_CONFIG=$(PG_CONFIG) is not a program))
BUILD := build/for$(subst /,-,$(SERVER:%/bin/pg_config=%))
STAGE := $(if $(wildcard $(dir $(SERVER))../conda-meta),,$(CURDIR)/$(BUILD)/server)
# Such a server may load the system's C++ library, which can be older than the one we are built with.
PYTHON := PG_CONFIG=$(STAGE)$(shell $(SERVER) --bindir)/pg_config LD_PRELOAD=$(ENV)/lib/libstdc++.so.6 $(ENV)/bin/python
else ifeq ($(PG_MAJOR),17)
SERVER := $(ENV)-17/bin/pg_config
SERVER_ENV := $(ENV)-17/.ready
BUILD := build/17
PYTHON := PG_CONFIG=$(SERVER) $(ENV)/bin/python
else ifdef SANITIZE
SERVER := $(ENV)/bin/pg_config
BUILD := build/sanitized
CMAKE_OPTIONS := -DCMAKE_BUILD_TYPE=Sanitized -DCMAKE_DISABLE_FIND_PACKAGE_Arrow=ON
# The server frees nothing at its exit, and measures its stack by the addresses of local variables.
PYTHON := SERVER_PRELOAD=$(ENV)/lib/libasan.so.8:$(ENV)/lib/libstdc++.so.6 \
	ASAN_OPTIONS=detect_leaks=0:detect_stack_use_after_return=0:abort_on_error=1 \
	UBSAN_OPTIONS=print_stacktrace=1:abort_on_error=1 $(ENV)/bin/python
else
$(if $(filter-out 18,$(PG_MAJOR)),$(error PG_MAJOR is 17 or 18))
SERVER := $(ENV)/bin/pg_config
BUILD := build/release
PYTHON := $(ENV)/bin/python
endif

CXX_FILES = $(shell find src tests -name '*.cc' -o -name '*.h')

.PHONY: help build test test-unit test-sql test-lake test-upgrade test-sanitized fuzz lint format psql demo cluster-demo soak bench all install clean
.DEFAULT_GOAL := build

help: ## List these targets.
	@sed -n 's/^\([a-z-]*\):.*## /\1|/p' Makefile | awk -F'|' '{ printf "make %-15s %s\n", $$1, $$2 }'

build: $(BUILD)/build.ninja ## Build the extension, and install it into the server in .env/.
	cmake --build $(BUILD) -j $(JOBS)
ifneq ($(STAGE),)
	mkdir -p $(STAGE) && cp -RLu --parents $(shell $(SERVER) --bindir --pkglibdir --sharedir) $(STAGE)
endif
	DESTDIR=$(STAGE) cmake --install $(BUILD) > /dev/null

test: test-unit test-sql test-lake ## Run all tests. PG_MAJOR=17 or PG_CONFIG=path/to/pg_config chooses another server.

test-unit: build ## Run the C++ tests.
	cmake --build $(BUILD) -j $(JOBS) --target unit_test_programs
	ctest --test-dir $(BUILD) -j $(JOBS) --output-on-failure --progress

# One process more than there are cores, since some tests spend their time waiting.
test-sql: build ## Run the SQL tests. ARGS goes to pytest.
	$(PYTHON) -m pytest -q -n $$(($(JOBS) + 1)) --maxprocesses 8 --dist worksteal $(ARGS)

test-lake: build $(ENV)-lake/.ready ## Run the tests of Iceberg and S3. ARGS goes to pytest.
	PG_CONFIG=$(SERVER) $(subst $(ENV)/bin/python,$(ENV)-lake/bin/python,$(PYTHON)) -m pytest -q tests/sql/lake $(ARGS)

test-upgrade: build ## Test pg_upgrade from PostgreSQL 17.
	$(MAKE) build PG_MAJOR=17 PG_CONFIG=
	OLD_PG_CONFIG=$(ENV)-17/bin/pg_config $(PYTHON) -m pytest -q tests/sql/formats/test_upgrade.py

SANITIZED_TESTS := tests/sql/vector tests/sql/table/test_random_histories.py
test-sanitized: build ## Run the engine's tests and its fuzzer under AddressSanitizer and UBSan. ARGS chooses other tests.
	$(MAKE) test-sql SANITIZE=1 ARGS="$(or $(ARGS),$(SANITIZED_TESTS))"; status=$$?; $(MAKE) build && exit $$status

FUZZERS ?= $(notdir $(wildcard tests/unit/fuzz/corpus/*))
fuzz: build/fuzz/build.ninja ## Run each fuzzer, or FUZZERS, for a minute. ARGS goes to libFuzzer.
	cmake --build build/fuzz -j $(JOBS) --target $(FUZZERS:%=%_fuzzer)
	cd build/fuzz && for name in $(FUZZERS); do mkdir -p corpus/$$name && PATH=$$PATH:$(ENV)-fuzz/bin \
		tests/unit/fuzz/$${name}_fuzzer -max_total_time=60 -timeout=20 $(ARGS) corpus/$$name \
		$(CURDIR)/tests/unit/fuzz/corpus/$$name || exit; done

lint: $(BUILD)/build.ninja ## Check the code. FILES limits clang-tidy to some C++ files.
	@clang-format --dry-run --Werror $(CXX_FILES)
	ruff format --check --quiet
	ruff check --quiet
	mypy
	$(PYTHON) tools/lint/check_layers.py
	cmake --build $(BUILD) --target build.ninja
	$(PYTHON) tools/lint/tidy.py $(BUILD) $(FILES)

format: $(ENV)/.ready ## Lay the code out as the linters want it.
	@clang-format -i $(CXX_FILES)
	ruff check --quiet --fix-only
	ruff format --quiet

psql: build ## Open a prompt on a throwaway server. DATA=folder keeps its data for the next time.
	@$(PYTHON) -m harness.psql

demo: build ## Compare heap and colonnade on real flights, or on FILE=your.parquet.
	@$(PYTHON) -m demo.side_by_side $(if $(FILE),"$(FILE)")

cluster-demo: build ## Spread the flights over two more servers.
	@$(PYTHON) -m demo.cluster

soak: build ## Run a mixed load for ten minutes, and check that it levels off. ARGS="--faults --minutes 20" kills servers instead.
	@$(PYTHON) -m soak $(ARGS)

bench: build ## Run the benchmarks. ARGS names some of them: ARGS="load lookup --scale 0.1".
	@$(PYTHON) -m bench $(ARGS)

# PGXN's client calls these two. They build with the system's compiler and libraries.
all:
	cmake -S . -B build/system -DPG_CONFIG=$(SERVER)
	cmake --build build/system -j $(JOBS)

install:
	cmake --install build/system

clean: ## Remove what was built, but not .env/.
	rm -rf build

$(ENV)/.ready: environment.yml
$(ENV)-17/.ready: tools/environments/postgres-17.yml
$(ENV)-fuzz/.ready: tools/environments/fuzz.yml
$(ENV)-lake/.ready: tools/environments/lake.yml
$(ENV)/.ready $(ENV)-17/.ready $(ENV)-fuzz/.ready $(ENV)-lake/.ready:
	$(if $(CONDA),,$(error Install micromamba, mamba or conda first))
	cmp -s $< $@ || CONDA_DEFAULT_CHANNELS=conda-forge $(CONDA) env create -y -q -p $(@D) -f $<
	cp $< $@

$(BUILD)/build.ninja: $(ENV)/.ready $(SERVER_ENV)
	cmake -S . -B $(BUILD) -G Ninja -DCMAKE_PREFIX_PATH=$(ENV) -DPG_CONFIG=$(SERVER) -DBUILD_TESTING=ON \
		-DCMAKE_CXX_COMPILER=$$(echo $(ENV)/bin/*-conda-linux-gnu-g++) $(CMAKE_OPTIONS)
	touch $@

build/fuzz/build.ninja: $(ENV)/.ready $(ENV)-fuzz/.ready
	cmake -S . -B $(@D) -G Ninja -DCMAKE_PREFIX_PATH=$(ENV) -DPG_CONFIG=$(ENV)/bin/pg_config -DBUILD_TESTING=ON -DFUZZ=ON \
		-DCMAKE_CXX_COMPILER=$(ENV)-fuzz/bin/clang++ -DCMAKE_CXX_FLAGS=-Wno-unknown-warning-option
	touch $@
