# Every target builds .venv on first use. Paths are relative, since make cannot take spaces.
BIN := .venv/bin
READY := .venv/.ready
WORKERS ?= 2
PYTEST := OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 $(BIN)/python -m pytest -n $(WORKERS)
NEW_ENOUGH := import sys; sys.exit(sys.version_info < (3, 12))

.PHONY: demo test test-slow lint install pins

demo: $(READY)
	$(BIN)/ogive compare --out results/demo-$$(date +%Y%m%d-%H%M%S)

test: $(READY)
	$(PYTEST) --dist loadfile $(ARGS)

test-slow: $(READY)
	$(PYTEST) -m slow $(ARGS)

lint: $(READY)
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	PYTHONPATH=src $(BIN)/lint-imports --no-cache
	$(BIN)/python -m mypy

install: $(READY)

pins:
	{ grep '^#' constraints.txt; $(BIN)/uv pip freeze -q -p .venv --exclude-editable \
	  | grep -v '^pip[ =]'; } > constraints.new
	mv constraints.new constraints.txt

$(READY): pyproject.toml constraints.txt | $(BIN)/python
	$(BIN)/python -m pip install --quiet --root-user-action=ignore --constraint constraints.txt uv
	$(BIN)/uv pip install --quiet --compile-bytecode --python .venv --constraint constraints.txt --editable ".[dev]"
	@$(BIN)/python -c "from ogive.backends import cmdstan; exit(not cmdstan.find_cmdstan())" \
	  || $(BIN)/python -m cmdstanpy.install_cmdstan --cores $(WORKERS) \
	  || echo "CmdStan could not be installed, so the Stan samplers will be skipped."
	touch $@

# A half-made environment is removed, so that the next run starts afresh.
$(BIN)/python:
	@test ! -e .venv || { echo ".venv has no Python. Remove it and run make again."; exit 1; }
	@trap 'rm -rf .venv' EXIT; trap 'exit 1' INT TERM; \
	for conda in micromamba "$$MAMBA_EXE" mamba conda "$$CONDA_EXE"; do \
	  command -v "$$conda" > /dev/null || continue; \
	  echo "Making .venv with $$conda"; \
	  "$$conda" env create --quiet --yes --prefix "$$(pwd)/.venv" --file environment.yml || exit 1; \
	  trap - EXIT; exit 0; \
	done; \
	for python in python3.13 python3.12 python3 python; do \
	  "$$python" -c '$(NEW_ENOUGH)' 2> /dev/null || continue; \
	  echo "Making .venv with $$python"; \
	  "$$python" -m venv .venv || exit 1; \
	  trap - EXIT; exit 0; \
	done; \
	echo "ogive needs micromamba, mamba, conda or Python 3.12 or later on PATH."; exit 1
