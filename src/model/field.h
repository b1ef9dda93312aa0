#pragma once

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "base/error.h"
#include "model/field_table.h"

namespace gpuvane {

enum class Field : std::uint8_t {
#define GPUVANE_ENUMERATOR(name, ...) name,
  GPUVANE_GPU_FIELD_TABLE(GPUVANE_ENUMERATOR) GPUVANE_NON_GPU_FIELD_TABLE(GPUVANE_ENUMERATOR)
#undef GPUVANE_ENUMERATOR
};

enum class FieldKind {
  gauge,    // a level, which has a mean
  counter,  // a running total, of which only the growth matters
  code,     // a state or a mask, on which arithmetic means nothing
};

// Limits how often the engine reads a field. engine/read_plan.h gives the period of each cost.
enum class FieldCost { fast, slow, rare, fixed };

// The least and the greatest reading that a field can have. Drivers do report impossible ones, such as 4294967295%.
struct Bounds {
  double least;
  double most;
};

// These leave room for future hardware, but still catch two numbers that a torn write has run together in a log.
struct FieldBounds {
  // NOLINTBEGIN(readability-identifier-naming): the field table spells them like its other columns.
  static constexpr Bounds percent{0, 100};
  static constexpr Bounds fan{0, 200};
  static constexpr Bounds celsius{-60, 200};  // DCGM has the same upper limit
  static constexpr Bounds watts{0, 10'000};
  static constexpr Bounds clock{0, 50'000};
  static constexpr Bounds top_clock{1, 50'000};
  static constexpr Bounds memory{0, 16 << 20};
  static constexpr Bounds rpm{0, 60'000};  // a 16-bit register without a value reads 65535
  static constexpr Bounds pstate{0, 32};
  static constexpr Bounds any{0, 0x1p63};
  // NOLINTEND(readability-identifier-naming)
};

struct FieldInfo {
  std::string_view name;
  std::string_view unit;
  FieldKind kind;
  FieldCost cost;
  Bounds bounds;
  int dcgm_id;
  std::string_view smi_name;
  std::string_view description;
};

#define GPUVANE_ROW(name, unit, kind, cost, bounds, ...) \
  FieldInfo{#name, unit, FieldKind::kind, FieldCost::cost, FieldBounds::bounds, __VA_ARGS__},
inline constexpr std::array kFieldTable{GPUVANE_GPU_FIELD_TABLE(GPUVANE_ROW) GPUVANE_NON_GPU_FIELD_TABLE(GPUVANE_ROW)};
inline constexpr std::size_t kGpuFieldCount = std::array{GPUVANE_GPU_FIELD_TABLE(GPUVANE_ROW)}.size();
#undef GPUVANE_ROW

inline constexpr std::size_t kFieldCount = kFieldTable.size();

// The rows that `gpuvane fields` lists and `--fields` takes.
inline constexpr auto kGpuFieldTable = std::span(kFieldTable).first<kGpuFieldCount>();

constexpr std::size_t position(Field field) { return static_cast<std::size_t>(field); }
constexpr const FieldInfo& info(Field field) { return kFieldTable[position(field)]; }

constexpr bool is_possible(Field field, double number) {
  return info(field).bounds.least <= number && number <= info(field).bounds.most;
}

// The columns of nvidia-smi's classic loop, which `monitor` prints unless told otherwise.
inline constexpr std::array kClassicFields{Field::utilization_percent, Field::memory_busy_percent,
                                           Field::memory_used_mib, Field::memory_total_mib, Field::temperature_c};

// The metrics of `status --format json` and `monitor --format jsonl`, unless --fields names others.
inline constexpr std::array kStatusFields{
    Field::utilization_percent, Field::memory_busy_percent, Field::memory_used_mib,
    Field::memory_total_mib,    Field::temperature_c,       Field::power_w,
    Field::power_limit_w,       Field::clock_mhz,           Field::fan_percent};

// Returns a field's heading in `monitor`'s text output: a short title for a classic field, and the name for any other.
std::string_view column_title(Field field);

// Finds a GPU field by gpuvane's name for it or by nvidia-smi's.
std::optional<Field> find_field(std::string_view name);

// Parses a list such as "power_w,clock_mhz", or "all". The result keeps the order given and has no repeats.
Result<std::vector<Field>> parse_fields(std::string_view list);

// A set of fields, iterated in the order of the table.
class FieldSet {
  using Words = std::array<std::uint64_t, (kFieldCount + 63) / 64>;

 public:
  class Iterator {
   public:
    constexpr explicit Iterator(const Words& remaining) : remaining_(remaining) { skip_empty_words(); }
    constexpr Field operator*() const { return static_cast<Field>(word_ * 64 + std::countr_zero(remaining_[word_])); }
    constexpr Iterator& operator++() {
      remaining_[word_] &= remaining_[word_] - 1;  // clears the lowest bit that is set
      skip_empty_words();
      return *this;
    }
    constexpr bool operator==(std::default_sentinel_t /*end*/) const { return word_ == remaining_.size(); }

   private:
    constexpr void skip_empty_words() {
      while (word_ < remaining_.size() && remaining_[word_] == 0) ++word_;
    }

    Words remaining_;
    std::size_t word_ = 0;
  };

  constexpr FieldSet() = default;
  constexpr FieldSet(std::initializer_list<Field> fields) {
    for (const Field field : fields) insert(field);
  }
  explicit FieldSet(const std::vector<Field>& fields) {
    for (const Field field : fields) insert(field);
  }

  static constexpr FieldSet all_of_gpu() {
    FieldSet set;
    for (std::size_t i = 0; i < kGpuFieldCount; ++i) set.insert(static_cast<Field>(i));
    return set;
  }

  constexpr void insert(Field field) { words_[position(field) / 64] |= bit(field); }
  constexpr void erase(Field field) { words_[position(field) / 64] &= ~bit(field); }
  constexpr bool contains(Field field) const { return (words_[position(field) / 64] & bit(field)) != 0; }
  constexpr bool empty() const { return words_ == Words{}; }

  constexpr Iterator begin() const { return Iterator(words_); }
  static constexpr std::default_sentinel_t end() { return {}; }

  friend constexpr FieldSet operator|(FieldSet left, const FieldSet& right) {
    for (std::size_t i = 0; i < left.words_.size(); ++i) left.words_[i] |= right.words_[i];
    return left;
  }
  friend constexpr FieldSet operator&(FieldSet left, const FieldSet& right) {
    for (std::size_t i = 0; i < left.words_.size(); ++i) left.words_[i] &= right.words_[i];
    return left;
  }
  friend constexpr bool operator==(const FieldSet&, const FieldSet&) = default;

 private:
  static constexpr std::uint64_t bit(Field field) { return std::uint64_t{1} << position(field) % 64; }

  Words words_{};
};

}  // namespace gpuvane
