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

std::string comparison_json(const Comparison& comparison) {
  std::string out;
  JsonWriter json(out, JsonWriter::Layout::indented);
  json.object("", [&] {
    json.integer("schema", kJsonSchema);
    json.objects("runs", comparison.runs, [&](const NamedRun& run) {
      const auto position = static_cast<std::size_t>(&run - comparison.runs.data());
      json.text("name", run.name);
      write_measures(json, comparison.measures, position);
      json.objects("phases", comparison.phases, [&](const ComparedPhase& phase) {
        json.text("name", phase.name);
        write_measures(json, phase.measures, position);
      });
      json.objects("findings", run.summary.findings, [&](const Finding& finding) { write_finding(json, finding); });
    });
    json.array("notes", comparison_caveats(comparison), [&](const std::string& note) { json.text("", note); });
  });
  return out;
}

}  // namespace gpuvane
