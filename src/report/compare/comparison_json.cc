#include "report/compare/comparison_report.h"
#include "report/summary/summary_report.h"
#include "text/json_writer.h"

namespace gpuvane {
namespace {

void write_measures(JsonWriter& json, const std::vector<ComparedMeasure>& rows, std::size_t run) {
  for (const ComparedMeasure& row : rows) json.number(row.measure->key, row.values[run]);
  if (run == 0) return;
  json.object("change", [&] {
    for (const ComparedMeasure& row : rows) json.number(row.measure->key, row.change(run));
  });
  json.object("change_percent", [&] {
    for (const ComparedMeasure& row : rows) json.number(row.measure->key, row.change_percent(run));
  });
}

}  // namespace

void write_whose_figures(JsonWriter& json, const Comparison& comparison) {
  json.object("figures_of", [&] {
    for (const ComparedMeasure& row : comparison.measures) {
      if (row.measure->source != Measure::Source::duration) json.string(row.measure->key, whose_name(row.whose));
    }
  });
}

std::string comparison_json(const Comparison& comparison) {
  return format_json_document([&](JsonWriter& json) {
    json.string("answer", comparison_answer(comparison));
    write_whose_figures(json, comparison);
    json.objects("runs", comparison.runs, [&](const ComparedRun& run) {
      const auto position = static_cast<std::size_t>(&run - comparison.runs.data());
      json.string("name", run.name);
      json.string_or_null("flaw", run.flaw);
      write_measures(json, comparison.measures, position);
      json.objects("phases", comparison.phases, [&](const ComparedPhase& phase) {
        json.string("name", phase.name);
        write_measures(json, phase.measures, position);
      });
      json.objects("findings", run.summary.findings, [&](const Finding& finding) { write_finding(json, finding); });
    });
    json.array("notes", comparison_caveats(comparison), [&](const std::string& note) { json.string("", note); });
  });
}

}  // namespace gpuvane
