#!/usr/bin/env bash
# Runs clang-format, clang-tidy, ruff and mypy on all code, tests too. It needs the build/ that
# tools/test.sh configures.
set -euo pipefail
cd "$(dirname "$0")/.."

tools/setup.sh --lint
sources() { git ls-files -z --cached --others --exclude-standard "$@"; }
sources '*.cpp' '*.hpp' '*.c' '*.h' | xargs -0 clang-format-14 --dry-run --Werror

# Most of clang-tidy's time would go into parsing these again for every file.
headers=(algorithm array chrono filesystem functional map memory mutex optional random set span
  string string_view thread variant vector fmt/format.h nlohmann/json.hpp)
mkdir -p build/lint
printf '#include <%s>\n' "${headers[@]}" >build/lint/common.hpp
clang++-22 -std=c++20 -O2 -fPIC -DFMT_HEADER_ONLY=1 -w -fpch-instantiate-templates \
  -x c++-header build/lint/common.hpp -o build/lint/common.pch
tidy() { xargs -0 -n 1 -P "$(nproc)" clang-tidy-22 -p build --quiet "$@" 2>&1 | { grep -v ' generated\.$' || true; }; }
sources '*.c' | tidy
sources '*.cpp' | tidy --extra-arg=-fPIC --extra-arg=-include-pch --extra-arg="$PWD/build/lint/common.pch"

PATH=.deps/python/bin:$PATH
sources '*.py' '*.pyi' | xargs -0 ruff format --no-cache --check --quiet
sources '*.py' '*.pyi' | xargs -0 ruff check --no-cache --quiet
sources '*.py' '*.pyi' ':!tests' | xargs -0 mypy --cache-dir build/mypy --no-error-summary
echo "lint: clean"
