PYTHON ?= python3
SHARED ?= ../shared
# Pinned so that results repeat. The package itself accepts a range.
TORCH := torch==2.13.0
PIP := -m pip install --quiet --disable-pip-version-check
SUDO := $(if $(filter 0,$(shell id -u)),,sudo)
APT = $(SUDO) apt-get update -qq && $(SUDO) env DEBIAN_FRONTEND=noninteractive apt-get install -qq -y --no-install-recommends
PLATE_TESTS := $(SHARED)/data/plates

.PHONY: demo test lint test-old-runtime bench scores python system-tools

demo: .venv/base-installed
	.venv/bin/edgeglyph plates docs/sample.jpg

test: lint test-old-runtime system-tools
	.venv/bin/pytest

lint: .venv/dev-installed
	.venv/bin/ruff check .
	.venv/bin/ruff format --check .
	.venv/bin/mypy

# What 32-bit Raspberry Pi OS Bookworm runs. These packages have no wheels after Python 3.11.
test-old-runtime: | python
	@if $(PYTHON) -c 'import sys; sys.exit(sys.version_info[:2] != (3, 11))'; then \
		$(MAKE) --no-print-directory .venv-old/installed && .venv-old/bin/pytest -q tests/device; \
	else echo "skipped the tests on numpy 1.24 and tflite-runtime: they need Python 3.11"; fi

bench: .venv-bench/installed
	.venv-bench/bin/host bench $(addprefix --data ,$(wildcard $(PLATE_TESTS)/test-openalpr-us.zip))

scores: .venv/dev-installed
	.venv/bin/host eval plates $(addprefix --data ,$(wildcard $(PLATE_TESTS)/test-*.zip)) \
		--data $(SHARED)/data/text/test-photos-totaltext.zip
	for condition in tilt-left tilt-right dark blur; do .venv/bin/host eval plates --condition $$condition \
		--data $(PLATE_TESTS)/test-openalpr-eu.zip --data $(PLATE_TESTS)/test-openalpr-us.zip || exit; done
	for pair in europe:openalpr-eu us:openalpr-us br:openalpr-br in:india-olx vn:vietnam-motorbike; do \
		.venv/bin/host eval plates --region $${pair%:*} --data $(PLATE_TESTS)/test-$${pair#*:}.zip || exit; done

python:
	@$(PYTHON) -c 'import ensurepip' 2>/dev/null || { $(APT) python3 python3-venv ca-certificates; }

system-tools:
	@{ command -v git && test -e /usr/share/fonts/truetype/dejavu/DejaVuSans.ttf; } >/dev/null \
		|| { $(APT) git fonts-dejavu-core; }

.venv/base-installed: pyproject.toml | python
	$(PYTHON) -m venv .venv
	.venv/bin/python $(PIP) -e .
	touch $@

.venv/dev-installed: pyproject.toml | python
	$(PYTHON) -m venv .venv
	.venv/bin/python $(PIP) $(TORCH) -e '.[dev]'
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
