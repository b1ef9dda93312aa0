// Usage: client_scan ROOT CLIENTS SAMPLES
// Prints the CPU time of each sample of the tree that bench/clients.py has made, and of a plain scan after each.

#include <unistd.h>

#include <ctime>
#include <filesystem>
#include <thread>

#include "base/file.h"
#include "base/units.h"
#include "engine/sampler.h"
#include "host/directory.h"

namespace gpuvane {
namespace {

// Of all our threads, in the kernel too.
double cpu_ms_of(const std::function<void()>& work) {
  const std::clock_t before = std::clock();
  work();
  return static_cast<double>(std::clock() - before) * 1000 / CLOCKS_PER_SEC;
}

std::size_t scan_every_fdinfo(const std::string& root) {
  std::size_t clients = 0;
  Directory proc(root + "/proc");
  std::array<char, 4096> text;
  while (const char* pid = proc.next()) {
    if (!is_digit(*pid)) continue;
    Directory fdinfo(fmt::format("{}/fdinfo", pid), proc.fd());
    while (const char* name = fdinfo.next()) {
      const Fd file(openat(fdinfo.fd(), name, O_RDONLY));
      const std::string_view read(text.data(), read_some(file.get(), text).value_or(0));
      clients += read.find("drm-driver:") != std::string_view::npos ? 1 : 0;
    }
  }
  return clients;
}

void list_real_processes() {
  for (Directory proc("/proc"); proc.next() != nullptr;) {
  }
}

int measure(const std::string& root, std::size_t clients, int samples) {
  // This tells gpuvane that the tree's pids are its own namespace's, as they are.
  std::filesystem::create_symlink(std::to_string(getpid()), root + "/proc/self");
  const auto engine = Engine::start({.platform = {.root = root}}).value();
  Sampler sampler(*engine, std::array{0}, {.fields = {Field::utilization_percent}, .processes = true});
  for (int i = 0; i < samples; ++i) {
    Frame frame;
    std::size_t scanned = 0;
    // The tree's list of processes is cheaper to read than the kernel's, so both sides are charged for that too.
    const double listing = cpu_ms_of(list_real_processes);
    const double ours = cpu_ms_of([&] { frame = sampler.sample_patiently(); });
    const double plain = cpu_ms_of([&] { scanned = scan_every_fdinfo(root); });
    if (scanned != clients || (i > 0 && frame.gpus[0].processes.size() != clients)) return 1;
    fmt::print("{} {}\n", listing + ours, listing + plain);
    std::this_thread::sleep_for(1s);
  }
  return 0;
}

}  // namespace
}  // namespace gpuvane

int main(int argc, char** argv) {  // NOLINT(bugprone-exception-escape)
  return argc == 4 ? gpuvane::measure(argv[1], std::stoul(argv[2]), std::stoi(argv[3])) : 2;
}
