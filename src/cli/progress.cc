#include "cli/progress.h"

#include <unistd.h>

#include <algorithm>

#include "base/file.h"
#include "base/text.h"
#include "base/units.h"

namespace gpuvane {
namespace {

constexpr Duration kQuietStart = 500ms;
constexpr Duration kRedrawPeriod = 100ms;
constexpr std::size_t kBarWidth = 20;
constexpr std::size_t kLongestLabel = 24;
constexpr std::string_view kEraseLine = "\r\x1b[K";

}  // namespace

ProgressBar::ProgressBar(std::string label, std::uint64_t total_bytes)
    : label_(std::move(label)),
      total_bytes_(total_bytes),
      next_drawing_(isatty(STDERR_FILENO) != 0 && environment("TERM") != "dumb" ? system_clock().steady() + kQuietStart
                                                                                : SteadyTime::max()) {}

ProgressBar::~ProgressBar() {
  if (is_drawn_) std::ignore = write_all(STDERR_FILENO, kEraseLine);
}

void ProgressBar::advance(std::uint64_t bytes) {
  done_bytes_ += bytes;
  const SteadyTime now = system_clock().steady();
  if (now < next_drawing_) return;
  next_drawing_ = now + kRedrawPeriod;

  std::string line = fmt::format("{}{} ", kEraseLine, ellipsize(label_, kLongestLabel));
  if (total_bytes_ > 0) {
    const std::uint64_t percent = std::min<std::uint64_t>(100, done_bytes_ * 100 / total_bytes_);
    line += fmt::format("[{:<{}}] {:>3}% ", std::string(percent * kBarWidth / 100, '#'), kBarWidth, percent);
  }
  line += fmt::format("{:.0f} MiB", static_cast<double>(done_bytes_) / kBytesPerMib);
  is_drawn_ = write_all(STDERR_FILENO, line).has_value();
}

}  // namespace gpuvane
