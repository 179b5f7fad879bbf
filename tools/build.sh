#!/usr/bin/env bash
# Sets up and builds the given targets, or all of them, into build/.
set -euo pipefail
cd "$(dirname "$0")/.."

tools/setup.sh
cmake --preset default --log-level=WARNING >/dev/null
cmake --build --preset default --parallel "$(nproc)" --target "${@:-all}"
