#!/usr/bin/env bash
# Usage: run.sh JOBS SECONDS [TARGET...]
# Builds the fuzzer with the Clang that lints, and runs each target (by default, all) for so long, JOBS at a time.
set -euo pipefail
cd "$(dirname "$0")/.."
jobs=$1 seconds=$2
shift 2
build=build/libfuzzer # build/fuzz belongs to the release build

if [ ! -x .deps/bin/clang++-22 ]; then
  echo "Fuzzing needs conda-forge's Clang. Install micromamba (it needs no root), remove .deps and try again." >&2
  exit 1
fi
[ $# -gt 0 ] || set -- fuzz/seeds/*
targets=("${@##*/}")
for target in "${targets[@]}"; do
  if [ ! -d "fuzz/seeds/$target" ]; then
    echo "There is no target '$target'. The targets are: $(cd fuzz/seeds && echo *)" >&2
    exit 2
  fi
done

cmake -S . -B $build -G Ninja --log-level=WARNING -DCMAKE_CXX_COMPILER="$PWD/.deps/bin/clang++-22" \
  -DCMAKE_PREFIX_PATH="$PWD/.deps" -DCMAKE_CXX_FLAGS='-O1 -fsanitize=fuzzer-no-link' \
  -DGPUVANE_SANITIZE=address,undefined,float-cast-overflow -DGPUVANE_TESTS=OFF -DGPUVANE_LIBFUZZER=ON
cmake --build $build -j "$jobs" --target fuzz

export UBSAN_OPTIONS=print_stacktrace=1
export ASAN_SYMBOLIZER_PATH=${ASAN_SYMBOLIZER_PATH:-$(command -v llvm-symbolizer || command -v addr2line || true)}

fuzz_one() {
  local target=$1 log=$build/$1.log
  # What it learns is kept for the next time, apart from the seeds.
  mkdir -p "$build/corpus/$target" "$build/findings"
  if "$build/fuzz/fuzz" --target="$target" -max_total_time="$seconds" -max_len=4096 -timeout=10 -rss_limit_mb=1536 \
    -dict=fuzz/words.dict -artifact_prefix="$build/findings/$target-" "$build/corpus/$target" "fuzz/seeds/$target" 2>"$log"; then
    awk -v name="$target" '$2 == "DONE" { printf "%-18s %10d %7d %7d\n", name, substr($1, 2), $4, $8 }' "$log"
  else
    printf '%-18s FAILED: see %s\n' "$target" "$log"
    return 1
  fi
}
export -f fuzz_one
export build seconds

printf '%-18s %10s %7s %7s\n' TARGET RUNS EDGES INPUTS
printf '%s\n' "${targets[@]}" | xargs -P "$jobs" -n 1 bash -c 'fuzz_one "$1"' fuzz_one
