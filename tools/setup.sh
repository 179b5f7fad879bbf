#!/usr/bin/env bash
# Installs what is missing for a build and its tests. --lint adds the linters, --llvm LLVM,
# and --fuzz libFuzzer.
set -euo pipefail
cd "$(dirname "$0")/.."

have_command() { command -v "$1" >/dev/null; }
have_header() { [[ -e /usr/include/$1 || -e /usr/local/include/$1 ]]; }

apt_install() {
  (($#)) || return 0
  if ! have_command apt-get; then
    echo "setup: please install your system's packages for: $*" >&2
    exit 1
  fi
  local as_root=()
  ((EUID == 0)) || as_root=(sudo)
  echo "setup: installing $*" >&2
  "${as_root[@]}" apt-get update -qq >&2
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get install -y -qq --no-install-recommends "$@" >/dev/null
}

have_cuda() {
  local root
  for root in "${CUDA_HOME:-}" "${CUDA_PATH:-}" .deps/nvidia/cu13 /usr/local/cuda /usr; do
    [[ -n $root && -e $root/include/cublasLt.h && -e $root/include/nvrtc.h && -x $root/bin/ptxas ]] && return 0
  done
  return 1
}

pip_install() {
  python3 -m pip --version >/dev/null 2>&1 || apt_install python3-pip ca-certificates
  python3 -m pip install --quiet --only-binary=:all: --disable-pip-version-check "$@" >&2
}

install_python_linters() {
  rm -rf .deps/partial
  pip_install --target .deps/partial ruff==0.12.0 mypy==1.16.1
  mv .deps/partial .deps/lint
}

# NVIDIA's own wheels hold the headers, ptxas, NVRTC and cuBLASLt. The folder appears whole or not at all.
install_cuda_wheels() {
  echo "setup: no CUDA toolkit found; unpacking NVIDIA's wheels into .deps (540 MB to fetch)" >&2
  rm -rf .deps/partial .deps/nvidia
  pip_install --no-deps --target .deps/partial nvidia-cuda-runtime==13.0.96 nvidia-cuda-crt==13.0.88 \
    nvidia-cuda-cccl==13.0.85 nvidia-cuda-nvcc==13.0.88 nvidia-cublas==13.1.0.3 nvidia-cuda-nvrtc==13.0.88
  mv .deps/partial/nvidia .deps/nvidia
  rm -rf .deps/partial
}

packages=()
have_command c++ || packages+=(g++)
have_command cmake || packages+=(cmake)
have_command ninja || packages+=(ninja-build)
if have_command apt-get; then
  # Elsewhere CMake fetches the libraries, and does without ccache.
  have_command ccache || packages+=(ccache)
  have_header fmt/format.h || packages+=(libfmt-dev)
  have_header doctest/doctest.h || packages+=(doctest-dev)
  have_header xxhash.h || packages+=(libxxhash-dev)
  have_header CLI/CLI.hpp || packages+=(libcli11-dev)
  have_header nlohmann/json.hpp || packages+=(nlohmann-json3-dev)
fi
if [[ ${1:-} == --lint ]]; then
  have_command clang-format-14 || packages+=(clang-format-14)
  have_command clang-tidy-22 || packages+=(clang-tidy-22)
fi
if [[ ${1:-} == --llvm ]]; then
  have_command llc-22 || packages+=(llvm-22)
fi
if [[ ${1:-} == --fuzz ]]; then
  have_command clang++-14 || packages+=(clang-14)
  compgen -G '/usr/lib/llvm-14/lib/clang/*/lib/linux/libclang_rt.fuzzer*' >/dev/null ||
    packages+=(libclang-rt-14-dev)
fi
apt_install "${packages[@]}"
have_cuda || install_cuda_wheels
[[ ${1:-} != --lint || -d .deps/lint ]] || install_python_linters
