#pragma once

#include <array>
#include <cstdint>
#include <initializer_list>
#include <optional>
#include <utility>
#include <vector>

#include "model/field.h"
#include "model/value.h"

namespace gpuvane {

// The values of some fields of one host, GPU, MIG instance or process. A field that nobody asked for is absent, which
// differs from a field whose value is unknown. Only the fields that are present take memory for a value.
class Metrics {
 public:
  Metrics() = default;
  Metrics(std::initializer_list<std::pair<Field, Value>> values) {
    values_.reserve(values.size());
    for (const auto& [field, value] : values) set(field, value);
  }
  Metrics(const Metrics&) = default;
  Metrics& operator=(const Metrics&) = default;
  Metrics(Metrics&& other) noexcept { *this = std::move(other); }
  // Leaves `other` with no fields, as it no longer has their values.
  Metrics& operator=(Metrics&& other) noexcept {
    fields_ = std::exchange(other.fields_, {});
    value_index_ = other.value_index_;
    values_ = std::exchange(other.values_, {});
    return *this;
  }

  const FieldSet& fields() const { return fields_; }

  // An absent field reads as `no_data`.
  Value operator[](Field field) const { return fields_.contains(field) ? present_value(field) : Value(); }
  [[gnu::always_inline]] std::optional<double> number(Field field) const {
    return fields_.contains(field) ? present_value(field).number() : std::nullopt;
  }

  // This is always inlined so that the value is written in its place, and not copied through the stack.
  [[gnu::always_inline]] void set(Field field, Value value) {
    (fields_.contains(field) ? values_[value_index_[position(field)]] : add_field(field)) = value;
  }
  void set_unknown(const FieldSet& fields, Status why) {
    for (const Field field : fields) set(field, Value::unknown(why));
  }
  void clear() {
    fields_ = {};
    values_.clear();
  }

  // Starts to bring the values into the processor's cache.
  void prefetch() const {
    for (std::size_t i = 0; i < values_.size(); i += 2) __builtin_prefetch(&values_[i]);
  }

 private:
  const Value& present_value(Field field) const { return values_[value_index_[position(field)]]; }
  Value& add_field(Field field) {
    value_index_[position(field)] = static_cast<std::uint8_t>(values_.size());
    Value& value = values_.emplace_back();
    fields_.insert(field);
    return value;
  }

  FieldSet fields_;
  static_assert(kFieldCount <= 256, "an index is one byte");
  std::array<std::uint8_t, kFieldCount> value_index_{};  // where in `values_` each present field is
  std::vector<Value> values_;                            // in the order in which they were first set
};

}  // namespace gpuvane
