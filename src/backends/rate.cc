#include "backends/rate.h"

namespace gpuvane {
namespace {

class RateMeter {
 public:
  RateMeter(const Clock& clock, Sources::Read total, std::optional<double> wraps_at)
      : clock_(&clock), total_(std::move(total)), wraps_at_(wraps_at) {}

  Reading operator()() {
    Reading reading = total_();
    const SteadyTime now = clock_->steady();
    const auto total = reading.value.number();
    if (!total) return reading;
    const auto before = std::exchange(last_total_, total);
    const Duration window = now - std::exchange(last_time_, now);
    if (!before || window > kLongestWindow) return Reading::pending();
    double growth = *total - *before;
    // A counter that has wrapped goes from the upper half of its range to the lower half.
    if (growth < 0 && wraps_at_ && *before > *wraps_at_ / 2 && *total < *wraps_at_ / 2) growth += *wraps_at_;
    if (growth < 0) return Reading::pending();
    reading.value = Value::known(growth / to_seconds(window), reading.value.status());
    return reading;
  }

 private:
  const Clock* clock_;
  Sources::Read total_;
  std::optional<double> wraps_at_;
  std::optional<double> last_total_;
  SteadyTime last_time_;
};

Sources::Read combined(std::vector<Sources::Read> reads, double (*combine)(double, double)) {
  return [reads = std::move(reads), combine] {
    std::optional<Reading> result;
    // Every source is read even after one has failed, so that each rate among them has a recent previous reading.
    for (const Sources::Read& read : reads) {
      const Reading reading = read();
      if (result && !result->value.number()) continue;
      const auto so_far = result ? result->value.number() : std::nullopt;
      result = reading;
      if (so_far) result->value = transformed(reading.value, [&](double number) { return combine(*so_far, number); });
    }
    return result.value_or(Value::unknown(Status::not_supported));
  };
}

}  // namespace

Sources::Read rate_of(const Clock& clock, Sources::Read total, std::optional<double> wraps_at) {
  return cached(clock, kShortestRateWindow, RateMeter(clock, std::move(total), wraps_at));
}

Sources::Read converted(Sources::Read read, std::function<double(double)> function) {
  return [read = std::move(read), function = std::move(function)] {
    Reading reading = read();
    reading.value = transformed(reading.value, [&](double number) { return rounded(function(number)); });
    return reading;
  };
}

Sources::Read highest_of(std::vector<Sources::Read> reads) {
  return combined(std::move(reads), [](double left, double right) { return std::max(left, right); });
}

Sources::Read sum_of(std::vector<Sources::Read> reads) {
  return combined(std::move(reads), [](double left, double right) { return left + right; });
}

}  // namespace gpuvane
