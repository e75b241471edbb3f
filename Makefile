PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
PIP_INSTALL ?= $(BIN)/python -m pip install --quiet

LABEL_STUDIO_VENV ?= .venv-label-studio
VALIDATORS_VENV ?= .venv-validators
FLOORS_VENV ?= .venv-floors
# Between them, these call every library of the base install.
FLOOR_TESTS ?= tests/cli/test_tag.py tests/cli/test_help.py tests/review/test_routes.py \
	tests/formats/test_tables.py tests/encode/test_builtin.py tests/encode/test_attributes.py \
	tests/learn/graphs/test_neighbours.py

.PHONY: demo test lint docs floors interop

demo: $(VENV)/.base
	$(BIN)/fewtag demo

# The timeout ends a test that hangs, and shows where.
test: $(VENV)/.test
	OMP_NUM_THREADS=1 $(BIN)/python -m pytest --numprocesses 2 --dist loadfile --no-loadscope-reorder \
		--timeout 600

lint: $(VENV)/.test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports --no-cache
	$(BIN)/mypy

# A broken link fails the build.
docs: $(VENV)/.docs
	$(BIN)/mkdocs build --strict

# The oldest versions that pyproject.toml allows. The extras come second, as they need a newer Pillow.
FLOORS_INSTALL := $(BIN)/uv pip install --quiet --python $(FLOORS_VENV)
FLOORS_PYTEST := OMP_NUM_THREADS=1 $(FLOORS_VENV)/bin/python -m pytest --quiet -p no:cacheprovider
# The files of these two tests come from a newer imagecodecs and scikit-image.
OLD_ENOUGH := not test_common_compressions and not multipage_rgb
floors: | $(BIN)/uv
	$(BIN)/uv venv --quiet --clear --python $(BIN)/python $(FLOORS_VENV)
	$(FLOORS_INSTALL) --resolution lowest-direct --editable .
	$(FLOORS_INSTALL) httpx hypothesis openpyxl pytest
	$(FLOORS_PYTEST) $(FLOOR_TESTS)
	$(FLOORS_INSTALL) --resolution lowest-direct --editable ".[heif,raw,video,tiff,dicom,pdf,cluster]"
	$(FLOORS_PYTEST) tests/images/test_decode.py tests/images/test_clips.py \
		tests/images/test_stacks.py -k "$(OLD_ENOUGH)"

# Round trips through other programs. They are too slow for CI.
interop: $(VENV)/.test $(LABEL_STUDIO_VENV)/bin/label-studio $(VALIDATORS_VENV)/bin/frictionless
	LABEL_STUDIO=$(LABEL_STUDIO_VENV)/bin/label-studio VALIDATORS=$(VALIDATORS_VENV)/bin/python \
		$(BIN)/python -m pytest interop

$(VALIDATORS_VENV)/bin/frictionless:
	$(PYTHON) -m venv $(VALIDATORS_VENV)
	$(VALIDATORS_VENV)/bin/python -m pip install --quiet frictionless megadetector-utils

$(LABEL_STUDIO_VENV)/bin/label-studio: | $(BIN)/uv
	$(BIN)/uv venv --quiet --clear --python $(BIN)/python $(LABEL_STUDIO_VENV)
	$(BIN)/uv pip install --quiet --python $(LABEL_STUDIO_VENV) "label-studio>=1.23"

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(BIN)/uv: | $(BIN)/python
	$(BIN)/python -m pip install --quiet uv

$(VENV)/.base: pyproject.toml | $(BIN)/python
	$(PIP_INSTALL) --editable .
	@touch $@

$(VENV)/.docs: pyproject.toml | $(BIN)/python
	$(PIP_INSTALL) --editable ".[docs]"
	@touch $@ $(VENV)/.base

$(VENV)/.test: pyproject.toml | $(BIN)/python
	$(PIP_INSTALL) --editable ".[test,lint]"
	@touch $@ $(VENV)/.base
