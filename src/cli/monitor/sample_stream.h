#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

#include "base/error.h"

namespace gpuvane {

// Writes a monitor's samples to stdout without ever waiting for the reader, who may be a pager that nobody turns.
// Text that the reader has no room for is kept, up to a limit, and goes out with a later sample.
class SampleStream {
 public:
  // Both return false once the reader has closed the pipe.
  Result<bool> write(std::string_view samples);

  // Waits until all that was kept has been written, or for 2 s more once `should_stop` is true.
  Result<bool> drain(const std::function<bool()>& should_stop);

  // After drain(), whether the reader has stalled, so that any other write to stdout would block.
  bool is_stalled() const { return is_stalled_; }
  std::uint64_t dropped_samples() const { return dropped_samples_; }

 private:
  Result<bool> write_what_fits();

  std::string kept_;
  bool is_stalled_ = false;
  std::uint64_t dropped_samples_ = 0;
};

}  // namespace gpuvane
