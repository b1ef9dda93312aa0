// A stand-in for a CUDA program: it uses the simulated cards, step by step, as its command line says.

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <initializer_list>
#include <mutex>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "model/gpu.h"
#include "tools/cuda_devices.h"

namespace sim {
namespace {

constexpr const char* kUsage = R"(Usage: GPUVANE_SIM_SCENARIO=FILE workload STEP...
  device=N         go on with CUDA device N; what was begun on others stays
  alloc=SIZE       take memory: 512M, 20G or a number of MiB; exit 1 if it is not free
  free=SIZE        give memory back
  leak=SIZE,TIME   take memory evenly over a time: 0.5 (seconds) or 500ms
  oom              take memory until there is none, and exit 1
  load=PERCENT     be this busy from now on
  compute=TIME     be fully busy for a time, then idle
  idle=TIME        be idle for a time
  sleep=TIME       go on as before for a time
  hold             go on as before until killed
  hide             be left out of the device's process lists, as if in another container
  print=TEXT       write a line to stdout
  stdin            take further steps from stdin, one a line
  exit=STATUS
)";

// What would be an error from CUDA, as against one in the command line.
struct CudaError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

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

std::optional<std::string_view> cuda_visible_devices() {
  const char* value = std::getenv("CUDA_VISIBLE_DEVICES");
  return value ? std::optional<std::string_view>(value) : std::nullopt;
}

class Workload {
 public:
  void run(std::string_view step) {
    const auto [name, argument] = split(step, '=');
    if (name == "device") return select(static_cast<std::size_t>(parse(argument)));
    if (name == "alloc") return allocate(parse_mib(argument));
    if (name == "free") return allocate(-parse_mib(argument));
    if (name == "leak") return leak(parse_mib(split(argument, ',').first), parse_seconds(split(argument, ',').second));
    if (name == "oom") return run_out_of_memory();
    if (name == "load") return set_load(std::min(parse(argument) / 100, 1.0));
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

  // Stops drawing power now. Otherwise the card would count as busy until somebody noticed that we had gone.
  [[noreturn]] void exit(int status) {
    for (current_ = 0; current_ < contexts_.size(); ++current_) {
      if (contexts_[current_] != nullptr) set_load(0);
    }
    std::exit(status);
  }

 private:
  // Reads the scenario again if it has been revised, so that the card's totals are not reckoned from an old one.
  Gpu gpu() {
    if (current_ >= devices_.size()) throw CudaError("CUDA error: no CUDA-capable device is detected");
    if (const std::uint32_t revision = state_.revision; revision != revision_) {
      revision_ = revision;
      scenario_ = load_scenario(path_);
    }
    return {scenario_.gpus.at(devices_[current_].gpu), state_};
  }

  // As in CUDA, a process appears on a card when it first uses it.
  Context& context(const Gpu& gpu) {
    Context*& context = contexts_[current_];
    if (context == nullptr) context = gpu.create_context(devices_[current_].mig_device);
    if (context == nullptr) throw CudaError("CUDA error: all CUDA-capable devices are busy or unavailable");
    return *context;
  }

  void select(std::size_t device) {
    if (device >= devices_.size()) throw CudaError("CUDA error: invalid device ordinal");
    current_ = device;
  }

  bool try_allocate(double mib) {
    const Gpu card = gpu();
    const std::lock_guard lock(state_.driver_lock);  // a real allocation waits for the process lists too
    return card.allocate(context(card), mib);
  }

  void allocate(double mib) {
    if (try_allocate(mib)) return;
    throw CudaError("CUDA out of memory. Tried to allocate " + std::to_string(std::llround(mib)) + " MiB");
  }

  void leak(double mib, double seconds) {
    constexpr double kStepS = 0.01;
    const double start = now();
    for (double taken = 0; taken < mib;) {
      sleep_for(std::min(kStepS, seconds));
      const double elapsed = now() - start;
      const double due = elapsed < seconds ? std::floor(mib * elapsed / seconds) : mib;
      allocate(due - taken);
      taken = due;
    }
  }

  void run_out_of_memory() {
    for (const double block_mib : {1024, 32, 1}) {
      while (try_allocate(block_mib)) continue;
    }
    allocate(1024);
  }

  void set_load(double load) {
    const Gpu card = gpu();
    card.set_load(context(card), load);
  }

  void hide() {
    const Gpu card = gpu();
    card.hide(context(card));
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

  const std::string path_ = scenario_path();
  SharedState& state_ = SharedState::open(path_);
  std::uint32_t revision_ = state_.revision;
  Scenario scenario_ = load_scenario(path_);
  const std::vector<CudaDevice> devices_ = visible_devices(scenario_, cuda_visible_devices());
  std::vector<Context*> contexts_ = std::vector<Context*>(devices_.size());
  std::size_t current_ = 0;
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
