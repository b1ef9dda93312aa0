#include "host/load_meter.h"

#include <algorithm>
#include <cmath>

namespace gpuvane {
namespace {

constexpr Duration kShortestWindow = 180ms;

// Returns a percentage with one decimal. It is clamped because the kernel's count of I/O wait can run backwards.
Value share_of(double part, double whole) {
  return Value::known(std::round(std::clamp(part / whole, 0.0, 1.0) * 1000) / 10);
}

}  // namespace

const Metrics& LoadMeter::read(SteadyTime now) {
  if (now < due_) return load_;
  due_ = now + (last_ticks_ ? std::max(period_, kShortestWindow) : kShortestWindow);
  load_.clear();

  const auto ticks = proc_.cpu_ticks();
  if (ticks && last_ticks_ && ticks->all > last_ticks_->all) {
    const double passed = ticks->all - last_ticks_->all;
    load_.set(Field::utilization_percent, share_of(ticks->busy - last_ticks_->busy, passed));
    load_.set(Field::io_wait_percent, share_of(ticks->io_wait - last_ticks_->io_wait, passed));
  }
  last_ticks_ = ticks;
  if (const auto memory = proc_.memory()) {
    load_.set(Field::memory_used_mib, Value::known(std::round(memory->total_mib - memory->available_mib)));
    load_.set(Field::memory_total_mib, Value::known(std::round(memory->total_mib)));
  }
  return load_;
}

}  // namespace gpuvane
