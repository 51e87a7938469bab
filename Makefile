PYTHON ?= python3
SHARED ?= ../shared
# Pinned so that results repeat. The package itself accepts a range.
TORCH := torch==2.13.0
PIP := -m pip install --quiet --disable-pip-version-check
SUDO := $(if $(filter 0,$(shell id -u)),,sudo)
APT = $(SUDO) apt-get update -qq && $(SUDO) env DEBIAN_FRONTEND=noninteractive apt-get install -qq -y --no-install-recommends
CONDA := $(firstword $(foreach name,micromamba mamba conda,$(shell command -v $(name))))
BOARDS := icebreaker ulx3s-25f ulx3s-85f
SYSTEM_TOOLS := chromium chromium-driver fonts-dejavu-core g++ git mosquitto shellcheck verilator
CROHME := $(SHARED)/data/maths/crohme
PLATE_TESTS := $(SHARED)/data/plates
TEXT_TESTS := $(addprefix --data ,$(sort $(wildcard $(SHARED)/data/text/test-*.zip)))
PAGES := $(SHARED)/data/pages

.PHONY: demo test test-long lint test-old-runtime bitstreams bench bench-text bench-fpga scores scores-text scores-handwriting trials python system-tools

demo: .venv/base-installed
	.venv/bin/edgeglyph plates docs/sample.jpg

test:
	@$(MAKE) --no-print-directory python system-tools
	@$(MAKE) --no-print-directory -j2 -O lint test-old-runtime .venv-tools/installed
	OMP_NUM_THREADS=1 .venv/bin/pytest -n auto --maxprocesses 4 --dist loadfile

test-long: .venv/dev-installed system-tools
	OMP_NUM_THREADS=1 .venv/bin/pytest -n auto --maxprocesses 4 -m long

lint: .venv/dev-installed
	.venv/bin/ruff check .
	.venv/bin/ruff format --check .
	.venv/bin/mypy

# What 32-bit Raspberry Pi OS Bookworm runs. These packages have no wheels after Python 3.11.
test-old-runtime: | python
	@if $(PYTHON) -c 'import sys; sys.exit(sys.version_info[:2] != (3, 11))'; then \
		$(MAKE) --no-print-directory .venv-old/installed && .venv-old/bin/pytest -q tests/device; \
	else echo "skipped the tests on numpy 1.24 and tflite-runtime: they need Python 3.11"; fi

bitstreams: .venv/dev-installed
	for board in $(BOARDS); do .venv/bin/host export --target fpga --board $$board --out export/$$board || exit; done

