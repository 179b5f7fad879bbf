#!/usr/bin/env bash
# Installs ptxgen as its users do, outside the checkout, and runs a checked GEMM from each place.
#
#   tests/package/check.sh BUILD [archive] [codegen] [fetch] [wheel] [pip-git]
#
# The default is all five. All but `archive` build it again, and those from git take HEAD.
set -euo pipefail
build=$(realpath "${1:?give a build folder, such as build}")
shift
root=$(realpath "$(dirname "$0")/../..")
revision=$(git -C "$root" rev-parse HEAD 2>/dev/null || true)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
unset PYTHONPATH
export PTXGEN_CACHE_DIR=$scratch/cache

fail() {
  echo "package: $*" >&2
  exit 1
}

quietly() { "$@" >log 2>&1 || fail "$* failed: $(tail -n 40 log)"; }

# The arguments after the folder go to CMake.
build_users_project() {
  mkdir "$1"
  cp "$root/tests/package/CMakeLists.txt" "$root"/docs/examples/{saxpy.cpp,gemm.cpp,gemm_in_c.c} "$1"
  quietly cmake -G Ninja -S "$1" -B "$1/build" -DCMAKE_BUILD_TYPE=Release "${@:2}"
  quietly cmake --build "$1/build" --parallel "$(nproc)"
  quietly "$1/build/saxpy"
}

check_commands() {
  quietly "$1/ptxgen" run gemm -m 100 -n 72 -k 200
  quietly "$1/ptxgen-burn" --device sim --profile lcg -t 1
  # Without the stand-in for the runtime, this program would find no GPU.
  [[ ! -e $build/tests/programs/faults ]] || quietly "$1/ptxgen" sim -- "$build/tests/programs/faults" 0
}

check_shared_library() {
  (($(stat -L -c %s "$1") < 5000000)) || fail "$1 has 5 MB or more"
  [[ $(readelf -d "$1") != *libcu* && $(readelf -d "$1") != *libnv* ]] || fail "$1 links CUDA"
  diff <(nm -D --defined-only -j "$1" | sort) <(grep -oP '\bptxgen_\w+(?=\()' "$2" | sort) ||
    fail "$1 does not export just what $2 declares"
}

check_archive() {
  quietly cpack --config "$build/CPackConfig.cmake" -B packed
  local prefix=$scratch/installed flags
  mkdir "$prefix"
  tar -xf packed/ptxgen-*.tar.gz -C "$prefix" --strip-components 1
  check_commands "$prefix/bin"
  check_shared_library "$prefix"/lib*/libptxgen.so "$prefix/include/ptxgen.h"
  (cd "$prefix/include" && find . -name '*.h*' -printf '#include <%P>\n') >headers.cpp
  quietly c++ -std=c++20 -fsyntax-only -I "$prefix/include" headers.cpp

  build_users_project found -DCMAKE_PREFIX_PATH="$prefix"
  quietly found/build/gemm
  quietly found/build/gemm_in_c
  read -ra flags < <(PKG_CONFIG_PATH=$(echo "$prefix"/lib*/pkgconfig) pkg-config --cflags --libs ptxgen)
  quietly cc found/gemm_in_c.c -o by_c "${flags[@]}"
  quietly c++ -std=c++20 found/gemm.cpp -o by_cxx "${flags[@]}"
  for program in by_c by_cxx; do LD_LIBRARY_PATH=$(echo "$prefix"/lib*) quietly ./$program; done
}

check_codegen() {
  build_users_project alone -DSOURCE="file://$root" -DREVISION="$revision" -DPTXGEN_CODEGEN_ONLY=ON
}

check_fetch() {
  CUDA_HOME=${CUDA_HOME:-$root/.deps/nvidia/cu13} \
    build_users_project fetched -DSOURCE="file://$root" -DREVISION="$revision"
  quietly fetched/build/gemm
  quietly fetched/build/gemm_in_c
}

# Into a new environment of this name.
pip_install() {
  python3 -m venv "$1"
  quietly "$1/bin/pip" install "$2"
  check_commands "$1/bin"
  quietly "$1/bin/python" -c '
import importlib.resources, numpy, ptxgen
a = numpy.arange(12.0).reshape(3, 4)
assert (ptxgen.matmul(a, a.T) == a @ a.T).all()
assert all(importlib.resources.files(ptxgen).joinpath(f).is_file() for f in ("py.typed", "_core.pyi"))'
}

check_wheel() {
  quietly python3 -m pip wheel --no-deps --wheel-dir dist "$root"
  pip_install from-wheel dist/ptxgen-*.whl
}

check_pip-git() { pip_install from-git "git+file://$root@$revision"; }

(($#)) || set -- archive codegen fetch wheel pip-git
for way; do
  "check_$way"
  echo "$way: passed"
done
