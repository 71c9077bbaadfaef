PYTHON_VERSION := $(shell cat .python-version)
BIN := .venv/bin
LOCAL_UV := .uv/bin/uv
UV := $(or $(shell command -v uv),$(LOCAL_UV))
VENV_VERSION := $(shell $(BIN)/python -c 'import sysconfig; print(sysconfig.get_python_version())' 2>/dev/null)

.PHONY: run test test-fast pytest-fast lint pins

run: .venv/installed
	exec $(BIN)/clearsense start --demo $(ARGS)

test: lint
	$(BIN)/pytest --numprocesses auto $(ARGS)

# Side by side, because mypy uses one core.
test-fast: .venv/installed-dev
	$(MAKE) --no-print-directory --jobs 2 lint pytest-fast

pytest-fast: .venv/installed-dev
	$(BIN)/pytest --quiet --numprocesses auto -m "not slow" $(ARGS)

lint: .venv/installed-dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	CLEARSENSE_HOME=.venv/scratch $(BIN)/mypy
	$(BIN)/lint-imports

# Run it after changing the dependencies in pyproject.toml. ARGS=--upgrade moves to the latest releases.
COMPILE := $(UV) pip compile --quiet --universal --python-version $(PYTHON_VERSION) --no-header --no-annotate $(ARGS)
pins: | $(UV)
	$(COMPILE) pyproject.toml --output-file requirements.txt
	$(COMPILE) --group dev --constraints requirements.txt --output-file requirements-dev.txt

# Outside the checkout, because pyenv's python3 fails here if it lacks the version in .python-version.
$(LOCAL_UV):
	cd / && python3 -m venv "$(CURDIR)/.uv"
	.uv/bin/pip install --quiet --disable-pip-version-check uv

# Rebuild an environment that was made with another Python.
ifneq ($(VENV_VERSION),$(PYTHON_VERSION))
.PHONY: .venv/pyvenv.cfg
endif
.venv/pyvenv.cfg: | $(UV)
	rm -rf .venv
	$(UV) venv --quiet --seed --python $(PYTHON_VERSION) .venv

# Only `lda`, `vote` and the noise filter need gensim, so a machine with no compiler continues without it.
.venv/installed: .venv/pyvenv.cfg requirements.txt pyproject.toml | $(UV)
	@echo "Installing ClearSense. The first time, this takes about a minute."
	$(UV) pip install --quiet --python $(BIN)/python --requirements requirements.txt --editable .
	$(BIN)/python -m providers.install_gensim || echo "Continuing without gensim."
	touch $@

.venv/installed-dev: .venv/installed requirements-dev.txt | $(UV)
	$(BIN)/python -m providers.install_gensim
	$(UV) pip install --quiet --python $(BIN)/python --requirements requirements-dev.txt
	$(BIN)/python -m compileall -qq -j 0 .venv/lib || true  # some packages ship templates that are not valid Python
	touch $@
