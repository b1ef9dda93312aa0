#include "cli/monitor/sample_stream.h"

#include <poll.h>
#include <unistd.h>

#include <climits>

#include "base/time.h"
#include "cli/console.h"

namespace gpuvane {
namespace {

constexpr std::size_t kMostKeptBytes = std::size_t{16} << 20;
constexpr int kCheckPeriodMs = 200;
constexpr Duration kLongestWaitAfterStop = 2s;

// Stdout is not made non-blocking, because other processes share that setting. If this is true, a write of up to
// PIPE_BUF bytes does not block.
bool has_room(int wait_ms) {
  pollfd output{STDOUT_FILENO, POLLOUT, 0};
  return poll(&output, 1, wait_ms) > 0;
}

}  // namespace

Result<bool> SampleStream::write(std::string_view samples) {
  if (kept_.size() < kMostKeptBytes) {
    kept_ += samples;
  } else {
    ++dropped_samples_;
  }
  return write_what_fits();
}

Result<bool> SampleStream::drain(const std::function<bool()>& should_stop) {
  std::optional<SteadyTime> deadline;
  while (!is_stalled_) {
    const bool is_ready = has_room(kCheckPeriodMs);
    if (is_ready && kept_.empty()) break;
    if (!deadline && should_stop()) deadline = system_clock().steady() + kLongestWaitAfterStop;
    is_stalled_ = deadline && system_clock().steady() >= *deadline;
    if (auto written = write_what_fits(); !written.value_or(false)) return written;
  }
  return true;
}

Result<bool> SampleStream::write_what_fits() {
  std::string_view rest = kept_;
  while (!rest.empty() && has_room(0)) {
    // A piece ends with a line where it can, so that a reader never has to wait for the other half of one.
    std::string_view piece = rest.substr(0, PIPE_BUF);
    if (const std::size_t last = piece.rfind('\n'); last != std::string_view::npos) piece = piece.substr(0, last + 1);
    if (auto written = write_output(STDOUT_FILENO, piece); !written.value_or(false)) {
      kept_.clear();
      return written;
    }
    rest.remove_prefix(piece.size());
  }
  kept_.erase(0, kept_.size() - rest.size());
  return true;
}

}  // namespace gpuvane
