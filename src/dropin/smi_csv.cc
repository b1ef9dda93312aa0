#include "dropin/smi_csv.h"

#include <algorithm>
#include <cmath>

#include <fmt/ranges.h>

#include "base/units.h"
#include "dcgm/translator.h"
#include "dropin/smi_names.h"
#include "model/throttle_reasons.h"
#include "model/vendor.h"
#include "text/escape.h"

namespace gpuvane {
namespace {

using SmiRow = SmiQuery::Row;
using SmiColumn = SmiQuery::Column;

constexpr std::string_view kNotAvailable = "[N/A]";

std::string smi_placeholder(const DeviceSample& gpu, Status why) {
  if (gpu.state == DeviceState::lost) return "[GPU is lost]";
  if (why == Status::no_permission) return "[Insufficient Permissions]";
  return std::string(why == Status::error || why == Status::stale ? "[Unknown Error]" : kNotAvailable);
}

// Scripts that read this format do not handle quoting. A comma or semicolon in a name would add a column, and a quote
// would make a spreadsheet join two, so they become spaces.
std::string smi_text(std::string text) {
  std::ranges::replace_if(text, [](char c) { return c == ',' || c == ';' || c == '"'; }, ' ');
  return text.empty() ? std::string(kNotAvailable) : defuse_formula(text);
}

std::string smi_number(double number, std::string_view unit, bool has_units) {
  const std::string digits =
      unit == "W" ? fmt::format("{:.2f}", number) : format_number(unit == "us" ? number * 1e6 : number, 0);
  return has_units && !unit.empty() ? fmt::format("{} {}", digits, unit) : digits;
}

std::uint64_t whole_of(double code) { return static_cast<std::uint64_t>(std::clamp(code, 0.0, 0x1p63)); }

// nvidia-smi prints words for the fields whose numbers stand for states. Any other field gives nothing.
std::optional<std::string> smi_word(Field field, double number) {
  switch (field) {
    case Field::performance_state:
      return fmt::format("P{}", whole_of(number));
    case Field::throttle_reasons:
      return fmt::format("0x{:016X}", whole_of(number));
    case Field::retired_pages_pending:
    case Field::remapped_rows_pending:
    case Field::remapped_rows_failure:
      return number != 0 ? "Yes" : "No";
    case Field::persistence_mode:
    case Field::mig_mode:
    case Field::ecc_mode:
    case Field::display_active:
      return number != 0 ? "Enabled" : "Disabled";
    case Field::compute_mode:
      return std::array{"Default", "Exclusive_Thread", "Prohibited", "Exclusive_Process"}.at(whole_of(number) % 4);
    case Field::recovery_action: {
      constexpr std::array kActions{"None", "Reset", "Reboot", "Drain P2P", "Drain and Reset"};
      return whole_of(number) < kActions.size() ? kActions[whole_of(number)] : "Unknown";
    }
    default:
      return std::nullopt;
  }
}

// The cell shows the first of `fields` that has a value.
SmiColumn metric_column(std::string heading, const std::vector<Field>& fields) {
  const std::size_t bracket = heading.find('[');
  const std::string unit =
      bracket == std::string::npos ? "" : heading.substr(bracket + 1, heading.size() - bracket - 2);
  const auto cell = [fields, unit](const SmiRow& row) -> std::string {
    for (const Field field : fields) {
      if (const auto number = row.gpu.metrics.number(field)) {
        return smi_word(field, *number).value_or(smi_number(*number, unit, row.has_units));
      }
    }
    const std::string placeholder = smi_placeholder(row.gpu, row.gpu.metrics[fields.front()].status());
    // For this one column, nvidia-smi prints N/A without brackets.
    return fields.front() == Field::memory_temperature_c && placeholder == kNotAvailable ? "N/A" : placeholder;
  };
  return {.heading = std::move(heading),
          .cell = cell,
          .fields = FieldSet(fields),
          .description = info(fields.front()).description};
}

std::vector<Field> fields_of_column(std::string_view name) {
  // The columns that the field table does not list under their nvidia-smi name.
  constexpr auto kBesidesTheTable = std::to_array<std::pair<std::string_view, Field>>({
      {"clocks.current.graphics", Field::clock_mhz},
      {"clocks.max.graphics", Field::max_clock_mhz},
      {"pcie.link.gen.gpucurrent", Field::pcie_generation},
      {"power.draw.average", Field::power_w},
      {"power.limit", Field::requested_power_limit_w},
      {"power.limit", Field::power_limit_w},
      {"compute_mode", Field::compute_mode},
      {"persistence_mode", Field::persistence_mode},
      {"mig.mode.current", Field::mig_mode},
      {"ecc.mode.current", Field::ecc_mode},
      {"gpu_recovery_action", Field::recovery_action},
      {"ecc.errors.corrected.volatile.device_memory", Field::ecc_corrected_dram},
      {"ecc.errors.uncorrected.volatile.device_memory", Field::ecc_uncorrected_dram},
      {"ecc.errors.corrected.aggregate.device_memory", Field::ecc_lifetime_corrected_dram},
      {"ecc.errors.uncorrected.aggregate.device_memory", Field::ecc_lifetime_uncorrected_dram},
  });
  std::vector<Field> fields;
  for (const auto& [known, field] : kBesidesTheTable) {
    if (known == name) fields.push_back(field);
  }
  if (const auto field = find_field(name); field && fields.empty()) fields.push_back(*field);
  return fields;
}

std::optional<SmiColumn> throttle_column(const std::string& name) {
  for (const auto& reason : throttle::kSmiNames) {
    if (name != fmt::format("clocks_event_reasons.{}", reason.first)) continue;
    const auto cell = [bit = reason.second](const SmiRow& row) -> std::string {
      const Value mask = row.gpu.metrics[Field::throttle_reasons];
      if (!mask.number()) return smi_placeholder(row.gpu, mask.status());
      return (whole_of(*mask.number()) & bit) != 0 ? "Active" : "Not Active";
    };
    return SmiColumn{.heading = name,
                     .cell = cell,
                     .fields = {Field::throttle_reasons},
                     .description = "Whether this holds the clocks down"};
  }
  return std::nullopt;
}

std::string smi_time(const SmiRow& row) {
  std::string time = row.frame.time ? format_local(*row.frame.time) : "";
  std::ranges::replace(time, '-', '/');
  return time;
}

// A part of an address such as "00000000:0C:00.0", with "0x" before it.
std::string part_of_bus_id(const SmiRow& row, std::size_t start, std::size_t length) {
  const std::string id = smi_bus_id(*row.gpu.device);
  return id.size() < start + length ? "" : "0x" + id.substr(start, length);
}

std::string smi_pci_id(std::optional<std::uint32_t> id) { return id ? fmt::format("0x{:08X}", *id) : ""; }

struct IdentityColumn {
  std::string_view name;
  std::string_view description;
  std::string (*text)(const SmiRow&);
  bool needs_details = false;
};

// clang-format off
constexpr auto kIdentityColumns = std::to_array<IdentityColumn>({
    {"timestamp", "The local time of the query", smi_time},
    {"index", "The GPU's index, from 0", [](const SmiRow& row) { return std::to_string(row.gpu.index()); }},
    {"count", "The number of GPUs", [](const SmiRow& row) { return std::to_string(row.gpu_count); }},
    {"name", "The product's name", [](const SmiRow& row) { return row.gpu.device->name; }},
    {"uuid", "The GPU's UUID", [](const SmiRow& row) { return row.gpu.device->uuid; }},
    {"driver_version", "The driver's version", [](const SmiRow& row) { return row.gpu.device->driver_version; }},
    {"kmd_version", "The driver's version", [](const SmiRow& row) { return row.gpu.device->driver_version; }},
    {"pci.bus_id", "The PCI address", [](const SmiRow& row) { return smi_bus_id(*row.gpu.device); }},
    {"pci.domain", "The domain of the PCI address", [](const SmiRow& row) { return part_of_bus_id(row, 4, 4); }},
    {"pci.bus", "The bus of the PCI address", [](const SmiRow& row) { return part_of_bus_id(row, 9, 2); }},
    {"pci.device", "The device of the PCI address", [](const SmiRow& row) { return part_of_bus_id(row, 12, 2); }},
    {"serial", "The board's serial number",
     [](const SmiRow& row) { return row.gpu.device->details.serial; }, true},
    {"vbios_version", "The version of the board's firmware",
     [](const SmiRow& row) { return row.gpu.device->details.firmware_version; }, true},
    {"compute_cap", "The CUDA compute capability",
     [](const SmiRow& row) { return row.gpu.device->details.compute_capability; }, true},
    {"pci.device_id", "The PCI ids of the chip and its vendor",
     [](const SmiRow& row) { return smi_pci_id(row.gpu.device->details.pci_id); }, true},
    {"pci.sub_device_id", "The PCI ids of the board and its vendor",
     [](const SmiRow& row) { return smi_pci_id(row.gpu.device->details.pci_subsystem_id); }, true},
});
// clang-format on

std::optional<SmiColumn> identity_column(const std::string& name) {
  const auto column = std::ranges::find(kIdentityColumns, name, &IdentityColumn::name);
  if (column == kIdentityColumns.end()) return std::nullopt;
  return SmiColumn{.heading = name,
                   .cell = [text = column->text](const SmiRow& row) { return smi_text(text(row)); },
                   .needs_details = column->needs_details,
                   .description = column->description};
}

std::optional<SmiColumn> gpu_column(std::string_view typed) {
  const auto heading = find_smi_heading(typed);
  if (!heading) return std::nullopt;
  const std::string name = heading->substr(0, heading->find(' '));
  if (auto column = identity_column(name)) return column;
  if (auto column = throttle_column(name)) return column;
  if (const auto fields = fields_of_column(name); !fields.empty()) return metric_column(*heading, fields);
  return SmiColumn{
      .heading = *heading, .cell = [](const SmiRow&) { return std::string(kNotAvailable); }, .is_read = false};
}

std::string smi_process_name(const SmiRow& row) { return smi_text(smi_program_name(*row.process)); }

std::optional<SmiColumn> process_column(std::string_view name) {
  if (name == "pid") return SmiColumn{"pid", [](const SmiRow& row) { return std::to_string(row.process->pid); }};
  if (name == "process_name" || name == "name") return SmiColumn{"process_name", smi_process_name};
  if (name == "used_gpu_memory" || name == "used_memory") {
    return SmiColumn{"used_gpu_memory [MiB]", [](const SmiRow& row) {
                       const Value mib = row.process->metrics[Field::memory_used_mib];
                       return mib.number() ? smi_number(*mib.number(), "MiB", row.has_units)
                                           : smi_placeholder(row.gpu, mib.status());
                     }};
  }
  constexpr auto kOfTheGpu =
      std::to_array<std::string_view>({"timestamp", "gpu_name", "gpu_bus_id", "gpu_serial", "gpu_uuid"});
  auto column = std::ranges::count(kOfTheGpu, name) > 0 ? gpu_column(name) : std::nullopt;
  if (column) column->heading = name;
  return column;
}

}  // namespace

Result<SmiQuery> SmiQuery::parse(Subject subject, std::string_view list) {
  SmiQuery query;
  query.subject_ = subject;
  for (const std::string_view item : split(list, ',')) {
    auto column = subject == Subject::gpus ? gpu_column(trim(item)) : process_column(trim(item));
    if (!column) return bad_input("Field \"{}\" is not a valid field to query.", printable(trim(item)));
    query.columns_.push_back(std::move(*column));
  }
  return query;
}

FieldSet SmiQuery::fields() const {
  FieldSet all;
  for (const Column& column : columns_) all = all | column.fields;
  return all;
}

bool SmiQuery::needs_details() const { return std::ranges::any_of(columns_, &Column::needs_details); }

bool SmiQuery::reads_every_column() const { return std::ranges::all_of(columns_, &Column::is_read); }

std::string SmiQuery::header() const {
  std::vector<std::string_view> headings;
  headings.reserve(columns_.size());
  for (const Column& column : columns_) headings.emplace_back(column.heading);
  return fmt::format("{}\n", fmt::join(headings, ", "));
}

std::string SmiQuery::rows(const Frame& frame, std::size_t gpu_count, bool has_units) const {
  std::string text;
  const auto add_row = [&](const DeviceSample& gpu, const Process* process) {
    std::vector<std::string> cells;
    cells.reserve(columns_.size());
    for (const Column& column : columns_) cells.push_back(column.cell({frame, gpu, process, gpu_count, has_units}));
    text += fmt::format("{}\n", fmt::join(cells, ", "));
  };
  for (const DeviceSample& gpu : frame.gpus) {
    if (subject_ == Subject::gpus) {
      add_row(gpu, nullptr);
      continue;
    }
    for (const Process& process : gpu.processes) {
      if (process.may_compute) add_row(gpu, &process);
    }
  }
  return text;
}

std::string format_smi_columns() {
  std::string text = "List of valid properties to query for the switch \"--query-gpu\":\n\n";
  for (const std::vector<std::string>& names : all_smi_names()) {
    const auto column = gpu_column(names.front());
    if (column && column->is_read)
      text += fmt::format("\"{}\"\n{}.\n\n", fmt::join(names, "\" or \""), column->description);
  }
  return text;
}

std::string format_smi_list(const Frame& frame) {
  std::string text;
  for (const DeviceSample& gpu : frame.gpus) {
    text += fmt::format("GPU {}: {} (UUID: {})\n", gpu.index(), smi_text(gpu.device->name), smi_text(gpu.device->uuid));
    if (vendor_of(*gpu.device).id != Vendor::nvidia) continue;
    for (std::size_t i = 0; i < gpu.instances.size(); ++i) {
      text +=
          fmt::format("  MIG {:<11} Device {:>2}: (UUID: {})\n", gpu.instances[i].profile, i, gpu.instances[i].uuid);
    }
  }
  return text;
}

std::string smi_program_name(const Process& process) {
  if (!process.identity) return "[Not Found]";
  const ProcessIdentity& identity = *process.identity;
  return identity.command.empty() ? identity.name : identity.command.substr(0, identity.command.find(' '));
}

std::string smi_bus_id(const Device& device) { return dcgm::long_bus_id(device.pci); }

}  // namespace gpuvane
