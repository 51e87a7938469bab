#!/usr/bin/env bash
# Flashes an FPGA board or a Pico, or installs on a Pi. It is `host flash`: see docs/flashing.md.
#
#     deploy/flash.sh fpga|mcu|pi [--dry-run] ...
set -euo pipefail

checkout=$(cd "$(dirname "$(readlink -f "$0")")/.." && pwd)
if [[ ${1:-} == pi ]]; then set -- pi --checkout "$checkout" "${@:2}"; fi

# Not through `host`, which is also the name of a DNS tool.
for python in ${PYTHON:+"$PYTHON"} ${VIRTUAL_ENV:+"$VIRTUAL_ENV/bin/python"} "$checkout/.venv/bin/python" python3; do
    if "$python" -c 'import edgeglyph_host' 2>/dev/null; then exec "$python" -m edgeglyph_host flash "$@"; fi
done
echo "flash.sh: edgeglyph is not installed; in $checkout, run: python3 -m venv .venv && .venv/bin/pip install -e '.[fpga,mcu]'" >&2
exit 2
