#pragma once

// intel_gpu_top has the same groups of numbers in each of its formats. This makes them from one of gpuvane's samples.

#include <algorithm>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "model/frame.h"

namespace gpuvane {

struct IntelItem {
  std::string_view key;      // in JSON: "actual"
  std::string_view heading;  // in text and CSV: "act"
  int width = 0;             // in text
  int decimals = 0;
  Value value;
};

struct IntelGroup {
  enum class Kind { basic, memory_traffic, engines };

  Kind kind = Kind::basic;
  std::string key;      // in JSON: "Render/3D"
  std::string heading;  // in text and CSV: "RCS"
  std::string_view unit;
  std::vector<IntelItem> items;

  bool has_a_number() const {
    return std::ranges::any_of(items, [](const IntelItem& item) { return item.value.number().has_value(); });
  }
};

// The fields that the samples given to the functions below must have.
FieldSet intel_gpu_top_fields();

// Every sample gives the same groups in the same order. With `numbers_engines`, each class of engines is named as its
// first engine would be, as in "Video/0".
std::vector<IntelGroup> intel_groups(const DeviceSample& gpu, bool numbers_engines);

// A warning if the engines' load is partial or unknown. The output itself has no place in which to say so.
std::optional<std::string> explain_hidden_load(const DeviceSample& gpu);

}  // namespace gpuvane
