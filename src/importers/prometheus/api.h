#pragma once

// Prometheus's HTTP API for queries.

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/error.h"
#include "base/text.h"
#include "base/time.h"

namespace gpuvane::prometheus {

struct HttpReply {
  int status = 0;  // HTTP's
  std::string body;
};

using QueryParameters = std::vector<std::pair<std::string_view, std::string>>;

struct ApiServer {
  std::string name;  // for messages
  // Sends a GET request. It fails only if no reply came at all.
  std::function<Result<HttpReply>(std::string_view path, const QueryParameters& parameters)> get;
  std::function<void(const std::string& warning)> warn;
};

struct SeriesPoint {
  WallTime time;
  double value;
};

struct LabelledSeries {
  std::map<std::string, std::string, std::less<>> labels;  // as the server has them: not yet printable
  std::vector<SeriesPoint> points;                         // in order, and finite

  // Returns empty text if the series has no such label.
  std::string_view label(std::string_view name) const {
    const auto found = labels.find(name);
    return found == labels.end() ? std::string_view() : found->second;
  }

  // The value of the first of these labels that the series has, made printable.
  std::string first_label(std::initializer_list<std::string_view> names) const {
    for (const std::string_view name : names) {
      if (!label(name).empty()) return printable(label(name));
    }
    return "";
  }
};

// Evaluates the expression at one time, which by default is the server's present.
Result<std::vector<LabelledSeries>> query(const ApiServer& server, const std::string& expression,
                                          std::optional<WallTime> time);

// A range includes both of its ends. The server refuses one with more steps than this.
inline constexpr long kMostSteps = 11'000;
Result<std::vector<LabelledSeries>> query_range(const ApiServer& server, const std::string& expression, WallTime start,
                                                WallTime end, Duration step);

// These write a duration, and a selector for exactly one series, in PromQL.
std::string duration_literal(Duration duration);
std::string selector_of(const LabelledSeries& series);

}  // namespace gpuvane::prometheus
