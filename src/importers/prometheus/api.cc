#include "importers/prometheus/api.h"

#include <fmt/ranges.h>

#include "base/units.h"
#include "importers/json/json.h"

namespace gpuvane::prometheus {
namespace {

using importers::Json;
using importers::member;
using importers::raw_text;
using importers::text_at;

constexpr std::size_t kLongestQuote = 200;

std::string time_literal(WallTime time) { return fmt::format("{:.3f}", to_seconds(time.time_since_epoch())); }

// Since Prometheus 3, a label's name can be any text, as in "host.name". Such a name must be quoted, but Prometheus 2
// refuses quoted names, so plain ones are left bare.
bool is_plain_name(std::string_view name) {
  constexpr std::string_view kLetters = "0123456789_abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";
  return name.find_first_not_of(kLetters) == std::string_view::npos && name.find_first_of(kLetters.substr(10)) == 0;
}

// Reads a pair such as [1772359200.123, "87"]. The server keeps times to the millisecond.
void add_point(LabelledSeries& series, const Json& pair) {
  if (!pair.is_array() || pair.size() != 2 || !pair[0].is_number()) return;
  constexpr double kLatestSeconds = 1e11;  // the year 5138; far later times would overflow a WallTime
  const double seconds = pair[0].get<double>();
  const auto value = parse_quantity(raw_text(pair[1]));
  if (!value || seconds < 0 || seconds >= kLatestSeconds) return;
  series.points.push_back(
      {WallTime(std::chrono::round<std::chrono::milliseconds>(from_seconds(seconds))), value->number});
}

LabelledSeries read_series(const Json& item) {
  LabelledSeries series;
  if (const Json& labels = member(item, "metric"); labels.is_object()) {
    for (const auto& [name, value] : labels.get_ref<const Json::object_t&>()) series.labels[name] = raw_text(value);
  }
  add_point(series, member(item, "value"));
  for (const Json& pair : member(item, "values")) add_point(series, pair);
  return series;
}

tl::unexpected<Error> explain_foreign_reply(const ApiServer& server, const HttpReply& reply) {
  if (reply.status == 401 || reply.status == 403) {
    return failure("{} refused us (HTTP {}); give a token in GPUVANE_PROMETHEUS_TOKEN, or use --curl-config",
                   server.name, reply.status);
  }
  return failure("{} did not answer as Prometheus does (HTTP {}): '{}'. Is that the server's base URL?", server.name,
                 reply.status, ellipsize(printable(trim(reply.body).substr(0, kLongestQuote)), 60));
}

Result<std::vector<LabelledSeries>> ask(const ApiServer& server, std::string_view path,
                                        const QueryParameters& parameters) {
  const auto reply = server.get(path, parameters);
  if (!reply) return propagate(reply);
  const Json json = Json::parse(reply->body, nullptr, /*allow_exceptions=*/false);
  if (raw_text(member(json, "status")) == "error") {
    const std::string kind = text_at(json, "errorType");
    return tl::unexpected(Error{kind == "bad_data" ? Error::Kind::bad_input : Error::Kind::failure,
                                fmt::format("{} replied with an error ({}): {}", server.name, kind,
                                            ellipsize(text_at(json, "error"), kLongestQuote))});
  }
  const Json& items = member(member(json, "data"), "result");
  if (!items.is_array()) return explain_foreign_reply(server, *reply);
  // The server warns when its result is partial, as when a store behind it is down.
  for (const Json& warning : member(json, "warnings")) {
    if (server.warn)
      server.warn(fmt::format("{}: {}", server.name, ellipsize(printable(raw_text(warning)), kLongestQuote)));
  }
  std::vector<LabelledSeries> all;
  for (const Json& item : items) {
    if (LabelledSeries series = read_series(item); !series.points.empty()) all.push_back(std::move(series));
  }
  return all;
}

}  // namespace

Result<std::vector<LabelledSeries>> query(const ApiServer& server, const std::string& expression,
                                          std::optional<WallTime> time) {
  QueryParameters parameters{{"query", expression}};
  if (time) parameters.emplace_back("time", time_literal(*time));
  return ask(server, "/api/v1/query", parameters);
}

Result<std::vector<LabelledSeries>> query_range(const ApiServer& server, const std::string& expression, WallTime start,
                                                WallTime end, Duration step) {
  return ask(server, "/api/v1/query_range",
             {{"query", expression},
              {"start", time_literal(start)},
              {"end", time_literal(end)},
              {"step", duration_literal(step)}});
}

std::string duration_literal(Duration duration) { return fmt::format("{}ms", duration / 1ms); }

std::string selector_of(const LabelledSeries& series) {
  std::vector<std::string> matchers;
  matchers.reserve(series.labels.size());
  // The strings are quoted as JSON, since PromQL reads every escape that JSON writes.
  for (const auto& [name, value] : series.labels) {
    matchers.push_back(fmt::format("{}={}", is_plain_name(name) ? name : Json(name).dump(), Json(value).dump()));
  }
  return fmt::format("{{{}}}", fmt::join(matchers, ","));
}

}  // namespace gpuvane::prometheus
