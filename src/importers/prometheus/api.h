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
#include "base/time.h"

namespace gpuvane::prometheus {

struct Reply {
  int status = 0;  // HTTP's
  std::string body;
};

using Parameters = std::vector<std::pair<std::string_view, std::string>>;

struct Server {
  std::string name;  // for messages
  // Fails only if no reply came.
  std::function<Result<Reply>(std::string_view path, const Parameters& parameters)> get;
  std::function<void(const std::string& warning)> warn;
};

struct Point {
  WallTime time;
  double value;
};

struct Series {
  std::map<std::string, std::string, std::less<>> labels;  // as the server has them: not yet printable
  std::vector<Point> points;                               // in order, and finite

  // Empty if there is none.
  std::string_view label(std::string_view name) const {
    const auto found = labels.find(name);
    return found == labels.end() ? std::string_view() : found->second;
  }
};

// Without a time, the server takes its own.
Result<std::vector<Series>> query(const Server& server, const std::string& expression, std::optional<WallTime> time);

// Both ends are included. The server refuses more than kMostSteps.
inline constexpr long kMostSteps = 11'000;
Result<std::vector<Series>> query_range(const Server& server, const std::string& expression, WallTime start,
                                        WallTime end, Duration step);

// PromQL's spellings.
std::string duration_literal(Duration duration);
std::string selector_of(const Series& series);

}  // namespace gpuvane::prometheus
