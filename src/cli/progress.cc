#include "cli/progress.h"

#include <unistd.h>

#include <algorithm>

#include "base/file.h"
#include "base/text.h"
#include "base/units.h"
#include "cli/console.h"

namespace gpuvane {
namespace {

constexpr Duration kQuietStart = 500ms;
constexpr Duration kRedrawPeriod = 100ms;
constexpr std::size_t kBarWidth = 20;
constexpr std::size_t kLongestLabel = 24;
constexpr std::string_view kEraseLine = "\r\x1b[K";

}  // namespace

ProgressLine::ProgressLine(bool is_wanted)
    : is_shown_(is_wanted && isatty(STDERR_FILENO) != 0 && environment("TERM") != "dumb") {}

std::string ProgressLine::bar(std::uint64_t done, std::uint64_t total) {
  return fmt::format("[{:<{}}]", std::string(std::min(done, total) * kBarWidth / total, '#'), kBarWidth);
}

void ProgressLine::draw(std::string_view text) {
  if (!is_shown_ || text == drawn_) return;
  drawn_ = text;
  std::ignore =
      write_all(STDERR_FILENO, fmt::format("{}{}", kEraseLine, ellipsize(text, output_width(STDERR_FILENO) - 1)));
}

ProgressBar::ProgressBar(std::string label, std::uint64_t total_bytes)
    : label_(std::move(label)), total_bytes_(total_bytes), next_drawing_(system_clock().steady() + kQuietStart) {}

void ProgressBar::advance(std::uint64_t bytes) {
  done_bytes_ += bytes;
  const SteadyTime now = system_clock().steady();
  if (now < next_drawing_) return;
  next_drawing_ = now + kRedrawPeriod;

  std::string text = ellipsize(label_, kLongestLabel) + ' ';
  if (total_bytes_ > 0) {
    const std::uint64_t percent = std::min<std::uint64_t>(100, done_bytes_ * 100 / total_bytes_);
    text += fmt::format("{} {:>3}% ", ProgressLine::bar(percent, 100), percent);
  }
  line_.draw(text + fmt::format("{:.0f} MiB", static_cast<double>(done_bytes_) / kBytesPerMib));
}

}  // namespace gpuvane
