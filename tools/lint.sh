#!/usr/bin/env bash
# Runs clang-format, clang-tidy, ruff and mypy on all code, tests too. It needs a configured build/.
set -euo pipefail
cd "$(dirname "$0")/.."

tools/setup.sh --lint
sources() { git ls-files -z --cached --others --exclude-standard "$@"; }
sources '*.cpp' '*.hpp' | xargs -0 clang-format-14 --dry-run --Werror
sources '*.cpp' | xargs -0 -n 1 -P "$(nproc)" clang-tidy-22 -p build --quiet 2>&1 |
  { grep -v ' generated\.$' || true; }
export PYTHONPATH=.deps/lint
sources '*.py' | xargs -0 .deps/lint/bin/ruff format --no-cache --check --quiet
sources '*.py' | xargs -0 .deps/lint/bin/ruff check --no-cache --quiet
sources '*.py' | xargs -0 python3 -m mypy --strict --no-site-packages --ignore-missing-imports \
  --cache-dir build/mypy --no-error-summary
echo "lint: clean"
