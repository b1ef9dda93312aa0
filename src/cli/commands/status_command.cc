#include "cli/console.h"
#include "cli/fleet_access.h"
#include "cli/gpu_access.h"
#include "cli/host_options.h"
#include "cli/output.h"
#include "engine/sampler.h"
#include "launch/ledger/reservations.h"
#include "model/health.h"
#include "report/status/fleet_status.h"
#include "report/status/frame_json.h"
#include "report/status/sample_printer.h"
#include "report/status/status_text.h"
#include "ssh/host_status.h"

namespace gpuvane {
namespace {

std::string render(const Frame& frame, OutputFormat format, const std::vector<Field>& fields) {
  if (format == OutputFormat::text) return format_status(frame, read_ledger_view(frame), fields, output_width());
  if (format == OutputFormat::csv) {
    const SampleLayout layout{.format = OutputFormat::csv, .columns = fields, .names_devices = true};
    return format_header(layout) + format_samples(layout, frame);
  }
  std::string out;
  JsonWriter json(out, JsonWriter::Layout::indented);
  write_frame(json, frame.host.name, frame, read_ledger_view(frame), FieldSet(fields));
  return out;
}

std::string render(const Fleet& fleet, OutputFormat format, const std::vector<Field>& fields) {
  if (format == OutputFormat::text) return format_fleet_text(fleet, fields, output_width());
  return format == OutputFormat::csv ? format_fleet_csv(fleet, fields) : format_fleet_json(fleet, fields);
}

Result<int> print_hosts(const HostOptions& lab, const GpuSelection& gpus, OutputFormat format,
                        const std::vector<Field>& fields) {
  const Fleet fleet =
      ssh::read_hosts({lab.hosts, gpus, FieldSet(fields) | kStatusLineFields | kHealthFields, lab.timeout});
  if (const auto printed = print(render(fleet, format, fields)); !printed) return propagate(printed);
  for (const FleetHost& host : fleet.hosts) {
    if (format == OutputFormat::csv && !host.error.empty()) warn(fmt::format("{}: {}", host.name(), host.error));
  }
  if (std::ranges::any_of(fleet.hosts, [](const FleetHost& host) { return host.error.empty(); })) return kSuccess;
  return failure("no host answered");
}

Result<int> print_fleet(const FleetAccess& access, const GpuSelection& gpus, OutputFormat format,
                        const std::vector<Field>& fields) {
  const auto fleet =
      prometheus::read_fleet(access.server, {access.match, gpus, FieldSet(fields) | kStatusLineFields | kHealthFields});
  if (!fleet) return propagate(fleet);
  return print(render(*fleet, format, fields));
}

Result<int> status_main(const Arguments& arguments) {
  GpuSelection selection;
  std::vector<Field> fields;
  OptionReader options(arguments);
  options.read("gpus", selection, GpuSelection::parse);
  options.read("fields", fields, parse_fields);
  if (!options.result()) return propagate(options.result());
  const auto chosen = choose_format(arguments, kStatusFormats);
  if (!chosen) return propagate(chosen);
  const OutputFormat format = *chosen;
  if (fields.empty() && format != OutputFormat::text) fields.assign(kStatusFields.begin(), kStatusFields.end());

  const auto lab = read_host_options(arguments);
  if (!lab) return propagate(lab);
  if (*lab) return print_hosts(**lab, selection, format, fields);
  const auto fleet = open_fleet(arguments);
  if (!fleet) return propagate(fleet);
  if (*fleet) return print_fleet(**fleet, selection, format, fields);

  const auto engine = start_engine({.needed = selection});
  if (!engine) return propagate(engine);
  const auto gpus = select_gpus(**engine, selection);
  if (!gpus) return propagate(gpus);

  Query query{.fields = FieldSet(fields), .processes = format != OutputFormat::csv};
  if (format != OutputFormat::csv) query.fields = query.fields | kHealthFields;
  if (format == OutputFormat::text) query.fields = query.fields | kStatusLineFields;
  const Frame frame = Sampler(**engine, *gpus, query).sample_patiently();
  if (const auto printed = print(render(frame, format, fields)); !printed) return propagate(printed);
  return check_some_gpu_is_left(frame).map([] { return kSuccess; });
}

}  // namespace

Command status_command() {
  return {
      .name = "status",
      .summary = "Show each GPU and its processes, once",
      .examples =
          "  gpuvane\n"
          "  gpuvane status --gpus 0,2 --format json\n"
          "  gpuvane status --fields all\n"
          "  gpuvane status --hosts gpu1,gpu2,gpu3\n"
          "  gpuvane status --prometheus http://prometheus:9090\n",
      .options = with_fleet_options(with_host_options({kGpusOption, format_option<kStatusFormats>(), kFieldsOption})),
      .shared_section = kLabSection,
      .run = status_main};
}

}  // namespace gpuvane
