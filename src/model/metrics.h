#pragma once

#include <array>
#include <optional>

#include "model/field.h"
#include "model/value.h"

namespace gpuvane {

// The values of some fields of one device. A field that nobody asked for is absent, which differs from unknown.
class Metrics {
 public:
  // There is room for every field, but few are present. So only those are ever written or copied.
  Metrics() {}
  Metrics(const Metrics& other) noexcept { *this = other; }
  Metrics& operator=(const Metrics& other) noexcept {
    if (this == &other) return *this;
    fields_ = other.fields_;
    for (const Field field : fields_) values_[position(field)] = other.values_[position(field)];
    return *this;
  }

  const FieldSet& fields() const { return fields_; }

  // An absent field reads as `no_data`.
  Value operator[](Field field) const { return fields_.contains(field) ? values_[position(field)] : Value(); }
  [[gnu::always_inline]] std::optional<double> number(Field field) const {
    return fields_.contains(field) ? values_[position(field)].number() : std::nullopt;
  }

  void set(Field field, Value value) {
    fields_.insert(field);
    values_[position(field)] = value;
  }
  void set_unknown(const FieldSet& fields, Status why) {
    for (const Field field : fields) set(field, Value::unknown(why));
  }
  void clear() { fields_ = {}; }

 private:
  FieldSet fields_;
  union {
    std::array<Value, kFieldCount> values_;
  };
};

}  // namespace gpuvane
