#!/usr/bin/env bash
# Measures the figures of docs/performance.md, and keeps each part's report and rows in FOLDER.
#
#   tools/bench/figures.sh FOLDER [PART ...]
#
# A part that fails does not stop the others. `ptxgen` must be on PATH, and `python3` must import
# ptxgen and transformers. Other work on the host's cores skews the parts in Python.
set -uo pipefail
parts=(gemm ragged fresh few_kernels no_pdl hybrid scaled decode grouped prompts experts linear llama qwen)
if (($# == 0)); then
  echo "usage: $0 FOLDER [PART ...], with parts among: ${parts[*]}" >&2
  exit 2
fi
folder=$(realpath -m "$1")
shift
for part; do
  [[ " ${parts[*]} " == *" $part "* ]] || { echo "$part is none of: ${parts[*]}" >&2 && exit 2; }
done
mkdir -p "$folder"
cd "$(dirname "$0")/.." || exit
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

# bench KIND NAME SUITE [FLAG ...]
bench() {
  echo "== $2"
  ptxgen bench "$1" --csv "$folder/$2.csv" --suite "${@:3}"
}
model() {
  python3 bench/random_model.py "$1" "$scratch/$1"
  python3 bench/model_bench.py "$scratch/$1"
  rm -rf "${scratch:?}/$1"
}

gemm() {
  bench gemm gemm suites/gemm.csv --svg "$folder/gemm.svg"
  bench gemm gemm-unseen suites/gemm-unseen.csv --class tail,deep
}
ragged() { bench gemm ragged suites/ragged.csv; }
fresh() {
  python3 costs/draw.py --kind ragged --count 60 --seed 777 >"$scratch/fresh.csv"
  bench gemm fresh "$scratch/fresh.csv"
}
few_kernels() { bench gemm few-kernels suites/ragged.csv --class ragged --few-kernels; }
no_pdl() { bench gemm no-pdl suites/ragged.csv --class ragged --no-pdl; }
hybrid() { bench gemm hybrid suites/gemm.csv --class tail --config tile=128x256x64,schedule=hybrid; }
scaled() {
  bench gemm blocks suites/scaled.csv --dtype e4m3 --scales block
  bench gemm s8 suites/scaled.csv --dtype s8
}
decode() {
  for suite in decode decode-unseen; do
    bench decode $suite suites/$suite.csv --weights int4,mxfp4,nvfp4 --act e4m3,bf16
  done
}
grouped() {
  for suite in grouped grouped-unseen; do
    for types in bf16-bf16 e4m3-e4m3 mxfp4-e4m3 mxfp4-bf16 nvfp4-bf16 int4-bf16; do
      bench grouped $suite-$types suites/$suite.csv --weights ${types%-*} --act ${types#*-}
    done
  done
}
prompts() {
  python3 bench/torch_bench.py --prompts
  python3 bench/torch_bench.py --prompts --tokens 90 230 440 570 810 1200 1900 2800 3700 \
    --layer 4608 12288 --layer 10240 3840 --layer 1536 6144 --layer 5632 2816 --layer 20480 2560
  python3 bench/torch_bench.py --prompts --tokens 170 290 410 550 680 860 1150 1500 \
    --layer 896 4864 --layer 2560 2560 --layer 1792 7168 --layer 4096 1536 --layer 640 5120
  python3 bench/torch_bench.py --prompts --tokens 150 250 330 390 440 520 570 630 700 900 1300 \
    --layer 1024 4096 --layer 1536 6144 --layer 2048 2048 --layer 1280 5120 --layer 3072 3072 --layer 768 2048
  python3 bench/torch_bench.py --prompts --tokens 120 210 310 470 600 760 980 1400 2100 \
    --layer 1152 6912 --layer 3328 3328 --layer 1664 4352 --layer 7168 2048 --layer 512 3584
  python3 bench/torch_bench.py --prompts --tokens 105 195 275 365 495 585 735 935 1210 1750 \
    --layer 1408 2048 --layer 2816 4608 --layer 960 2560 --layer 2304 3584 --layer 5120 1280 --layer 3584 3584
}
experts() {
  python3 bench/experts_bench.py
  python3 bench/experts_bench.py --suite suites/grouped.csv
}
linear() { python3 bench/linear_bench.py; }
llama() { model llama-8b; }
qwen() { model qwen3-30b-a3b; }

status=0
for part in "${@:-${parts[@]}}"; do
  start=$SECONDS
  (set -e && "$part") 2>&1 | tee "$folder/$part.txt"
  ((PIPESTATUS[0] == 0)) || { status=1 && echo "$part failed" >&2; }
  echo "$part took $((SECONDS - start)) s"
done
exit $status
