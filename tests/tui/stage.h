#pragma once

#include <cstdlib>
#include <ctime>
#include <functional>
#include <string>
#include <vector>

#include <gmock/gmock.h>

#include "base/command_text.h"
#include "base/text.h"
#include "tui/controls.h"
#include "tui/draw/screen.h"
#include "tui/model/commands.h"

namespace gpuvane::tui {

inline std::string text_of(const Canvas& canvas) {
  std::string text;
  for (int y = 0; y < canvas.size().height; ++y) {
    for (const Cell& cell : canvas.row(y)) text += cell.text();
    text.erase(text.find_last_not_of(' ') + 1);
    text += '\n';
  }
  return text;
}

inline std::string picture_of(const Scene& scene, const View& view, Size size) {
  Canvas canvas;
  canvas.reset(size);
  draw_screen(Pane(canvas), scene, view);
  return text_of(canvas);
}

// A made-up machine with cards of 80 GiB, and a screen on it. A value stays until it is set again.
class Stage {
 public:
  explicit Stage(int gpus) {
    setenv("TZ", "UTC", 1);
    tzset();
    for (int index = 0; index < gpus; ++index) {
      const Device device{index, fmt::format("GPU-{}", index), "NVIDIA H100 80GB HBM3", "nvidia", "nvidia", "590.48"};
      frame.gpus.push_back({.device = std::make_shared<Device>(device), .process_status = Status::ok});
      set(index, {{Field::utilization_percent, 0},
                  {Field::memory_used_mib, 0},
                  {Field::memory_total_mib, 81'920},
                  {Field::power_w, 70},
                  {Field::power_limit_w, 700},
                  {Field::temperature_c, 35}});
    }
  }

  void set(int gpu, std::initializer_list<std::pair<Field, double>> values) {
    for (const auto& [field, number] : values) frame.gpus[gpu].metrics.set(field, Value::known(number));
  }

  void fail(int gpu, DeviceState state) {
    DeviceSample& sample = frame.gpus[gpu];
    sample.state = state;
    sample.metrics.set_unknown(sample.metrics.fields(), Status::stale);
    sample.processes.clear();
    sample.process_status = Status::stale;
  }

  // Processes of one `family` have one launcher.
  void start(int gpu, int pid, ProcessIdentity who, double mib, double percent, int family = 0) {
    who.name = split(without_program_directory(who.command), ' ').front();
    frame.gpus[gpu].processes.push_back(
        {pid,
         {{Field::memory_used_mib, Value::known(mib)}, {Field::utilization_percent, Value::known(percent)}},
         "",
         std::make_shared<ProcessIdentity>(std::move(who))});
    vitals[pid] = {.start_ticks = 7, .family = family > 0 ? family : pid, .age = 200min, .cpu_percent = 100};
  }

  // Takes a sample a second, and calls `prepare` with the time before each.
  void run(int seconds, const std::function<void(int)>& prepare = {}) {
    for (int i = 0; i < seconds; ++i) {
      const auto second = static_cast<int>(model.frames());
      if (prepare) prepare(second);
      frame.elapsed = second * 1s;
      frame.time = kStart + *frame.elapsed;
      model.add(frame);
    }
  }

  Scene scene() const {
    return {.model = model,
            .host = "node1",
            .user = "ml",
            .findings = model.findings().present(),
            .vitals = &vitals,
            .overdue = overdue,
            .may_signal = may_signal,
            .reservations = ledger_view.reservations,
            .queue = ledger_view.queue};
  }

  // Takes what a terminal would send, and gives the last request.
  std::optional<Request> type(std::string_view bytes) {
    KeyDecoder decoder;
    std::vector<Key> keys = decoder.feed(bytes);
    if (decoder.awaits_pause()) keys.push_back(decoder.take_escape());
    std::optional<Request> request;
    for (const Key& key : keys) request = press(key, scene(), size, view);
    return request;
  }

  std::string screen() const { return picture_of(scene(), view, size); }

  // The lines of the screen that contain `part`, with single spaces between their words.
  std::vector<std::string> lines_with(std::string_view part) const {
    std::vector<std::string> found;
    const std::string all = screen();
    for (const std::string_view whole : split(all, '\n')) {
      std::string line(trim(whole));
      line.erase(std::unique(line.begin(), line.end(), [](char a, char b) { return a == ' ' && b == ' '; }),
                 line.end());
      if (line.find(part) != std::string::npos) found.push_back(line);
    }
    return found;
  }

  static constexpr WallTime kStart{1'772'359'200s};  // 2026-03-01 10:00:00 UTC

  Frame frame;
  Model model{1s};
  VitalsByPid vitals;
  LedgerView ledger_view;
  std::optional<Duration> overdue;
  bool may_signal = true;
  View view;
  Size size{80, 24};
};

// Eight GPUs with a bit of everything: four ranks, a leak, an idle notebook, heat, a hang and a queue.
inline Stage busy_stage() {
  Stage stage(8);
  for (int rank = 0; rank < 4; ++rank) {
    const std::string command = fmt::format("/opt/bin/python train.py --local-rank={}", rank);
    stage.start(rank, 4000 + rank, {.user = "ml", .command = command, .slurm_job = "812"}, 61'440, 96, 3999);
  }
  stage.start(4, 5000, {.user = "vision", .command = "python finetune.py", .container = "0123456789ab"}, 0, 70);
  stage.start(5, 6000, {.user = "研究", .command = "jupyter 实验.ipynb"}, 40'960, 0);
  stage.start(6, 7000, {.user = "ml", .command = "vllm serve"}, 20'480, 40);
  stage.ledger_view = {
      {{.gpu = 7,
        .reserved_mib = 40'960,
        .unallocated_mib = 40'960,
        .holder = {8000, "ml", "python eval.py"},
        .since = Stage::kStart}},
      {{.num_gpus = 2, .gpus = {0, 1, 2, 3}, .holder = {8100, "vision", "python big.py"}, .since = Stage::kStart}}};
  stage.run(361, [&](int second) {
    for (int gpu = 0; gpu < 4; ++gpu) {
      const double load = second % 30 < 25 ? 96 : 10;
      stage.set(gpu,
                {{Field::utilization_percent, load}, {Field::memory_used_mib, 61'440}, {Field::power_w, 6.5 * load}});
    }
    stage.set(2, {{Field::throttle_reasons, second >= 300 ? 0x20 : 0}, {Field::temperature_c, 88}});
    const double leaked = 10'000 + 5 * second;
    stage.frame.gpus[4].processes[0].metrics.set(Field::memory_used_mib, Value::known(leaked));
    stage.set(4, {{Field::utilization_percent, 70}, {Field::memory_used_mib, leaked}});
    stage.set(5, {{Field::memory_used_mib, 40'960}});
    stage.set(6, {{Field::utilization_percent, second % 20 * 5}, {Field::memory_used_mib, 20'480}});
    if (second > 348) stage.fail(6, DeviceState::unresponsive);
  });
  return stage;
}

}  // namespace gpuvane::tui
