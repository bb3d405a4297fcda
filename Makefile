PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: demo test test-quick test-lowest wheel-check bench bench-scale bench-coverage docs site

demo: $(VENV)/with-plot
	@mkdir -p build
	$(BIN)/steelyard detect examples/tumours.csv --truth diagnosis --positive malignant \
	    --score logistic --score bayes --validation examples/tumours_validation.csv \
	    --max-fpr 0.05 --group size --output build/report.html
	@echo
	@echo "The detection report as a page: $(CURDIR)/build/report.html"

test: $(VENV)/with-test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/pytest --numprocesses auto --maxprocesses 4

# Files of slow tests are not even collected, since their imports are slow too.
test-quick: $(VENV)/with-test
	@$(BIN)/pytest --numprocesses auto --maxprocesses 4 -m "not slow" \
	    $(addprefix --ignore=,$(shell grep -rl --include='*.py' '^pytestmark = pytest.mark.slow' tests))

# The page's tests in browsers do not depend on the libraries' versions.
test-lowest:
	$(PYTHON) -m venv --clear build/lowest
	$(PYTHON) .ci/lowest-versions >build/lowest/constraints.txt
	build/lowest/bin/pip install --quiet --constraint build/lowest/constraints.txt --editable ".[test]"
	build/lowest/bin/pytest --numprocesses auto --maxprocesses 4 --ignore-glob="*/test_page_in_*" $(OPTIONS)

wheel-check:
	PYTHON=$(PYTHON) bash .ci/check-wheel

bench: $(VENV)/with-bench
	$(BIN)/python benchmarks/speed.py $(ONLY)

bench-scale: $(VENV)/with-bench
	$(BIN)/python benchmarks/scale.py

bench-coverage: $(VENV)/with-bench
	$(BIN)/python benchmarks/coverage.py $(OPTIONS)

docs: $(VENV)/with-plot
	$(BIN)/python -c "from steelyard.render.catalogue import metric_reference as text; \
	    open('docs/metrics.md', 'w', encoding='utf-8').write(text())"

site: $(VENV)/with-site
	$(BIN)/sphinx-build --quiet --fail-on-warning docs build/site
	@echo "The manual: $(CURDIR)/build/site/index.html"

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/with-%: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable ".[$*]"
	@touch $@
