#pragma once

#include <cstddef>
#include <optional>

#include "model/value.h"

namespace gpuvane::tui {

// Adds up the readings of several processes. The sum is `partial` if any of them is unknown, and otherwise as doubtful
// as they are.
class ValueSum {
 public:
  void add(Value part) {
    if (const auto number = part.number()) total_ = total_.value_or(0) + *number;
    const Status status = part.number() ? part.status() : Status::partial;
    if (status != Status::ok && status_ != Status::partial) status_ = status;
  }
  void add(std::optional<double> part) { add(part ? Value::known(*part) : Value()); }

  Value over(std::size_t count) const {
    return total_ ? Value::known(*total_ / static_cast<double>(count), status_) : Value();
  }
  Value total() const { return over(1); }

 private:
  std::optional<double> total_;
  Status status_ = Status::ok;
};

}  // namespace gpuvane::tui
