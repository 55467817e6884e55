# The first half analyses a study, one stage to a file. To use it on yours, copy it and set the
# variables. `make -j` is safe.

LCFIT = $(VENV)/bin/lcfit
SAMPLE = sample_data/practice.csv
SAMPLE_READ = --group group --trial session --trial trial --score rt --better lower
SCORES = $(SAMPLE)
PARTICIPANTS = sample_data/participants.csv
# Flags that read your files, such as: --score RT --better lower
READ = $(if $(filter $(SAMPLE),$(SCORES)),$(SAMPLE_READ))
# A file of settings, if you have one.
CONFIG =
# Flags for every command, such as: -q -j 4
FLAGS =
OUT = results

OPTIONS = $(FLAGS) $(addprefix -c ,$(CONFIG)) -o $@
# Its name changes with the files and flags, so that OUT never keeps another study's results.
STUDY = $(OUT)/.study-$(firstword $(shell echo $(SCORES) $(READ) $(CONFIG) $(PARTICIPANTS) | cksum))

$(OUT)/report.html: $(addprefix $(OUT)/,clean.parquet fits.parquet pieces.parquet \
		transitions.parquet averages.parquet pooled.parquet forecasts.parquet) $(PARTICIPANTS)
	$(LCFIT) report $(filter $(OUT)/%,$^) $(addprefix --participants ,$(PARTICIPANTS)) $(OPTIONS)

$(OUT)/normalized.parquet: $(SCORES) $(CONFIG) $(STUDY)
	$(LCFIT) normalize $(SCORES) $(READ) $(OPTIONS)

$(OUT)/clean.parquet: $(OUT)/normalized.parquet
	$(LCFIT) clean $^ $(OPTIONS)

$(OUT)/fits.parquet: $(OUT)/clean.parquet
	$(LCFIT) fit $^ $(OPTIONS)

$(OUT)/pieces.parquet: $(OUT)/clean.parquet $(OUT)/fits.parquet
	$(LCFIT) select $^ $(OPTIONS)

$(OUT)/transitions.parquet: $(OUT)/clean.parquet $(OUT)/pieces.parquet
	$(LCFIT) transitions $^ $(OPTIONS)

$(OUT)/averages.parquet: $(OUT)/normalized.parquet
	$(LCFIT) average $^ $(OPTIONS)

$(OUT)/pooled.parquet: $(OUT)/normalized.parquet $(PARTICIPANTS)
	$(LCFIT) pool $< $(addprefix --participants ,$(PARTICIPANTS)) $(OPTIONS)

$(OUT)/forecasts.parquet: $(OUT)/clean.parquet $(OUT)/pieces.parquet
	$(LCFIT) forecast $^ $(OPTIONS)

$(OUT)/curves.png: $(OUT)/clean.parquet $(OUT)/pieces.parquet
	$(LCFIT) plot $^ $(OPTIONS)

$(STUDY):
	@mkdir -p $(OUT) && rm -f $(OUT)/.study-* && touch $@

# The second half is for this repository. Each target sets up its own environment in .venv.

PYTHON = python3
VENV = .venv
# Parts and flags for `make bench`; see python -m benchmarks.speed --help.
BENCH =
.PHONY: demo test lint bench

ifeq ($(LCFIT),$(VENV)/bin/lcfit)
$(OUT)/normalized.parquet: | $(VENV)/installed
endif

demo: $(OUT)/report.html $(OUT)/curves.png
	@echo "Open $(OUT)/report.html and $(OUT)/curves.png."

test: $(VENV)/installed-dev
	$(VENV)/bin/pytest

lint: $(VENV)/installed-dev
	$(VENV)/bin/ruff check .
	$(VENV)/bin/ruff format --check .
	$(VENV)/bin/mypy
	$(VENV)/bin/lint-imports --no-cache

bench: $(VENV)/installed-dev
	$(VENV)/bin/python -m benchmarks.speed $(BENCH)

$(VENV)/installed: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(VENV)/bin/pip install --quiet --editable .
	touch $@

$(VENV)/installed-dev: $(VENV)/installed
	$(VENV)/bin/pip install --quiet --editable '.[dev]'
	touch $@
