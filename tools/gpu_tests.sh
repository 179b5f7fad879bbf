#!/usr/bin/env bash
# Runs the `gpu` suite as 13 processes, since it spends most of its time on compiling. The argument
# is the folder with gpu_tests, ptxgen, failing_kernel and use_driver: build/bin by default.
set -euo pipefail
tests=${1:-$(dirname "$0")/../build/bin}/gpu_tests
logs=$(mktemp -d)
trap 'rm -rf "$logs"' EXIT

jobs=()
start() {
  "$tests" "$@" >"$logs/${#jobs[@]}" 2>&1 &
  jobs+=($!)
}
random='random problems match?*under*'
for part in {0..7}; do start -tc="$random" -sc="part $part"; done
start -tce="$random" -sf='*decode*'
start -tce="$random" -sf='*tests/tile/*'
start -tce="$random" -sf='*burn*'
start -tce="$random" -sf='*tests/gpu/*' -sfe='*burn*'
start -tce="$random" -sfe='*decode*,*tests/tile/*,*tests/gpu/*'

status=0
for i in "${!jobs[@]}"; do
  wait "${jobs[i]}" || status=$?
  cat "$logs/$i"
done
exit $status
