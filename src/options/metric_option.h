#pragma once

// --metric NAME=REGEX takes a number from a job's output: the first group of the last match.

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/pattern.h"
#include "options/options.h"

namespace gpuvane {

inline constexpr Option kMetricOption{
    .name = "metric",
    .value = "NAME=REGEX",
    .help = "Take a number from the output's last match, as in 'loss=loss: (\\S+)'; can be repeated",
    .repeats = true};

struct OutputMetric {
  std::string name;  // ASCII letters, digits and _ . - / @
  std::string text;  // NAME=REGEX as it was given, which is the form to store
  Pattern pattern;
};

Result<OutputMetric> parse_metric(std::string_view text);

// Also refuses a name that comes twice, and more than 32 metrics.
Result<std::vector<OutputMetric>> parse_metrics(std::span<const std::string> texts);

Result<std::vector<OutputMetric>> read_metric_options(const Arguments& arguments);

// Finds the metrics in one stream of output, which may be cut into pieces anywhere. A match lies within a line. Lines
// end at \n or \r, and have their colour codes removed. Memory is bounded, and time is linear in the output.
class MetricReader {
 public:
  explicit MetricReader(std::vector<OutputMetric> metrics);

  void feed(std::string_view piece);

  // A value for each metric, in their order, as if the output ended here. It is unknown if nothing matched, or if the
  // last match holds no finite number, as in "loss: nan".
  std::vector<std::optional<double>> values() const;

 private:
  enum class Escape { none, started, control, title };

  struct Tracked {
    OutputMetric metric;
    std::optional<double> value;
    std::size_t searched = 0;  // the part of `text_` in which no further match can start
  };

  void append_without_escapes(std::string_view piece);
  void search_whole_lines();
  void search_long_line();

  std::vector<Tracked> tracked_;
  std::string text_;  // between calls, the line that has not ended yet
  Escape escape_ = Escape::none;
};

}  // namespace gpuvane
