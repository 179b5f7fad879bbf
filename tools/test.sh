#!/usr/bin/env bash
# Sets up, builds and runs all tests. Arguments go to ctest. Without an H100, the tests that need
# one are skipped.
set -euo pipefail
cd "$(dirname "$0")/.."

tools/build.sh
ctest --preset default --parallel 2 "$@"
