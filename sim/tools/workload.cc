// A stand-in for a CUDA program: it uses the simulated cards, step by step, as its command line says.

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <initializer_list>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>

#include "tools/cuda_process.h"

namespace sim {
namespace {

constexpr const char* kUsage = R"(Usage: GPUVANE_SIM_SCENARIO=FILE workload STEP...
  device=N         go on with CUDA device N; what was begun on others stays
  alloc=SIZE       take memory: 512M, 20G or a number of MiB; exit 1 if it is not free
  free=SIZE        give memory back
  leak=SIZE,TIME   take memory evenly over a time: 0.5 (seconds) or 500ms
  oom              take memory until there is none, and exit 1
  load=PERCENT     be this busy from now on
  sms=PERCENT      use this many of the SMs from now on; utilization does not show it
  spin=TIME        wait in a collective: 100% utilization, little power, no traffic, and a busy CPU core
  compute=TIME     be fully busy for a time, then idle
  idle=TIME        be idle for a time
  sleep=TIME       go on as before for a time
  hold             go on as before until killed
  hide             be left out of the device's process lists, as if in another container
  print=TEXT       write a line to stdout
  stdin            take further steps from stdin, one a line
  exit=STATUS
)";

struct Unit {
  std::string_view suffix;
  double scale;
};

double parse(std::string_view text, std::initializer_list<Unit> units = {}) {
  const std::string terminated(text);
  char* suffix = nullptr;
  const double number = std::strtod(terminated.c_str(), &suffix);
  if (suffix != terminated.c_str() && number >= 0 && number < 1e9) {
    if (*suffix == '\0') return number;
    const auto unit = std::ranges::find(units, suffix, &Unit::suffix);
    if (unit != units.end()) return number * unit->scale;
  }
  throw std::runtime_error("'" + terminated + "' is not a valid amount; run without steps for help");
}

double parse_mib(std::string_view text) { return parse(text, {{"M", 1}, {"G", 1024}}); }
double parse_seconds(std::string_view text) { return parse(text, {{"ms", 1e-3}, {"s", 1}}); }

std::pair<std::string_view, std::string_view> split(std::string_view text, char separator) {
  const std::size_t position = text.find(separator);
  if (position == std::string_view::npos) return {text, {}};
  return {text.substr(0, position), text.substr(position + 1)};
}

class Workload {
 public:
  void run(std::string_view step) {
    const auto [name, argument] = split(step, '=');
    if (name == "device") return cuda_.select(static_cast<std::size_t>(parse(argument)));
    if (name == "alloc") return cuda_.allocate(parse_mib(argument));
    if (name == "free") return cuda_.allocate(-parse_mib(argument));
    if (name == "leak") return leak(parse_mib(split(argument, ',').first), parse_seconds(split(argument, ',').second));
    if (name == "oom") return run_out_of_memory();
    if (name == "load") return set_load(std::min(parse(argument) / 100, 1.0));
    if (name == "sms") return cuda_.use_sms(std::min(parse(argument) / 100, 1.0));
    if (name == "spin") return spin(parse_seconds(argument));
    if (name == "compute") return work_for(1, parse_seconds(argument));
    if (name == "idle") return work_for(0, parse_seconds(argument));
    if (name == "sleep") return sleep_for(parse_seconds(argument));
    if (name == "hold") return sleep_for(kNever);
    if (name == "hide") return hide();
    if (name == "print") return print(argument);
    if (name == "stdin") return run_stdin();
    if (name == "exit") exit(static_cast<int>(parse(argument)));
    throw std::runtime_error("'" + std::string(step) + "' is not a step; run without steps for help");
  }

  [[noreturn]] void exit(int status) {
    cuda_.stop();
    std::exit(status);
  }

 private:
  void leak(double mib, double seconds) {
    constexpr double kStepS = 0.01;
    const double start = now();
    for (double taken = 0; taken < mib;) {
      sleep_for(std::min(kStepS, seconds));
      const double elapsed = now() - start;
      const double due = elapsed < seconds ? std::floor(mib * elapsed / seconds) : mib;
      cuda_.allocate(due - taken);
      taken = due;
    }
  }

  void run_out_of_memory() {
    for (const double block_mib : {1024, 32, 1}) {
      while (cuda_.try_allocate(block_mib)) continue;
    }
    cuda_.allocate(1024);
  }

  void set_load(double load) {
    cuda_.change([&](Client& client, double) { client.load = load; });
  }

  void hide() {
    cuda_.change([](Client& client, double) { client.hidden = true; });
  }

  void spin(double seconds) {
    cuda_.wait_in_collective(true);
    spin_until(now() + seconds);
    cuda_.wait_in_collective(false);
  }

  void work_for(double load, double seconds) {
    set_load(load);
    sleep_for(seconds);
    set_load(0);
  }

  static void print(std::string_view text) {
    std::puts(std::string(text).c_str());
    std::fflush(stdout);
  }

  void run_stdin() {
    std::array<char, 1024> line;
    while (std::fgets(line.data(), line.size(), stdin)) run(split(line.data(), '\n').first);
  }

  CudaProcess cuda_;
};

}  // namespace
}  // namespace sim

int main(int argc, char** argv) try {
  if (argc < 2) {
    std::fputs(sim::kUsage, stderr);
    return 2;
  }
  sim::Workload workload;
  for (const char* step : std::span(argv, argc).subspan(1)) workload.run(step);
  workload.exit(0);
} catch (const sim::CudaError& error) {
  std::fprintf(stderr, "workload: %s\n", error.what());
  return 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "workload: %s\n", error.what());
  return 2;
}
