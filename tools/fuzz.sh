#!/usr/bin/env bash
# Fuzzes the PTX parser under ASan and UBSan, for the given number of seconds or for 10 minutes.
set -euo pipefail
cd "$(dirname "$0")/.."

tools/setup.sh --fuzz
cmake --preset fuzz --log-level=WARNING >/dev/null
cmake --build --preset fuzz --parallel "$(nproc)"
mkdir -p build-fuzz/corpus
cp tests/data/*.ptx build-fuzz/corpus
build-fuzz/bin/parser_fuzz -max_total_time="${1:-600}" -max_len=4096 -timeout=60 -rss_limit_mb=4096 \
  -artifact_prefix=build-fuzz/ build-fuzz/corpus
