#!/usr/bin/env bash
# Installs a Python with PyTorch in .deps/torch. conda-forge's build for the CPU takes 1 GB; PyPI's brings CUDA along.
set -euo pipefail
cd "$(dirname "$0")/.."
prefix=$PWD/.deps/torch

echo "Installing PyTorch in .deps/torch" >&2
rm -rf "$prefix"
if client=$(scripts/conda_client.sh); then
  "$client" create --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge \
    'python=3.12.*' 'pytorch=2.13.*=cpu_generic*' numpy
else
  .deps/bin/python -m venv "$prefix"
  "$prefix/bin/pip" install --quiet --disable-pip-version-check 'torch==2.13.*' numpy
fi
