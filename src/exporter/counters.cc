#include "exporter/counters.h"

#include <algorithm>
#include <array>

#include "base/text.h"
#include "dcgm/metric_names.h"

namespace gpuvane::exporter {
namespace {

constexpr std::string_view kDefaultCounters = R"(
DCGM_FI_DEV_SM_CLOCK,                    gauge,   Core clock in MHz.
DCGM_FI_DEV_MEM_CLOCK,                   gauge,   Memory clock in MHz.
DCGM_FI_DEV_MEMORY_TEMP,                 gauge,   Memory temperature in degrees Celsius.
DCGM_FI_DEV_GPU_TEMP,                    gauge,   Core temperature in degrees Celsius.
DCGM_FI_DEV_POWER_USAGE,                 gauge,   Board power in watts.
DCGM_FI_DEV_TOTAL_ENERGY_CONSUMPTION,    counter, Millijoules used since the driver was loaded.
DCGM_FI_DEV_PCIE_REPLAY_COUNTER,         counter, PCIe packets sent again.
DCGM_FI_DEV_GPU_UTIL,                    gauge,   Percent of the time in which the GPU had work.
DCGM_FI_DEV_MEM_COPY_UTIL,               gauge,   Percent of the time in which memory was read or written.
DCGM_FI_DEV_ENC_UTIL,                    gauge,   Video encoder load in percent.
DCGM_FI_DEV_DEC_UTIL,                    gauge,   Video decoder load in percent.
DCGM_FI_DEV_XID_ERRORS,                  gauge,   The code of the latest Xid error.
DCGM_FI_DEV_FB_FREE,                     gauge,   MiB of memory that can still be allocated.
DCGM_FI_DEV_FB_USED,                     gauge,   MiB of memory in use.
DCGM_FI_DEV_FB_RESERVED,                 gauge,   MiB of memory that the driver keeps for itself.
DCGM_FI_DEV_NVLINK_BANDWIDTH_TOTAL,      counter, Traffic over all NVLinks in MB/s.
DCGM_FI_DEV_VGPU_LICENSE_STATUS,         gauge,   1 if a vGPU software feature is licensed.
DCGM_FI_DEV_UNCORRECTABLE_REMAPPED_ROWS, counter, Memory rows replaced after uncorrectable errors.
DCGM_FI_DEV_CORRECTABLE_REMAPPED_ROWS,   counter, Memory rows replaced after correctable errors.
DCGM_FI_DEV_ROW_REMAP_FAILURE,           gauge,   1 if a memory row could not be replaced.
DCGM_FI_DRIVER_VERSION,                  label,   The driver's version.
DCGM_FI_PROF_GR_ENGINE_ACTIVE,           gauge,   Share of the time with a graphics or compute context active.
DCGM_FI_PROF_PIPE_TENSOR_ACTIVE,         gauge,   Tensor core load from 0 to 1.
DCGM_FI_PROF_DRAM_ACTIVE,                gauge,   Share of the memory bandwidth in use.
DCGM_FI_PROF_PCIE_TX_BYTES,              gauge,   Bytes a second sent over PCIe.
DCGM_FI_PROF_PCIE_RX_BYTES,              gauge,   Bytes a second received over PCIe.
)";

// The metrics of 4.9 that are new, or whose unit or type changed. The other defaults were at most renamed.
constexpr std::string_view kChangedCounters = R"(
DCGM_FI_DEV_SM_CLOCK_HERTZ,                     gauge,   Core clock in hertz.
DCGM_FI_DEV_MEMORY_CLOCK_HERTZ,                 gauge,   Memory clock in hertz.
DCGM_FI_DEV_GPU_ENERGY_JOULES_TOTAL,            counter, Joules used since the driver was loaded.
DCGM_FI_DEV_GPU_UTIL_RATIO,                     gauge,   Share of the time in which the GPU had work.
DCGM_FI_DEV_MEMORY_UTIL_RATIO,                  gauge,   Share of the time in which memory was read or written.
DCGM_FI_DEV_ENC_UTIL_RATIO,                     gauge,   Video encoder load from 0 to 1.
DCGM_FI_DEV_DEC_UTIL_RATIO,                     gauge,   Video decoder load from 0 to 1.
DCGM_FI_DEV_FB_CAPACITY_BYTES,                  gauge,   Bytes of memory installed.
DCGM_FI_DEV_FB_FREE_BYTES,                      gauge,   Bytes of memory that can still be allocated.
DCGM_FI_DEV_FB_USED_BYTES,                      gauge,   Bytes of memory in use.
DCGM_FI_DEV_FB_RESERVED_BYTES,                  gauge,   Bytes of memory that the driver keeps for itself.
DCGM_FI_DEV_NVLINK_THROUGHPUT_BYTES_PER_SECOND, gauge,   Bytes a second over all NVLinks.
)";

