#!/usr/bin/env bash
# Installs what is missing for a build. --python adds an environment in .deps/python for the Python
# package and its tests, --torch adds PyTorch to that, --quantizer llm-compressor, --lint the
# linters, --fit what the cost model's fit needs, --llvm LLVM, --cuda12 that release's ptxas, and
# --fuzz libFuzzer.
set -euo pipefail
cd "$(dirname "$0")/.."
flags=$*

wants() { [[ " $flags " == *" --$1 "* ]]; }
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

toolkits=("${CUDA_HOME:-}" "${CUDA_PATH:-}" .deps/nvidia/cu13 /usr/local/cuda /usr)

have_cuda() {
  local root
  for root in "${toolkits[@]}"; do
    [[ -n $root && -e $root/include/cublasLt.h && -e $root/include/nvrtc.h && -x $root/bin/ptxas ]] && return 0
  done
  return 1
}

have_nvml() {
  local root
  for root in "${toolkits[@]}" .deps/nvml/cu13; do
    [[ -n $root && -e $root/include/nvml.h ]] && return 0
  done
  return 1
}

pip_install() {
  python3 -m pip --version >/dev/null 2>&1 || apt_install python3-pip ca-certificates
  python3 -m pip install --quiet --only-binary=:all: --disable-pip-version-check "$@" >&2
}

# A copy of the list of requirements marks them as installed.
install_in_environment() {
  local list=tools/requirements/$1.txt
  cmp -s "$list" ".deps/python/$1.txt" && return
  [[ -x .deps/python/bin/pip ]] || python3 -m venv --clear .deps/python
  echo "setup: installing $list into .deps/python" >&2
  .deps/python/bin/pip install --quiet --only-binary=:all: --disable-pip-version-check --no-compile -r "$list" >&2
  cp "$list" .deps/python/
}

# Unpacks NVIDIA's wheels into a folder, which appears whole or not at all.
unpack_wheels() {
  local folder=$1
  shift
  rm -rf .deps/partial "$folder"
  pip_install --no-deps --target .deps/partial "$@"
  mv .deps/partial/nvidia "$folder"
  rm -rf .deps/partial
}

packages=()
have_command c++ || packages+=(g++)
have_command cmake || packages+=(cmake)
have_command pkg-config || packages+=(pkgconf)
have_command ninja || packages+=(ninja-build)
if have_command apt-get; then
  # Elsewhere CMake fetches the libraries, and does without ccache.
  have_command ccache || packages+=(ccache)
  have_header fmt/format.h || packages+=(libfmt-dev)
  have_header doctest/doctest.h || packages+=(doctest-dev)
  have_header xxhash.h || packages+=(libxxhash-dev)
  have_header zstd.h || packages+=(libzstd-dev)
  have_header lz4.h || packages+=(liblz4-dev)
  have_header CLI/CLI.hpp || packages+=(libcli11-dev)
  have_header nlohmann/json.hpp || packages+=(nlohmann-json3-dev)
  have_header rapidjson/reader.h || packages+=(rapidjson-dev)
  have_header pcre2.h || packages+=(libpcre2-dev)
fi
if wants lint; then
  have_command clang-format-14 || packages+=(clang-format-14)
  have_command clang-tidy-22 || packages+=(clang-tidy-22)
  have_command clang++-22 || packages+=(clang-22)
fi
if wants python || wants torch || wants quantizer || wants lint || wants fit; then
  python3 -c 'import ensurepip' 2>/dev/null || packages+=(python3-venv ca-certificates)
  headers=$(python3 -c 'import sysconfig; print(sysconfig.get_path("include"))' 2>/dev/null || true)
  [[ -e $headers/Python.h ]] || packages+=(python3-dev)
fi
if wants llvm; then
  have_command llc-22 || packages+=(llvm-22)
fi
if wants fuzz; then
  have_command clang++-14 || packages+=(clang-14)
  compgen -G '/usr/lib/llvm-14/lib/clang/*/lib/linux/libclang_rt.fuzzer*' >/dev/null ||
    packages+=(libclang-rt-14-dev)
fi
apt_install "${packages[@]}"
# The tests need all of nvcc, and wheels that were unpacked for ptxas alone lack its compiler.
if ! have_cuda || [[ -d .deps/nvidia && ! -d .deps/nvidia/cu13/nvvm ]]; then
  echo "setup: no CUDA toolkit found; unpacking NVIDIA's wheels into .deps (540 MB to fetch)" >&2
  unpack_wheels .deps/nvidia -r tools/requirements/cuda.txt nvidia-cuda-nvcc==13.0.88 nvidia-nvvm==13.0.88
fi
# NVML's header is a package of its own, which a partial toolkit lacks.
have_nvml || unpack_wheels .deps/nvml -r tools/requirements/nvml.txt
if wants cuda12 && [[ ! -d .deps/cuda12 ]]; then
  unpack_wheels .deps/cuda12 -r tools/requirements/cuda12.txt
fi
for list in python torch quantizer lint fit; do
  if wants $list; then install_in_environment $list; fi
done
