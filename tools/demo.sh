#!/usr/bin/env bash
# Sets up, builds, and runs a Stream-K GEMM. Without a GPU, it runs on the simulator.
set -euo pipefail
cd "$(dirname "$0")/.."

tools/build.sh ptxgen
[[ -d .deps/nvidia/cu13 ]] && export CUDA_HOME=${CUDA_HOME:-$PWD/.deps/nvidia/cu13}

show() {
  printf '\n$ %s\n' "$*"
  "$@"
}

ptxgen=build/bin/ptxgen
out=build/demo
problem=(gemm -m 384 -n 512 -k 512 --sms 10 --config "tile=128x128x32,schedule=stream_k")
mkdir -p $out

show $ptxgen plan "${problem[@]}" --arch sm_90a --svg $out/plan.svg
show $ptxgen emit "${problem[@]}" -o $out/gemm.ptx
show head -n 12 $out/gemm.ptx

info=$($ptxgen info)
if [[ $info == *sm_90a* ]]; then
  show $ptxgen run "${problem[@]}"
  show $ptxgen bench gemm -m 4096 -n 4096 -k 4096
else
  printf '\nThere is no sm_90a GPU here, so the kernel runs on the simulator.\n'
  show $ptxgen run "${problem[@]}" --device sim
fi
printf '\nThe kernel is in %s, and a picture of its schedule in %s.\n' $out/gemm.ptx $out/plan.svg
