// With libFuzzer: fuzz --target=NAME [libFuzzer's arguments].
// Without it: fuzz SEEDS, which gives each target the files in its folder under SEEDS.

#include <cstdint>
#include <cstdlib>
#include <filesystem>

#include "base/file.h"
#include "target.h"

namespace gpuvane::fuzz {
namespace {

std::vector<Target> all_targets() {
  std::vector<Target> all;
  for (const auto some :
       {run_targets(), machine_targets(), stack_targets(), launch_targets(), argument_targets(), text_targets()})
    all.insert(all.end(), some.begin(), some.end());
  return all;
}

// A zone with summer time, and one task of a Slurm step whose tasks have their own GPUs. They are spelled out so that a
// finding repeats on any machine.
void set_environment() {
  setenv("TZ", "CET-1CEST,M3.5.0,M10.5.0/3", 1);
  for (const char* count : {"SLURM_STEP_NUM_NODES", "SLURM_STEP_NUM_TASKS", "SLURM_GPUS_ON_NODE"})
    setenv(count, "2", 1);
  setenv("CUDA_VISIBLE_DEVICES", "0", 1);
}

}  // namespace

#ifdef GPUVANE_LIBFUZZER

static Target chosen;

extern "C" int LLVMFuzzerInitialize(int* count, char*** arguments) {
  set_environment();
  for (const Target& target : all_targets()) {
    if (*count > 1 && (*arguments)[1] == fmt::format("--target={}", target.name)) chosen = target;
  }
  if (chosen.run != nullptr) return 0;
  fmt::print(stderr, "The first argument must be --target=NAME, with the name of a folder in fuzz/seeds\n");
  std::exit(2);
}

extern "C" int LLVMFuzzerTestOneInput(const char* bytes, std::size_t size) {
  chosen.run({bytes, size});
  return 0;
}

}  // namespace gpuvane::fuzz

#else

}  // namespace gpuvane::fuzz

int main(int count, char** arguments) {  // NOLINT(bugprone-exception-escape): that fails the test, as it should
  using namespace gpuvane::fuzz;
  require(count == 2);
  set_environment();
  for (const Target& target : all_targets()) {
    for (const auto& seed : std::filesystem::directory_iterator(std::filesystem::path(arguments[1]) / target.name)) {
      fmt::print(stderr, "{}\n", seed.path().string());
      target.run(gpuvane::read_file(seed.path(), seed.file_size()).value());
    }
  }
}

#endif
