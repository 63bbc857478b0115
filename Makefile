PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
ONE_THREAD := OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 MKL_NUM_THREADS=1
STUDIES := importance_study effects_study zipper_study slides bounds_study outcomes_study subgroup_study \
	censoring_study dependent_study treatment_study compare_study validation_study corrections_study tables_sweep

.PHONY: demo test docs bench studies long-tests clean
.PRECIOUS: $(VENV)/.with-%

demo: $(VENV)/.installed
	$(BIN)/python vignettes/demo.py

test: $(VENV)/.with-test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache
	$(BIN)/python -m compileall -q zipinf benchmarks
	$(ONE_THREAD) $(BIN)/pytest -q -n 2 --dist worksteal

docs: $(VENV)/.with-docs
	PATH="$(abspath $(BIN)):$$PATH" $(BIN)/sphinx-build -E -W -c docs . build/manual

bench: $(VENV)/.with-bench
	TQDM_DISABLE=1 $(BIN)/python -m benchmarks.speed
	TQDM_DISABLE=1 $(BIN)/python -m benchmarks.speed_calls
	$(ONE_THREAD) $(BIN)/python -m benchmarks.speed_awkward
	$(ONE_THREAD) $(BIN)/python -m benchmarks.scaling

# `make -j2 studies` runs two at a time. The longest come first.
studies: $(addprefix run-,$(STUDIES)) long-tests

long-tests: $(VENV)/.with-test
	$(ONE_THREAD) $(BIN)/pytest -q -m long

run-%: $(VENV)/.with-bench
	TQDM_DISABLE=1 $(ONE_THREAD) $(BIN)/python -m benchmarks.$*

clean:
	rm -rf $(VENV) build dist *.egg-info

$(VENV)/.installed: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install -q -e .
	touch $@

$(VENV)/.with-%: $(VENV)/.installed
	$(BIN)/python -m pip install -q -e ".[$*]"
	touch $@
