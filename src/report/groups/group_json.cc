#include "report/groups/group_tables.h"

namespace gpuvane {
namespace {

// Calls `write` with the key and the position of each measure. Metrics go into an object of their own.
template <typename Write>
void write_by_measure(JsonWriter& json, const GroupComparison& all, Write write) {
  const auto write_all = [&](bool metrics) {
    for (std::size_t position = 0; position < all.measures.size(); ++position) {
      const GroupMeasure& measure = all.measures[position];
      if (measure.is_metric() == metrics) write(metrics ? measure.title : measure.key, position);
    }
  };
  write_all(false);
  json.object("metrics", [&] { write_all(true); });
}

void write_interval(JsonWriter& json, const std::optional<ConfidenceInterval>& interval, std::string_view estimate,
                    std::string_view low, std::string_view high) {
  json.exact(estimate, interval ? std::optional(interval->estimate) : std::nullopt);
  json.exact(low, interval ? std::optional(interval->low) : std::nullopt);
  json.exact(high, interval ? std::optional(interval->high) : std::nullopt);
}

void write_spread(JsonWriter& json, std::string_view key, const std::optional<Spread>& spread) {
  if (!spread) return json.null(key);
  json.object(key, [&] {
    json.integer("count", spread->count);
    json.exact("median", spread->median);
    json.exact("mean", spread->mean);
    json.exact("stddev", spread->deviation);
    json.exact("min", spread->min);
    json.exact("max", spread->max);
    write_interval(json, spread->level, "trimmed_mean", "low", "high");
  });
}

void write_run_group(JsonWriter& json, const GroupComparison& all, const RunGroup& group) {
  const auto position = static_cast<std::size_t>(&group - all.groups.data());
  json.string("command", group.command);
  json.string("name", all.label(position));
  json.object("parameters", [&] {
    for (const auto& [name, value] : group.parameters) json.string(name, value);
  });
  json.objects("runs", group.runs, [&](const GroupRun& run) {
    if (!run.name.empty()) json.string("name", run.name);
    if (run.start_s) json.number("start_s", run.start_s);
    write_by_measure(json, all,
                     [&](const std::string& key, std::size_t measure) { json.exact(key, run.values[measure]); });
  });
  json.object("spread", [&] {
    write_by_measure(json, all, [&](const std::string& key, std::size_t measure) {
      write_spread(json, key, all.spreads[position][measure]);
    });
  });
}

}  // namespace

std::string group_json(const GroupReport& report) {
  const GroupComparison& all = report.comparison;
  return format_json_document([&](JsonWriter& json) {
    json.string("answer", group_answer(all));
    json.objects("comparisons", all.changes, [&](const GroupChange& change) {
      json.integer("command", change.group);
      json.string("measure", all.measures[change.measure].key);
      json.string("verdict", verdict_name(change.verdict));
      write_interval(json, change.percent, "change_percent", "low_percent", "high_percent");
      write_interval(json, change.difference, "change", "low", "high");
      json.exact("confidence", 1 - change.error_rate);
      json.string_or_null("why_no_verdict", change.why_no_verdict);
    });
    json.boolean("paired", all.is_paired);
    json.number("margin_percent", all.margin_percent);
    if (report.write_json) report.write_json(json);
    json.array("notes", group_notes(report), [&](const std::string& note) { json.string("", note); });
    json.objects("commands", all.groups, [&](const RunGroup& group) { write_run_group(json, all, group); });
  });
}

}  // namespace gpuvane
