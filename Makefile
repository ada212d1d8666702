# Every target sets up the virtual environment that it needs, with the tested versions.
PYTHON ?= python3
BIN := .venv/bin
DEMO := runs/demo
PACKAGES := golf_env:golf_env golf_agents:agents golf_train:train golf_cli:cli golf_configs:configs

.PHONY: demo install test lint test-oldest test-install test-pipelines bench

# A demo that was interrupted goes on, and one that is finished is only evaluated again.
demo: .venv/.train
	$(BIN)/golf train demo --out $(DEMO) $(if $(wildcard $(DEMO)/config.toml),--resume)
	$(BIN)/golf eval $(DEMO)/policy.safetensors greedy --games 2000 --no-luck --threads 2

install: .venv/.train

test: .venv/.dev
	$(BIN)/python -m pytest -q -n 2

# mypy must see the folders under their import names.
lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	mkdir -p build/typed
	for p in $(PACKAGES); do ln -sfn ../../$${p#*:} build/typed/$${p%:*}; done
	cd build/typed && ../../$(BIN)/mypy --config-file ../../pyproject.toml \
		$(foreach p,$(PACKAGES),-p $(firstword $(subst :, ,$(p))))

test-oldest: .venv-oldest/.ready
	.venv-oldest/bin/python -m pytest -q tests/env tests/agents/test_gymnasium_envs.py

test-install: .venv/.dev
	.ci/check-install $(BIN)/python

test-pipelines: .venv-pipelines/.ready
	.ci/loopback .venv-pipelines/bin/python -m pytest -q -m pipelines tests/pipelines

bench: .venv-bench/.ready
	.venv-bench/bin/python benchmarks/speed.py
	.venv-bench/bin/python benchmarks/footprint.py
	.venv-bench/bin/python benchmarks/training.py

.venv/.train .venv/.dev: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install -q -c constraints.txt -e '.[$(subst .,,$(@F))]'
	touch $@

.venv-oldest/.ready: pyproject.toml constraints.txt
	$(PYTHON) -m venv $(@D)
	grep -viE '^(gymnasium|pettingzoo)==' constraints.txt > $(@D)/constraints.txt
	sed -nE 's/^ *"(gymnasium|pettingzoo)>=([0-9.]+).*/\1==\2/p' pyproject.toml >> $(@D)/constraints.txt
	$(@D)/bin/python -m pip install -q -c $(@D)/constraints.txt -e . pytest pytest-xdist hypothesis
	touch $@

.venv-pipelines/.ready: pyproject.toml constraints-pipelines.txt
	$(PYTHON) -m venv $(@D)
	$(@D)/bin/python -m pip install -q -c constraints-pipelines.txt -e '.[rllib,pipelines]'
	touch $@

.venv-bench/.ready: pyproject.toml constraints.txt benchmarks/peers.txt
	$(PYTHON) -m venv $(@D)
	$(@D)/bin/python -m pip install -q -c constraints.txt -e '.[train]' -r benchmarks/peers.txt
	touch $@
