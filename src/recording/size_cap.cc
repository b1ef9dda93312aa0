#include "recording/size_cap.h"

#include <algorithm>

namespace gpuvane {
namespace {

// This share of the cap is kept for the last frame's chunk and the run's end.
constexpr double kSpareShare = 1.0 / 64;

// Readings come again in the next frame, but these are told only once.
bool has_event(const Frame& frame) {
  const auto has_xid = [](const DeviceSample& gpu) { return !gpu.xids.empty(); };
  const bool has_probe_event = frame.probe && !(frame.probe->failures.empty() && frame.probe->errors.empty());
  return !frame.marks.empty() || has_probe_event || std::ranges::any_of(frame.gpus, has_xid);
}

}  // namespace

bool SizeCap::admits(const Frame& frame, std::uint64_t bytes) {
  const double share_left = 1 - kSpareShare - static_cast<double>(bytes) / static_cast<double>(most_bytes_);
  if (share_left <= 0) return false;
  const double stride = 1 / (4 * share_left * share_left);
  if (static_cast<double>(++skipped_) + 0.5 < stride && !has_event(frame)) return false;
  skipped_ = 0;
  return true;
}

}  // namespace gpuvane
