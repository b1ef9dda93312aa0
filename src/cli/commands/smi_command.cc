#include "base/units.h"
#include "cli/console.h"
#include "cli/follow.h"
#include "cli/gpu_access.h"
#include "cli/output.h"
#include "dropin/smi_arguments.h"
#include "dropin/smi_csv.h"
#include "report/status/status_text.h"

namespace gpuvane {
namespace {

Result<int> smi_main(const Arguments& arguments) {
  std::optional<SmiQuery> columns;
  SmiFormat format;
  std::optional<Duration> period;
  OptionReader options(arguments);
  options.read("query-gpu", columns, std::bind_front(SmiQuery::parse, SmiQuery::Subject::gpus));
  options.read("query-compute-apps", columns, std::bind_front(SmiQuery::parse, SmiQuery::Subject::processes));
  options.read("format", format, parse_smi_format);
  options.read("loop", period, parse_interval);
  options.read("loop-ms", period, parse_interval_ms);
  if (!options.result()) return propagate(options.result());
  const bool lists = arguments.flag("list-gpus");
  const bool queries_gpus = arguments.text("query-gpu").has_value();
  if ((lists && columns) || (queries_gpus && arguments.text("query-compute-apps"))) {
    return bad_input("give only one of --query-gpu, --query-compute-apps and -L");
  }
  auto output = Output::open(arguments.text("filename"), Privacy::open);
  if (!output) return propagate(output);

  // All cards are opened, because --id takes PCI addresses and `count` is a column.
  const auto engine = start_engine();
  if (!engine) return propagate(engine);
  const auto selection = parse_smi_ids(arguments.text("id").value_or("all"), (*engine)->devices());
  if (!selection) return propagate(selection);
  const auto gpus = select_gpus(**engine, *selection);
  if (!gpus) return propagate(gpus);

  Query query{.fields = lists ? FieldSet() : kStatusLineFields, .processes = !queries_gpus};
  if (columns) {
    query.fields = columns->fields();
    query.details = columns->needs_details();
  }
  std::string header = columns && format.has_header ? columns->header() : "";
  const auto write = [&, count = (*engine)->devices().size()](const Frame& frame) {
    if (columns) return output->write(std::exchange(header, {}) + columns->rows(frame, count, format.has_units));
    return output->write(lists ? format_smi_list(frame) : format_status(frame, {}, {}, output_width()));
  };
  if (period)
    return follow(**engine, {.gpus = *gpus, .query = query, .period = *period}, write).map([] { return kSuccess; });
  const Frame frame = Sampler(**engine, *gpus, query).sample_patiently();
  if (const auto written = write(frame); !written) return propagate(written);
  return check_some_gpu_is_left(frame).map([] { return kSuccess; });
}

}  // namespace

Command smi_command() {
  return {.name = "smi",
          .summary = "Answer nvidia-smi's queries, for any vendor's GPUs",
          .examples =
              "  gpuvane smi --query-gpu=index,name,utilization.gpu,memory.used --format=csv -l 1\n"
              "  gpuvane smi --query-compute-apps=pid,used_memory --format=csv,noheader,nounits\n"
              "  ln -s \"$(command -v gpuvane)\" ~/.local/bin/nvidia-smi\n",
          .options = {{"query-gpu", "LIST", "Print a row for each GPU, with these of nvidia-smi's columns"},
                      {"query-compute-apps", "LIST", "Print a row for each process, with these columns"},
                      {"format", "LIST", "The format: csv, optionally with noheader and nounits"},
                      {"list-gpus", "", "List the GPUs with their UUIDs", 'L'},
                      {"id", "LIST", "The GPUs to show, by index, UUID or PCI address (default: all)", 'i'},
                      {"loop", "SECONDS", "Repeat at this interval until interrupted (5 s if no number follows)", 'l'},
                      {"loop-ms", "MS", "Like --loop, in milliseconds; also spelled -lms"},
                      {"filename", "FILE", "Write to FILE instead of stdout", 'f'}},
          .run = smi_main,
          .link_name = "nvidia-smi",
          .respell = respell_smi};
}

}  // namespace gpuvane
