// Usage: top_soak N
// Does what `gpuvane top` does with its samples, but without a terminal and without waiting between them. It uses the
// same source, drawing code and painter, on a clock that skips to the next tick. It runs until it is killed, and writes
// a line after every N samples.

#include <unistd.h>

#include <cstdint>
#include <cstdio>
#include <mutex>

#include "base/units.h"
#include "skipping_clock.h"
#include "tui/draw/screen.h"
#include "tui/sources/live.h"
#include "tui/terminal/painter.h"

namespace gpuvane::tui {
namespace {

constexpr Duration kPeriod = 1s;
constexpr Size kScreen{120, 40};

int soak(std::uint64_t samples_per_line) {
  SkippingClock clock;
  const auto engine = Engine::start({.platform = {.clock = &clock}});
  if (!engine) {
    fmt::print(stderr, "top_soak: {}\n", engine.error().message);
    return 1;
  }

  std::optional<Live> live;
  std::mutex starting;
  Canvas canvas;
  Painter painter({});
  std::uint64_t painted_bytes = 0;
  LiveOptions options{.period = kPeriod};
  for (const Device& device : (*engine)->devices()) options.gpus.push_back(device.index);
  options.wake = [&] {
    const std::lock_guard lock(starting);
    live->catch_up({});
    const Scene scene = live->scene();
    canvas.reset(kScreen);
    draw_screen(Pane(canvas), scene, {});
    painted_bytes += painter.paint(canvas).size();
    if (scene.model.frames() % samples_per_line == 0) {
      fmt::print("{} samples, {} bytes for the terminal\n", scene.model.frames(), painted_bytes);
      std::fflush(stdout);
    }
    clock.skip_to_next_tick(*scene.model.now().elapsed, kPeriod);
  };
  {
    const std::lock_guard lock(starting);
    live.emplace(**engine, std::move(options));
  }
  for (;;) pause();
}

}  // namespace
}  // namespace gpuvane::tui

int main(int argc, char** argv) {
  const auto samples_per_line = gpuvane::parse_integer<std::uint64_t>(argc == 2 ? argv[1] : "").value_or(0);
  if (samples_per_line > 0) return gpuvane::tui::soak(samples_per_line);
  std::fputs("Usage: top_soak N\n", stderr);
  return 2;
}