// Splits a line into name, type and help. The help may contain commas only if it is in quotes.
Result<std::array<std::string_view, 3>> cells_of(std::string_view line) {
  const auto cells = split(line, ',');
  if (cells.size() >= 3) {
    const std::string_view help = trim(line.substr(cells[0].size() + cells[1].size() + 2));
    const bool is_quoted = help.size() >= 2 && help.starts_with('"') && help.ends_with('"');
    if (is_quoted || cells.size() == 3)
      return std::array{trim(cells[0]), trim(cells[1]), is_quoted ? help.substr(1, help.size() - 2) : help};
  }
  return bad_input("it has {}, and needs three: name, type, help", count_of(cells.size(), "column"));
}

Result<Counter> parse_counter(std::string_view line) {
  const auto cells = cells_of(line);
  if (!cells) return propagate(cells);
  const auto [name, type, help] = *cells;
  Counter counter{printable(name), printable(type), printable(help)};
  const auto exported = dcgm::find_exported(name);
  if (!exported) return counter;
  counter.field = exported->field;
  counter.factor = exported->factor;
  // A field has one number, and strict parsers refuse a page that calls one number a histogram or a summary.
  if (type == "histogram" || type == "summary") {
    counter.type = "untyped";
  } else if (type != "gauge" && type != "counter" && type != "label") {
    return bad_input("'{}' is not one of gauge, counter, histogram, summary, label", counter.type);
  }
  return counter;
}

// Gives an empty text if the counter can be exported.
std::string_view why_not_exported(const Counter& counter) {
  if (counter.field == nullptr) return "it is not a field that gpuvane reads";
  if (counter.field->type == dcgm::Type::binary) return "it is a list, not a number";
  return counter.field->type == dcgm::Type::text && !counter.is_label() ? "it is text, so its type must be label" : "";
}

}  // namespace

Result<Counters> parse_counters(std::string_view csv) {
  Counters counters;
  int number = 0;
  for (const std::string_view untrimmed : split(csv, '\n')) {
    ++number;
    const std::string_view line = trim(untrimmed);
    if (line.empty() || line.starts_with('#')) continue;
    auto counter = parse_counter(line);
    if (!counter) return bad_input("line {}: {}", number, counter.error().message);
    const bool is_repeat = std::ranges::count(counters.list, counter->name, &Counter::name) > 0;
    if (const auto why = is_repeat ? "it is listed before" : why_not_exported(*counter); !why.empty()) {
      counters.warnings.push_back(fmt::format("line {}: {} is skipped: {}", number,
                                              counter->name.empty() ? "a row without a name" : counter->name, why));
    } else {
      counters.list.push_back(std::move(*counter));
    }
  }
  return counters;
}

std::vector<Counter> default_counters(MetricNames names) {
  const std::vector<Counter> old = parse_counters(kDefaultCounters).value().list;
  std::vector<Counter> counters = names == MetricNames::since_4_9 ? std::vector<Counter>() : old;
  if (names == MetricNames::until_4_8) return counters;
  const std::vector<Counter> changed = parse_counters(kChangedCounters).value().list;
  counters.insert(counters.end(), changed.begin(), changed.end());
  for (Counter renamed : old) {
    renamed.name = dcgm::name_since_4_9(*renamed.field);
    if (std::ranges::count(counters, renamed.name, &Counter::name) == 0) counters.push_back(std::move(renamed));
  }
  return counters;
}

}  // namespace gpuvane::exporter
