#include "importers/import.h"

#include "importers/columns/headings.h"
#include "importers/frame_builder.h"
#include "importers/intel/intel_gpu_top_reader.h"
#include "importers/json/json_reader.h"
#include "importers/table/table_reader.h"
#include "importers/text/line_reader.h"
#include "importers/warnings.h"

namespace gpuvane {

Result<ImportResult> import_log(const ByteSource& source, const ImportOptions& options, FrameSink& sink) {
  using namespace importers;

  Warnings warnings;
  const auto given_columns = parse_columns(options.columns, warnings);
  if (!given_columns) return propagate(given_columns);

  FrameBuilder frames(sink, options.interval, warnings);
  JsonReader json(frames, warnings);
  TableReader table(*given_columns, frames, warnings);
  std::optional<IntelGpuTopReader> intel;
  LineReader lines(source);
  while (!table.is_hopeless()) {
    const auto line = lines.next();
    if (!line) return propagate(line);
    if (*line == nullptr) break;
    if ((*line)->number == 1 && IntelGpuTopReader::recognises(**line)) intel.emplace(frames, warnings);
    const auto read = intel ? intel->read(**line) : json.wants(**line) ? json.read(**line) : table.read(**line);
    if (!read) return bad_input("line {}: {}", (*line)->number, read.error().message);
  }
  if (const auto finished = intel ? intel->finish() : Result<>(); !finished) return propagate(finished);
  frames.end_round();
  if (frames.count() == 0 && json.is_within_object()) return cut_off_log();
  json.finish();

  if (frames.count() == 0) return tl::unexpected(table.explain_no_samples());
  return ImportResult{frames.first_host(), warnings.all()};
}

}  // namespace gpuvane
