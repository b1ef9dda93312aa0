#!/usr/bin/env bash
# Usage: demo.sh BUILD_DIR
# Monitors a Python job with a planted fault, and prints the diagnosis. The job runs on one of this machine's GPUs if
# one is idle and PyTorch can use it, and otherwise on the simulator.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
build=$(cd "${1:?Usage: demo.sh BUILD_DIR}" && pwd)
gpuvane=$build/gpuvane
job=$root/scripts/demo/train.py
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
monitor=("$gpuvane" monitor --interval 0.25 --summary "$scratch/summary.md" --)

has_idle_gpu() {
  "$gpuvane" run --timeout 0 -- true >/dev/null 2>&1
}

# make puts the build environment's Python first, and that one has no PyTorch.
find_pytorch() {
  for python in $(type -aP python3); do
    "$python" -c 'import torch; assert torch.cuda.is_available()' 2>/dev/null && echo "$python" && return
  done
}

use_simulator() {
  printf '[realism]\n[[gpu]]\nmodel = "h100"\nname = "Simulated H100"\n' >"$scratch/scenario.toml"
  # In a site-packages, the stand-in for CUDA does not count as the job's own code.
  mkdir "$scratch/site-packages"
  cp "$root/tests/support/fake_cuda.py" "$build/sim/libfake_cuda.so" "$scratch/site-packages"
  export GPUVANE_SIM_SCENARIO=$scratch/scenario.toml GPUVANE_NVML_LIBRARY=$build/sim/libnvidia-ml.so.1
  export PYTHONPATH=$scratch/site-packages
  unset CUDA_VISIBLE_DEVICES
}

echo "scripts/demo/train.py has a fault planted in this line:" >&2
grep -n 'The planted fault' "$job" >&2
if has_idle_gpu && python=$(find_pytorch); then
  echo "Monitoring it for about 15 s on this machine's GPU." >&2
  "$gpuvane" run -- "${monitor[@]}" "$python" "$job"
else
  echo "Found no idle GPU that PyTorch can use. Monitoring it for about 15 s on a SIMULATED H100:" \
    "the job and its diagnosis are real, but the GPU's figures are not." >&2
  use_simulator
  "${monitor[@]}" python3 "$job" --simulated
fi

# The summary's findings, or all of it if it has none.
awk '/^### / { shown = /Findings/; next } shown' "$scratch/summary.md" >"$scratch/findings.md"
if [[ -s $scratch/findings.md ]]; then cat "$scratch/findings.md"; else cat "$scratch/summary.md"; fi
