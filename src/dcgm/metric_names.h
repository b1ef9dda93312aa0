#pragma once

// The names under which dcgm-exporter has given DCGM's fields. There are three families:
//
//   1.x        dcgm_gpu_utilization         the field's tag, or its name in lower case
//   up to 4.8  DCGM_FI_DEV_GPU_UTIL         the field's name, in the field's unit
//   since 4.9  DCGM_FI_DEV_GPU_UTIL_RATIO   a newer name, for some fields in a base unit: a ratio, bytes, hertz, joules

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "dcgm/fields.h"

namespace gpuvane::dcgm {

struct ExportedField {
  const FieldMeta* field;
  double factor = 1;  // multiplies the field's value to give the metric's
};

std::optional<ExportedField> find_exported(std::string_view metric_name);

std::string name_since_4_9(const FieldMeta& field);

// The field's name in each of the families.
std::vector<std::string> exported_names(const FieldMeta& field);

}  // namespace gpuvane::dcgm
