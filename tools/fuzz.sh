#!/usr/bin/env bash
# Usage: fuzz.sh [SECONDS] [parser|checkpoint]
# Fuzzes one reader, or each in turn, under ASan and UBSan. The default is 10 minutes each.
set -euo pipefail
cd "$(dirname "$0")/.."

seed_parser() { cp tests/data/*.ptx "$1"; }

# An input is a line of config and then a safetensors file.
seed_checkpoint() {
  local path
  for path in tests/data/layers/*; do
    cat "$path"/{config.json,model.safetensors} >"$1/${path##*/}"
  done
  for path in tests/data/packed_v1/*; do
    { echo; cat "$path"; } >"$1/${path##*/}"
  done
}

tools/setup.sh --fuzz
cmake --preset fuzz --log-level=WARNING >/dev/null
for reader in ${2:-parser checkpoint}; do
  cmake --build --preset fuzz --parallel "$(nproc)" --target "${reader}_fuzz"
  corpus=build-fuzz/corpus-$reader
  mkdir -p "$corpus"
  "seed_$reader" "$corpus"
  "build-fuzz/bin/${reader}_fuzz" -max_total_time="${1:-600}" -timeout=60 -rss_limit_mb=4096 \
    -max_len="$([[ $reader == parser ]] && echo 4096 || echo 16384)" \
    -artifact_prefix=build-fuzz/ "$corpus"
done
