ENV := $(CURDIR)/.env
CONDA := $(firstword $(foreach tool,micromamba mamba conda,$(shell command -v $(tool))))
export PATH := $(ENV)/bin:$(PATH)

.PHONY: build
build: build/release/build.ninja
	cmake --build build/release -j 2
	cmake --install build/release > /dev/null

$(ENV)/.ready: environment.yml
	$(CONDA) env create -y -q -p $(ENV) -f environment.yml
	touch $@

build/release/build.ninja: $(ENV)/.ready
	cmake -S . -B build/release -G Ninja -DCMAKE_PREFIX_PATH=$(ENV) -DPG_CONFIG=$(ENV)/bin/pg_config \
		-DCMAKE_CXX_COMPILER=$(firstword $(wildcard $(ENV)/bin/*-conda-linux-gnu-g++))
