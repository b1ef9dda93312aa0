#include "base/units.h"
#include "cli/console.h"
#include "cli/follow.h"
#include "cli/gpu_access.h"
#include "cli/output.h"
#include "dropin/smi_arguments.h"
#include "dropin/smi_csv.h"
#include "dropin/smi_screen.h"

namespace gpuvane {
namespace {

struct SmiRequest {
  enum class Kind { screen, query, list, versions, help };

  Kind kind = Kind::screen;
  std::optional<SmiQuery> columns;
  bool lists_processes = false;
  SmiFormat format;
  std::optional<Duration> period;
};

Result<SmiRequest> read_smi_request(const Arguments& arguments) {
  SmiRequest request{.lists_processes = arguments.text("query-compute-apps").has_value()};
  OptionReader options(arguments);
  options.read("query-gpu", request.columns, std::bind_front(SmiQuery::parse, SmiQuery::Subject::gpus));
  options.read("query-compute-apps", request.columns, std::bind_front(SmiQuery::parse, SmiQuery::Subject::processes));
  options.read("format", request.format, parse_smi_format);
  options.read("loop", request.period, parse_interval);
  options.read("loop-ms", request.period, parse_interval_ms);
  if (!options.result()) return propagate(options.result());
  const bool lists = arguments.flag("list-gpus");
  if ((lists && request.columns) || (request.lists_processes && arguments.text("query-gpu"))) {
    return bad_input("give only one of --query-gpu, --query-compute-apps and -L");
  }
  if (request.columns) request.kind = SmiRequest::Kind::query;
  if (lists) request.kind = SmiRequest::Kind::list;
  if (arguments.flag("version")) request.kind = SmiRequest::Kind::versions;
  if (arguments.flag("help-query-gpu")) request.kind = SmiRequest::Kind::help;
  return request;
}

bool smi_answers_in_full(const Arguments& arguments) {
  const auto request = read_smi_request(arguments);
  if (!request) return false;
  return request->kind == SmiRequest::Kind::list ||
         (request->kind == SmiRequest::Kind::query && request->columns->reads_every_column());
}

Query query_for(const SmiRequest& request) {
  if (request.kind == SmiRequest::Kind::query) {
    return {.fields = request.columns->fields(),
            .processes = request.lists_processes,
            .details = request.columns->needs_details()};
  }
  if (request.kind == SmiRequest::Kind::list) return {.processes = true};  // for the MIG devices
  if (request.kind == SmiRequest::Kind::versions) return {.details = true};
  return {.fields = kSmiScreenFields, .processes = true, .details = true};
}

Result<int> write_smi_answer(const SmiRequest& request, Engine& engine, const std::vector<int>& gpus, Output& output) {
  std::string header = request.columns && request.format.has_header ? request.columns->header() : "";
  const auto write = [&, count = engine.devices().size()](const Frame& frame) {
    if (request.kind == SmiRequest::Kind::query)
      return output.write(std::exchange(header, {}) + request.columns->rows(frame, count, request.format.has_units));
    if (request.kind == SmiRequest::Kind::list) return output.write(format_smi_list(frame));
    return output.write(request.kind == SmiRequest::Kind::versions ? format_smi_versions(frame)
                                                                   : format_smi_screen(frame));
  };
  const Query query = query_for(request);
  if (request.period)
    return follow(engine, {.gpus = gpus, .query = query, .period = *request.period}, write).map([] {
      return kSuccess;
    });
  const Frame frame = Sampler(engine, gpus, query).sample_patiently();
  if (const auto written = write(frame); !written) return propagate(written);
  return check_some_gpu_is_left(frame).map([] { return kSuccess; });
}

Result<int> smi_main(const Arguments& arguments) {
  const auto request = read_smi_request(arguments);
  if (!request) return propagate(request);
  if (request->kind == SmiRequest::Kind::help) return print(format_smi_columns());

  // All cards are opened, because --id takes PCI addresses and `count` is a column.
  const auto engine = start_engine();
  if (!engine) return propagate(engine);
  const auto selection = parse_smi_ids(arguments.text("id").value_or("all"), (*engine)->devices());
  if (!selection) return propagate(selection);
  const auto gpus = select_gpus(**engine, *selection);
  if (!gpus) return propagate(gpus);
  auto output = Output::open(arguments.text("filename"), Privacy::open);
  if (!output) return propagate(output);
  // Once the answer has begun, an error must not be returned, or the real nvidia-smi would answer a second time.
  return conclude([&] { return write_smi_answer(*request, **engine, *gpus, *output); });
}

}  // namespace

Command smi_command() {
  return {
      .name = "smi",
      .summary = "Answer nvidia-smi's queries, for any vendor's GPUs",
      .examples =
          "  gpuvane smi --query-gpu=index,name,utilization.gpu,memory.used --format=csv -l 1\n"
          "  gpuvane smi --query-compute-apps=pid,used_memory --format=csv,noheader,nounits\n"
          "  mkdir -p links && ln -s \"$(command -v gpuvane)\" links/nvidia-smi && PATH=$PWD/links:$PATH ./script.sh\n",
      .options = {{"query-gpu", "LIST", "Print a row for each GPU, with these of nvidia-smi's columns"},
                  {"query-compute-apps", "LIST", "Print a row for each process, with these columns"},
                  {"format", "LIST", "The format: csv, optionally with noheader and nounits"},
                  {"list-gpus", "", "List the GPUs with their UUIDs", 'L'},
                  {"id", "LIST", "The GPUs to show, by index, UUID or PCI address (default: all)", 'i'},
                  {"loop", "SECONDS", "Repeat at this interval until interrupted (5 s if no number follows)", 'l'},
                  {"loop-ms", "MS", "Like --loop, in milliseconds; also spelled -lms"},
                  {"filename", "FILE", "Write to FILE instead of stdout", 'f'},
                  {"version", "", "Print the versions of NVIDIA's driver, NVML and CUDA"},
                  {"help-query-gpu", "", "List the columns of --query-gpu that gpuvane reads"}},
      .run = smi_main,
      .link_name = "nvidia-smi",
      .respell = respell_smi,
      .answers_in_full = smi_answers_in_full};
}

}  // namespace gpuvane
