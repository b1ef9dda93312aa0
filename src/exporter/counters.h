#pragma once

// dcgm-exporter's choice of metrics: a CSV file of DCGM's field names, Prometheus types and help texts.

#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"
#include "dcgm/fields.h"

namespace gpuvane::exporter {

struct Counter {
  std::string name;  // as the file spells it
  std::string type;  // "gauge", "counter", "untyped", or "label" if its value is a label of all the others
  std::string help;
  const dcgm::FieldMeta* field = nullptr;
  double factor = 1;  // multiplies the field's value to give the metric's

  bool is_label() const { return type == "label"; }
};

struct Counters {
  std::vector<Counter> list;
  std::vector<std::string> warnings;
};

// Takes decoded text (base/text_decoder.h). Errors and warnings name the line, but not the file.
Result<Counters> parse_counters(std::string_view csv);

enum class MetricNames { until_4_8, since_4_9, both };

// The names and types that those releases of dcgm-exporter have by default.
std::vector<Counter> default_counters(MetricNames names);

}  // namespace gpuvane::exporter
