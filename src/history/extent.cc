#include "history/extent.h"

#include <fcntl.h>

#include <tuple>

#include "recording/byte_sources.h"
#include "recording/recording.h"

namespace gpuvane::history {
namespace {

struct SampleTimes final : FrameSink {
  // A file that cannot be read has none.
  explicit SampleTimes(const DayFile& day) {
    if (const auto file = open_file(day.path, O_RDONLY)) std::ignore = read_recording(bytes_of(*file), *this);
  }

  void add(const Frame& frame) override {
    if (!first) first = frame.time;
    last = frame.time;
  }

  std::optional<WallTime> first;
  std::optional<WallTime> last;
};

}  // namespace

Result<Extent> extent_of(const Store& store) {
  return store.files().map([](const std::vector<DayFile>& days) {
    Extent extent{.files = days.size()};
    for (const DayFile& day : days) extent.bytes += day.bytes;
    for (auto day = days.begin(); day != days.end() && !extent.first; ++day) extent.first = SampleTimes(*day).first;
    for (auto day = days.rbegin(); day != days.rend() && !extent.last; ++day) extent.last = SampleTimes(*day).last;
    return extent;
  });
}

}  // namespace gpuvane::history
