#include "base/units.h"
#include "cli/console.h"
#include "cli/follow.h"
#include "cli/gpu_access.h"
#include "cli/output.h"
#include "dropin/smi_csv.h"
#include "report/status/status_text.h"

namespace gpuvane {
namespace {

struct SmiFormat {
  bool has_header = true;
  bool has_units = true;
};

// nvidia-smi takes -lms, -i=0, and -l without a number.
void respell_smi(std::vector<std::string>& words) {
  for (std::size_t i = 0; i < words.size(); ++i) {
    std::string& word = words[i];
    if (word.starts_with("-lms"))
      word.replace(0, word.size() > 4 && word[4] != '=' ? 4 : 5, word.size() > 4 ? "--loop-ms=" : "--loop-ms");
    if (word.size() > 2 && word[0] == '-' && word[1] != '-' && word[2] == '=') word.erase(2, 1);
    const bool has_no_value = i + 1 == words.size() || words[i + 1].starts_with('-');
    if ((word == "-l" || word == "--loop") && has_no_value) word = "--loop=5";
  }
}

Result<SmiFormat> parse_smi_format(std::string_view list) {
  SmiFormat format;
  for (const std::string_view item : split(list, ',')) {
    const std::string_view word = trim(item);
    if (word != "csv" && word != "noheader" && word != "nounits") {
      return bad_input("'{}' is not one of csv, noheader, nounits", printable(word));
    }
    format.has_header &= word != "noheader";
    format.has_units &= word != "nounits";
  }
  return format;
}

// Indices, UUIDs and PCI addresses. The last may leave out the domain or its leading zeros.
Result<std::vector<int>> select_smi_ids(const Engine& engine, std::string_view list) {
  std::vector<std::string> terms;
  const std::vector<Device> devices = engine.devices();
  for (const std::string_view item : split(list, ',')) {
    if (item.find(':') == std::string_view::npos) {
      terms.emplace_back(item);
      continue;
    }
    const std::size_t before = terms.size();
    for (const Device& device : devices) {
      if (lower_case(smi_bus_id(device)).ends_with(lower_case(trim(item))))
        terms.push_back(std::to_string(device.index));
    }
    if (terms.size() == before) return bad_input("no GPU has the PCI address '{}'", printable(item));
  }
  return GpuSelection::parse(fmt::to_string(fmt::join(terms, ","))).and_then([&](const GpuSelection& selection) {
    return select_gpus(engine, selection);
  });
}

Result<int> smi_main(const Arguments& arguments) {
  std::optional<SmiQuery> columns;
  SmiFormat format;
  std::optional<Duration> period;
  OptionReader options(arguments);
  options.read("query-gpu", columns, std::bind_front(SmiQuery::parse, SmiQuery::Subject::gpus));
  options.read("query-compute-apps", columns, std::bind_front(SmiQuery::parse, SmiQuery::Subject::processes));
  options.read("format", format, parse_smi_format);
  options.read("loop", period, parse_interval);
  options.read("loop-ms", period, [](const std::string& text) { return parse_interval(text + "ms"); });
  if (!options.result()) return propagate(options.result());
  const bool lists = arguments.flag("list-gpus");
  const bool of_gpus = arguments.text("query-gpu").has_value();
  if ((lists && columns) || (of_gpus && arguments.text("query-compute-apps"))) {
    return bad_input("give only one of --query-gpu, --query-compute-apps and -L");
  }
  auto output = Output::open(arguments.text("filename"), Privacy::open);
  if (!output) return propagate(output);

  const auto engine = start_engine();
  if (!engine) return propagate(engine);
  const auto gpus = select_smi_ids(**engine, arguments.text("id").value_or("all"));
  if (!gpus) return propagate(gpus);

  Query query{.fields = columns ? columns->fields() : lists ? FieldSet() : kStatusLineFields, .processes = !of_gpus};
  query.details = columns && columns->needs_details();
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
          .options = {{"query-gpu", "LIST", "A row for each GPU, with these of nvidia-smi's columns"},
                      {"query-compute-apps", "LIST", "A row for each process"},
                      {"format", "LIST", "csv, and any of noheader and nounits"},
                      {"list-gpus", "", "List the GPUs with their UUIDs", 'L'},
                      {"id", "LIST", "Indices, UUIDs or PCI addresses (default: all)", 'i'},
                      {"loop", "SECONDS", "Repeat until interrupted; every 5 s if no number follows", 'l'},
                      {"loop-ms", "MS", "The same in milliseconds; also spelled -lms"},
                      {"filename", "FILE", "Write there instead of stdout", 'f'}},
          .run = smi_main,
          .link_name = "nvidia-smi",
          .respell = respell_smi};
}

}  // namespace gpuvane
