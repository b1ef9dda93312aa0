// Usage: play_history DIRECTORY < SCHEDULE
// Puts made-up days through the recorder's own writer and upkeep, without the wait. Times are Unix seconds, and a
// stretch includes its end but not its start. The schedule's lines are:
//
//   run FROM TO INTERVAL CARDS                 one life of a recorder; its first sample is at FROM
//   hold FROM TO GPU USER PID MIB LOAD         a process; the card's load is the sum of those on it
//   lost FROM TO GPU                           the card does not answer
//   restless                                   every reading changes in every sample, and loads often drop to 0
//   upkeep NOW                                 what a recorder that starts then does first
//
// A card draws 100 W, and 5 W more for each percent of load. Cards with odd indices have no energy counter.

#include <algorithm>
#include <cmath>
#include <iostream>
#include <random>
#include <sstream>

#include "analysis/summarizer.h"
#include "history/day_writer.h"
#include "history/recorder.h"
#include "history/upkeep.h"

namespace gpuvane::history {
namespace {

struct Stretch {
  long from = 0;
  long to = 0;
  int gpu = 0;

  bool has(long time, int index) const { return index == gpu && from < time && time <= to; }
};

struct Hold {
  Stretch when;
  int pid = 0;
  double mib = 0;
  double load = 0;
  std::shared_ptr<const ProcessIdentity> identity;
};

class Player {
 public:
  // NOLINTNEXTLINE(bugprone-random-generator-seed): every run is to be the same.
  explicit Player(Store store) : store_(std::move(store)) {}

  bool carry_out(std::istream& words) {
    std::string verb;
    words >> verb;
    if (verb == "run") return run(words);
    if (verb == "hold") return read_hold(words);
    if (verb == "restless") {
      is_restless_ = true;
    } else if (verb == "lost") {
      Stretch& loss = losses_.emplace_back();
      words >> loss.from >> loss.to >> loss.gpu;
    } else if (long now = 0; verb == "upkeep" && words >> now) {
      do_upkeep(WallTime(now * 1s), "");
    } else {
      return false;
    }
    return !words.fail();
  }

 private:
  bool read_hold(std::istream& words) {
    Hold& hold = holds_.emplace_back();
    std::string user;
    words >> hold.when.from >> hold.when.to >> hold.when.gpu >> user >> hold.pid >> hold.mib >> hold.load;
    hold.identity = std::make_shared<const ProcessIdentity>(
        ProcessIdentity{user, "python", fmt::format("python train.py --config {}.yaml --seed {}", user, hold.pid)});
    return !words.fail();
  }

  bool run(std::istream& words) {
    long from = 0;
    long to = 0;
    long interval = 0;
    int cards = 0;
    if (!(words >> from >> to >> interval >> cards)) return false;
    Frame frame;
    DayWriter writer(store_, {.host = "node1",
                              .user = "alice",
                              .interval = interval * 1s,
                              .most_file_bytes = most_file_bytes(RecorderSettings().most_bytes),
                              .on_new_file = [&](const std::string& name) { do_upkeep(*frame.time, name); },
                              .warn = [](std::string_view message) { std::cerr << message << '\n'; }});
    for (int index = 0; index < cards; ++index) {
      frame.gpus.push_back({std::make_shared<const Device>(
          Device{index, fmt::format("GPU-{:032}", index), "NVIDIA H100 80GB HBM3", "nvidia"})});
    }
    std::vector<double> joules(cards);
    for (long time = from; time <= to; time += interval) {
      frame.time = WallTime(time * 1s) + Duration(noise(1000));
      frame.elapsed = *frame.time - WallTime(from * 1s);
      frame.host.metrics = {{Field::utilization_percent, Value::known(40 + wobble(20'000) / 1000)},
                            {Field::memory_used_mib, Value::known(200'000 + wobble(9000))}};
      for (DeviceSample& gpu : frame.gpus) sample(gpu, time, interval, joules[gpu.index()]);
      writer.add(frame);
    }
    return true;
  }

  void sample(DeviceSample& gpu, long time, long interval, double& joules) {
    gpu = {.device = gpu.device};
    if (std::ranges::any_of(losses_, [&](const Stretch& loss) { return loss.has(time, gpu.index()); })) {
      gpu.state = DeviceState::lost;
      return gpu.metrics.set_unknown(kSummaryFields, Status::error);
    }
    const bool pauses = noise(4) == 1;
    double load = 0;
    double mib = 0;
    for (const Hold& hold : holds_) {
      if (!hold.when.has(time, gpu.index())) continue;
      const double own_load = pauses ? 0 : hold.load + wobble(5);
      const double own_mib = hold.mib + 2 * wobble(1000);
      gpu.processes.push_back({.pid = hold.pid,
                               .metrics = {{Field::memory_used_mib, Value::known(own_mib)},
                                           {Field::utilization_percent, Value::known(own_load)}},
                               .identity = hold.identity});
      load += own_load;
      mib += own_mib;
    }
    const double milliwatts = 100'000 + 5000 * load + wobble(20'000);
    joules += milliwatts * static_cast<double>(interval) / 1000;
    gpu.process_status = Status::ok;
    const auto set = [&](Field field, double number) { gpu.metrics.set(field, Value::known(number)); };
    for (const Field field : kSummaryFields) set(field, 0);
    for (const Field field : kActivityFields) set(field, load * 0.8 + wobble(1000) / 997);  // GPM's are not round
    set(Field::utilization_percent, load);
    set(Field::memory_busy_percent, std::floor(load / 2));
    set(Field::memory_used_mib, mib);
    set(Field::memory_total_mib, 81'559);
    set(Field::temperature_c, 50 + wobble(20));
    set(Field::memory_temperature_c, 50 + wobble(20));
    set(Field::power_w, milliwatts / 1000);
    set(Field::power_limit_w, 700);
    set(Field::energy_j, std::round(joules * 1000) / 1000);
    if (gpu.index() % 2 == 1) gpu.metrics.set(Field::energy_j, Value::unknown(Status::not_supported));
  }

  void do_upkeep(WallTime now, const std::string& open_file) const {
    keep_up(store_, {.now = now, .most_bytes = RecorderSettings().most_bytes, .open_file = open_file});
  }

  // From 0 up to `limit`, or 0 unless the schedule is restless.
  long noise(unsigned limit) { return is_restless_ ? static_cast<long>(random_() % limit) : 0; }
  double wobble(unsigned limit) { return static_cast<double>(noise(limit)); }

  Store store_;
  std::vector<Hold> holds_;
  std::vector<Stretch> losses_;
  bool is_restless_ = false;
  std::minstd_rand random_;
};

}  // namespace
}  // namespace gpuvane::history

int main(int argc, char** argv) {
  if (argc != 2) {
    std::cerr << "Usage: play_history DIRECTORY < SCHEDULE\n";
    return 2;
  }
  gpuvane::history::Player player{gpuvane::history::Store(argv[1])};
  for (std::string line; std::getline(std::cin, line);) {
    std::istringstream words(line);
    if (player.carry_out(words)) continue;
    std::cerr << "play_history: cannot read '" << line << "'\n";
    return 2;
  }
  return 0;
}
