// Usage: soak N
// What `gpuvane monitor` does with its samples, without the wait between them: the same watch, summarizer and printer,
// on a clock that skips to the next tick. Runs until it is killed, and writes a line after every N samples.

#include <unistd.h>

#include <cstdint>
#include <cstdio>

#include "analysis/summarizer.h"
#include "base/units.h"
#include "engine/watch.h"
#include "report/status/sample_printer.h"
#include "skipping_clock.h"

namespace gpuvane {
namespace {

constexpr Duration kPeriod = 1s;

int soak(std::uint64_t samples_per_line) {
  SkippingClock clock;
  const auto engine = Engine::start({.platform = {.clock = &clock}});
  if (!engine) {
    fmt::print(stderr, "soak: {}\n", engine.error().message);
    return 1;
  }

  Summarizer summarizer;
  const SampleLayout layout{.columns = {kClassicFields.begin(), kClassicFields.end()}};
  std::uint64_t samples = 0;
  std::uint64_t printed_bytes = 0;
  WatchOptions options{.query = {.fields = kSummaryFields, .processes = true}, .host_load = true, .period = kPeriod};
  for (const Device& device : (*engine)->devices()) options.gpus.push_back(device.index);
  options.on_frame = [&](const Frame& frame) {
    summarizer.add(frame);
    printed_bytes += format_samples(layout, frame).size();
    if (++samples % samples_per_line == 0) {
      fmt::print("{} samples, {} bytes of text\n", samples, printed_bytes);
      std::fflush(stdout);
    }
    clock.skip_to_next_tick(*frame.elapsed, kPeriod);
    return true;
  };
  const Watch watch(**engine, std::move(options));
  for (;;) pause();
}

}  // namespace
}  // namespace gpuvane

int main(int argc, char** argv) {
  const auto samples_per_line = gpuvane::parse_integer<std::uint64_t>(argc == 2 ? argv[1] : "").value_or(0);
  if (samples_per_line > 0) return gpuvane::soak(samples_per_line);
  std::fputs("Usage: soak N\n", stderr);
  return 2;
}
