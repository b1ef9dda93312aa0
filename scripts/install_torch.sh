#!/usr/bin/env bash
# Installs a Python with PyTorch, Lightning and Transformers in .deps/torch, or adds what is missing there.
# PyTorch comes from conda-forge, whose build for the CPU takes 1 GB. PyPI's would bring several more of CUDA along.
set -euo pipefail
cd "$(dirname "$0")/.."
prefix=$PWD/.deps/torch
torch=2.13
# The same as the build's, so that it can load the Python package.
python=$(.deps/bin/python -c 'import sys; print("%d.%d" % sys.version_info[:2])')
packages=("python $python.*" "pytorch $torch.* cpu_generic*" numpy pip)
pip_install=(-m pip install --quiet --disable-pip-version-check)

# Rattler is a conda client in the form of a library, which pip can install.
create_with_rattler() {
  scratch=$(mktemp -d)
  trap 'rm -rf "$scratch"' EXIT
  .deps/bin/python "${pip_install[@]}" --target "$scratch" 'py-rattler==0.*'
  PYTHONPATH=$scratch .deps/bin/python - "$prefix" "$scratch/cache" "${packages[@]}" <<'END'
import asyncio, os, sys
import rattler

async def create(prefix, cache, *packages):
    records = await rattler.solve(["conda-forge"], packages, virtual_packages=rattler.VirtualPackage.detect())
    await rattler.install(records, prefix, cache_dir=cache, show_progress=False)

asyncio.run(create(*sys.argv[1:]))
os._exit(0)  # its threads can crash an orderly exit
END
}

echo "Installing PyTorch, Lightning and Transformers in .deps/torch" >&2
if ! "$prefix/bin/python$python" -c "import torch; assert torch.__version__.startswith('$torch.')" 2>/dev/null; then
  rm -rf "$prefix"
  if client=$(scripts/conda_client.sh); then
    "$client" create --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge "${packages[@]}"
  else
    create_with_rattler
  fi
fi
# Naming torch keeps pip from replacing it.
"$prefix/bin/python" "${pip_install[@]}" "torch==$torch.*" \
  'lightning==2.6.*' 'pytorch-lightning==2.6.*' 'transformers==5.27.*' 'accelerate==1.16.*'
