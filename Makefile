PYTHON ?= python3
# Weights that no package carries, such as the spoof check's. Used if the folder is there.
EXTRA_MODELS ?= ../shared/models

BIN := .venv/bin
PIP := $(BIN)/python -m pip --quiet --disable-pip-version-check

.PHONY: setup models demo try lint test test-system bench screenshots clean

setup: .venv/dev.done

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and \
		"facegate needs Python 3.11 or later: try make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv

# One stamp for each set of extras, so that the demo does not wait for the development tools.
.PRECIOUS: .venv/%.done
.venv/%.done: pyproject.toml | $(BIN)/python
	$(PIP) install --editable '.[$*]'
	@$(BIN)/python -m compileall -q device trainer
	@touch $@

models: .venv/trainer.done
	@$(BIN)/python -m scripts.fixtures $(EXTRA_MODELS)

demo: models
	@$(BIN)/python -m scripts.demo

try: models .venv/console.done
	@$(BIN)/python -m scripts.try

lint: setup
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

# More workers than cores, since many tests wait for a real daemon's timers and frames.
test: lint models
	$(BIN)/pytest -q -n 4 --dist worksteal

test-system: setup models
	$(BIN)/pytest -v --timeout 1800 tests/system

# face_recognition names dlib, which would be compiled: dlib-bin is the same library, ready built.
.venv/peers.done: | $(BIN)/python
	$(PIP) install dlib-bin click 'setuptools<80' face-recognition-models==0.3.0
	$(PIP) install --no-deps face_recognition==1.3.0
	@touch $@

# The vector width of a Pi 4, skipped where it cannot be imitated. `NARROW=--avx2` is another.
NARROW ?= --narrow

bench: setup models .venv/peers.done
	@$(BIN)/python -m benchmarks.frame
	@$(if $(NARROW),$(BIN)/python -m benchmarks.frame $(NARROW))
	@$(BIN)/python -m benchmarks.door
	@$(if $(NARROW),$(BIN)/python -m benchmarks.door $(NARROW))

screenshots: setup models
	$(BIN)/python -m scripts.screenshots

clean:
	rm -rf .venv build dist
