# Every target sets up the virtual environment that it needs, with the tested versions.
PYTHON ?= python3
BIN := .venv/bin
DEMO := runs/demo
PACKAGES := golf_env:golf_env golf_agents:agents golf_train:train golf_cli:cli golf_configs:configs
ENVIRONMENTS := .venv .venv-oldest .venv-pipelines .venv-bench
# Between them, these use every dependency. Those left out are slow, and test only the rules or
# need extras.
OLDEST_TESTS := tests/env tests/released tests/test_packaging.py tests/cli/test_commands.py \
	$(addprefix tests/agents/,envs/test_gymnasium_envs.py reports players/test_sb3_models.py) \
	--ignore tests/env/engine/test_determinization.py --ignore tests/env/kernel/test_against_referee.py \
	--ignore tests/released/test_manual.py

# Each worker begins with one half of the tests, so that few fixtures are built in both.
PYTEST := -m pytest -q -n 2 --dist worksteal
SLOW_TOO := -m ''

.PHONY: demo install test lint test-slow test-unchecked test-oldest test-install \
	test-pipelines test-jax test-language test-windows picture bench bytecode always

# A demo that was interrupted goes on, and one that is finished is only evaluated again.
demo: .venv/.train
	@$(BIN)/golf train demo --out $(DEMO) $(if $(wildcard $(DEMO)/config.toml),--resume) >/dev/null
	@$(BIN)/golf eval $(DEMO) greedy --games 2000 --no-luck
	@echo
	@$(BIN)/golf grade $(DEMO) --rounds 2000
	@printf '%s\n' '' 'Next, run `source $(BIN)/activate`, and play it: golf play $(DEMO) --web' \
		'See its worst moves: golf grade $(DEMO) --verbose' \
		'Try an algorithm of your own, against optimal play: docs/own_code.md'

install: .venv/.train

# Tests start many processes. With PYTHONDONTWRITEBYTECODE, each would compile the packages again.
bytecode: .venv/.dev
	$(BIN)/python -m compileall -q $(foreach p,$(PACKAGES),$(lastword $(subst :, ,$(p))))

# The tests of pages need chromium and chromedriver; or, with GOLF_TEST_BROWSER=firefox, geckodriver.
test: bytecode
	$(BIN)/python $(PYTEST)

# Among these are the notebook and the programs of the released manual.
test-slow: bytecode
	$(BIN)/python $(PYTEST) -m slow

# import-linter and mypy must see the folders under their import names.
lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	mkdir -p build/typed
	for p in $(PACKAGES); do ln -sfn ../../$${p#*:} build/typed/$${p%:*}; done
	cd build/typed && PYTHONPATH=. ../../$(BIN)/lint-imports --no-cache ../../pyproject.toml
	cd build/typed && ../../$(BIN)/mypy --config-file ../../pyproject.toml \
		$(foreach p,$(PACKAGES),-p $(firstword $(subst :, ,$(p))))

# Bounds checks change what LLVM makes, so the rules are also tested on the code that users get.
test-unchecked: .venv/.dev
	NUMBA_BOUNDSCHECK=0 $(BIN)/python $(PYTEST) $(SLOW_TOO) tests/env/core/test_observation.py \
		$(addprefix tests/env/kernel/,test_against_referee.py test_playthroughs.py)

# These install with --no-compile, as they import little of it. What they do import must be kept.
test-oldest test-install test-pipelines test-jax test-language: export PYTHONDONTWRITEBYTECODE :=

# The oldest allowed version of every dependency of the base install and of `train`. That needs
# Python 3.11 or 3.12, and about 7 GB. An old Numba would write over the other's cache.
test-oldest: .venv-oldest/.ready
	NUMBA_CACHE_DIR=$(CURDIR)/.venv-oldest/numba \
		.venv-oldest/bin/python $(PYTEST) $(SLOW_TOO) $(OLDEST_TESTS)

# Installs a wheel and a git URL outside the checkout, and uses each.
test-install: .venv/.dev
	.ci/check-install $(BIN)/python

# The usual commands on Windows' own Python. It needs wine, micromamba, root and an x86 processor.
test-windows: .venv/.dev
	.ci/check-windows $(BIN)/python

# Takes the README's picture again.
picture: .venv/.dev
	PYTHONPATH=tests/support $(BIN)/python docs/take_picture.py

# RLlib, SuperSuit, TorchRL and Tianshou. It needs root, to give Ray a network of its own.
test-pipelines: .venv-pipelines/.ready
	.ci/loopback .venv-pipelines/bin/python -m pytest -q -m pipelines tests/pipelines

# The JAX form against the kernel, and its examples. In CI it takes the time that Ray and Wine leave.
test-jax: .venv-pipelines/.ready
	nice .venv-pipelines/bin/python -m pytest -q -m jax tests/pipelines

# A few steps of the TRL example. It downloads a language model of 270 MB from Hugging Face.
test-language: .venv-pipelines/.ready
	.venv-pipelines/bin/python -m pytest -q -m language tests/pipelines

# `make bench AGAINST=COMMIT` needs no peers: it prints this tree's ratios to that commit.
ifdef AGAINST
bench: .venv/.train
	$(BIN)/python benchmarks/against.py $(AGAINST) --repeats $(or $(REPEATS),1)
else
bench: .venv-bench/.ready
	.venv-bench/bin/python benchmarks/speed.py
	.venv-bench/bin/python benchmarks/footprint.py
	.venv-bench/bin/python benchmarks/training.py
endif

# The file is renewed, and so all is installed again, only if the environment had to be made.
$(ENVIRONMENTS:=/pyvenv.cfg): always
	@$(PYTHON) .ci/prepare-venv $(@D)

.venv/.train .venv/.dev: .venv/pyvenv.cfg pyproject.toml constraints.txt
	$(BIN)/python -m pip install -q -c constraints.txt -e '.[$(subst .,,$(@F)),web]'
	touch $@

# What the floors depend on is left free, as it is for a user.
.venv-oldest/.floors: .venv-oldest/pyvenv.cfg pyproject.toml constraints.txt .ci/floors
	$(@D)/bin/python .ci/floors > $(@D)/floors.txt
	$(@D)/bin/python -m pip install -q --no-compile -r $(@D)/floors.txt \
		$$(grep -E '^(pytest|pytest-xdist|hypothesis|selenium)==' constraints.txt)
	touch $@

.venv-oldest/.ready: .venv-oldest/.floors
	$(@D)/bin/python -m pip install -q --no-compile -c $(@D)/floors.txt -e '.[train]'
	touch $@

.venv-pipelines/.ready: .venv-pipelines/pyvenv.cfg pyproject.toml constraints-pipelines.txt
	$(@D)/bin/python -m pip install -q --no-compile -c constraints-pipelines.txt -e '.[rllib,pipelines]'
	touch $@

.venv-bench/.ready: .venv-bench/pyvenv.cfg pyproject.toml constraints.txt benchmarks/peers.txt
	$(@D)/bin/python -m pip install -q -c constraints.txt -e '.[train]' -r benchmarks/peers.txt
	touch $@
