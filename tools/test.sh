#!/usr/bin/env bash
# Sets up, builds and runs all tests. Arguments go to ctest. Without an H100, the tests that need
# one are skipped.
set -euo pipefail
cd "$(dirname "$0")/.."

tools/build.sh
[[ -d .deps/nvidia/cu13 ]] && export CUDA_HOME=${CUDA_HOME:-$PWD/.deps/nvidia/cu13}
ctest --preset default --parallel 2 "$@"
