#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "base/time.h"

namespace gpuvane {

// Says how far a number can be trusted, or why there is no number. Recordings store these codes, so add new ones only
// at the end.
enum class Status : std::uint8_t {
  ok,
  // With these there is a number, but it needs care.
  partial,
  estimated,
  shared,  // host memory, standing in for a GPU that has none of its own
  // With these there is no number.
  not_supported,
  no_permission,
  no_data,
  stale,
  error,
};

constexpr bool has_number(Status status) {
  return status == Status::ok || status == Status::partial || status == Status::estimated || status == Status::shared;
}

// Returns the name of a status as it appears under `notes` in JSON.
std::string_view status_name(Status status);
std::optional<Status> find_status(std::string_view name);

// One reading. Unknown is not zero: the number can only be had through an optional.
class Value {
 public:
  constexpr Value() = default;

  static constexpr Value known(double number, Status status = Status::ok) { return {number, status}; }
  static constexpr Value unknown(Status why) { return {0, why}; }

  // This is always inlined because GCC returns an optional through the stack, and the resulting stall costs more than
  // the function itself.
  [[gnu::always_inline]] constexpr std::optional<double> number() const {
    return has_number(status_) ? std::optional(number_) : std::nullopt;
  }
  constexpr Status status() const { return status_; }

  // Returns when the engine read the value. A field that is read less often than every frame can be older than its
  // frame.
  constexpr WallTime time() const { return time_; }
  constexpr Value at(WallTime time) const {
    Value stamped = *this;
    stamped.time_ = time;
    return stamped;
  }

  friend constexpr bool operator==(const Value&, const Value&) = default;

 private:
  constexpr Value(double number, Status status) : number_(number), status_(status) {}

  double number_ = 0;
  WallTime time_;
  Status status_ = Status::no_data;
};

}  // namespace gpuvane
