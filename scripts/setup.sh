#!/usr/bin/env bash
# Installs everything that the build, the tests and the linters need into .deps, and writes the toolchain file that
# the CMake presets load. With a conda client it needs no root; without one it installs Debian's packages.
set -euo pipefail
cd "$(dirname "$0")/.."
deps=$PWD/.deps

set_up_with_conda() {
  echo "Creating the build environment in .deps with $(basename "$1")" >&2
  rm -rf "$deps"
  CONDA_ALWAYS_YES=true MAMBA_ALWAYS_YES=true "$1" env create --quiet --prefix "$deps" --file environment.yml
  compiler=$deps/bin/x86_64-conda-linux-gnu-g++
  nvml_headers=$deps/targets/x86_64-linux/include
}

set_up_with_apt() {
  if ! command -v apt-get >/dev/null; then
    echo "Found neither a conda client nor apt-get. Install micromamba (it needs no root) and try again." >&2
    exit 1
  fi
  echo "No conda client found: installing Debian's packages, and the rest from PyPI into .deps" >&2
  scripts/apt_install.sh g++ cmake ninja-build ccache patchelf python3-dev python3-venv \
    libexpected-dev libfmt-dev nlohmann-json3-dev libtomlplusplus-dev libutfcpp-dev libzstd-dev \
    libgtest-dev libgmock-dev librapidcheck-dev || {
    echo "To do without root, install micromamba and try again." >&2
    exit 1
  }
  rm -rf "$deps"
  /usr/bin/python3 -m venv "$deps"
  "$deps/bin/pip" install --quiet \
    'pytest==9.*' 'pytest-xdist==3.*' 'ruff==0.16.*' 'mypy==1.20.*' 'nvidia-ml-py==13.595.*' 'nvidia-nvml-dev==13.2.*' \
    'nanobind==2.12.*' 'pandas==3.*'
  compiler=/usr/bin/g++
  nvml_headers=$(dirname "$(find "$deps" -name nvml.h -print -quit)")
  # Only the pinned compiler's warnings are errors. This one may be any version, with warnings of its own.
  leniency='set(CMAKE_COMPILE_WARNING_AS_ERROR OFF)'
}

if client=$(scripts/conda_client.sh); then
  set_up_with_conda "$client"
else
  set_up_with_apt
fi

# Written last: make takes this file as proof of a finished set-up.
cat >"$deps/toolchain.cmake" <<END
set(CMAKE_CXX_COMPILER "$compiler")
set(CMAKE_CXX_COMPILER_LAUNCHER "$(PATH=$deps/bin:$PATH command -v ccache)")
set(CMAKE_PREFIX_PATH "$deps")
set(CMAKE_INCLUDE_PATH "$nvml_headers")
${leniency:-}
END