bench-fpga: .venv/dev-installed system-tools
	for board in $(BOARDS); do for model in $(SHARED)/data/tflite/mlperf-tiny/*.tflite; do \
		.venv/bin/host run $$model --board $$board --port sim --json || exit; done; done

bench: .venv-bench/installed
	.venv-bench/bin/host bench $(addprefix --data ,$(wildcard $(PLATE_TESTS)/test-openalpr-us.zip))

bench-text: .venv-bench/installed
	@command -v tesseract >/dev/null || { $(APT) tesseract-ocr; }
	.venv-bench/bin/host bench text --count 300 $(TEXT_TESTS)
	.venv-bench/bin/host bench page --data $(PAGES)/old-books

scores: .venv/dev-installed
	.venv/bin/host eval plates $(addprefix --data ,$(wildcard $(PLATE_TESTS)/test-*.zip)) \
		--data $(SHARED)/data/text/test-photos-totaltext.zip
	for condition in tilt-left tilt-right dark blur; do .venv/bin/host eval plates --condition $$condition \
		--data $(PLATE_TESTS)/test-openalpr-eu.zip --data $(PLATE_TESTS)/test-openalpr-us.zip || exit; done
	for pair in europe:openalpr-eu us:openalpr-us br:openalpr-br in:india-olx vn:vietnam-motorbike; do \
		.venv/bin/host eval plates --region $${pair%:*} --data $(PLATE_TESTS)/test-$${pair#*:}.zip || exit; done

scores-text: .venv/dev-installed
	.venv/bin/host eval text $(TEXT_TESTS)
	.venv/bin/host eval page --data $(PAGES)/old-books --data $(PAGES)/born-digital
	.venv/bin/host classic pdf --data $(PAGES)/born-digital
	.venv/bin/host classic fuzzy plates --count 4000 --data $(PLATE_TESTS)/train-crops.zip \
		--test $(PLATE_TESTS)/test-openalpr-eu.zip --test $(PLATE_TESTS)/test-openalpr-us.zip
	.venv/bin/host classic fuzzy words --count 5000 --data $(SHARED)/data/text/train-words.zip \
		--test $(SHARED)/data/text/test-words-svt.zip

scores-handwriting: .venv/dev-installed
	.venv/bin/host eval digits --data $(SHARED)/data/digits/mnist
	.venv/bin/host eval digits --data $(SHARED)/data/digits/meter --groups 'meter/collected/watermeter/*'
	for model in kannada kannada_capsule kannada_nano; do \
		.venv/bin/host eval $$model --data $(SHARED)/data/kannada/chars74k --groups 'chars74k/2[1-5]' && \
		.venv/bin/host eval $$model --data $(SHARED)/data/kannada/kannada-mnist --only numerals || exit; done
	for condition in plain sheets; do .venv/bin/host eval maths --condition $$condition --data $(CROHME) || exit; done
	.venv/bin/host eval maths --data $(SHARED)/data/maths/photos
	.venv/bin/host classic equations --data $(CROHME)/train.jsonl.xz --hands $(CROHME)/validation2013.jsonl.xz

trials: .venv/dev-installed
	.venv/bin/host trial drive-bys $(addprefix --data ,$(sort $(wildcard $(PLATE_TESTS)/test-*.zip)))
	.venv/bin/host trial cpu --count 20 --data $(PLATE_TESTS)/test-openalpr-eu.zip --data $(PLATE_TESTS)/test-openalpr-us.zip
	.venv/bin/host trial parked --data $(PLATE_TESTS)/test-openalpr-eu.zip
	.venv/bin/host trial no-plates --data $(SHARED)/data/backgrounds.zip
	for trial in memory search kills; do .venv/bin/host trial $$trial || exit; done

python:
	@$(PYTHON) -c 'import ensurepip' 2>/dev/null || { $(APT) python3 python3-venv ca-certificates; }

system-tools:
	@dpkg -s $(SYSTEM_TOOLS) >/dev/null 2>&1 || { $(APT) $(SYSTEM_TOOLS); }

# Debian 12 has neither of these.
.venv-tools/installed:
ifdef CONDA
	$(CONDA) create --quiet --yes --prefix ./.venv-tools --override-channels --channel conda-forge micropython mediamtx
	touch $@
else
	@echo "the tests that need micropython or mediamtx will be skipped: install micromamba to get them"
endif

.venv/base-installed: pyproject.toml | python
	$(PYTHON) -m venv .venv
	.venv/bin/python $(PIP) -e .
	touch $@

.venv/dev-installed: pyproject.toml | python
	$(PYTHON) -m venv .venv
	.venv/bin/python $(PIP) $(TORCH) -e '.[dev]'
	.venv/bin/python $(PIP) --upgrade --target .venv/micropython-stubs 'micropython-rp2-stubs==1.29.*'
	touch $@ .venv/base-installed

.venv-old/installed: pyproject.toml
	$(PYTHON) -m venv .venv-old
	.venv-old/bin/python $(PIP) 'numpy==1.24.*' 'tflite-runtime==2.14.*' -e '.[test]'
	.venv-old/bin/python -m pip uninstall --quiet --yes ai-edge-litert
	touch $@

# ultralytics only supplies YOLOv9's layers, and only asks torchvision's version. Their requirements would pull CUDA.
# platedet pins an old OpenCV, but works with the one that edgeglyph's users get.
.venv-bench/installed: pyproject.toml | python
	$(PYTHON) -m venv .venv-bench
	.venv-bench/bin/python $(PIP) $(TORCH) -e '.[bench]'
	.venv-bench/bin/python $(PIP) --no-deps 'ultralytics==8.4.*' torchvision
	.venv-bench/bin/python $(PIP) --no-deps --upgrade opencv-python-headless
	touch $@
