#!/usr/bin/env bash
# Sets up, builds and runs all tests. Arguments go to ctest. Without an H100, the tests that need
# one are skipped, and so are PyTorch's until `tools/setup.sh --torch` has installed it.
set -euo pipefail
cd "$(dirname "$0")/.."

tools/setup.sh --python
cmake --preset default --log-level=WARNING -DPTXGEN_PYTHON=ON -DPython_EXECUTABLE="$PWD/.deps/python/bin/python" >/dev/null
tools/build.sh
ctest --preset default --parallel 2 "$@"
