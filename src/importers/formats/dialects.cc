#include "importers/formats/dialects.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <initializer_list>
#include <string>

#include "base/text.h"
#include "base/units.h"
#include "importers/columns/headings.h"
#include "importers/text/scanner.h"

namespace gpuvane::importers {
namespace {

using Headings = std::span<const std::string_view>;

// `nvidia-smi dmon`. Its "pci" counts errors, and what it calls MB are MiB.
constexpr auto kDmonHeadings = std::to_array<Heading>({
    {"date", {Role::date}},
    {"time", {Role::time}},
    {"gpu", {Role::index}},
    {"pid", {Role::pid}},
    {"pwr", TableColumn::of(Field::power_w)},
    {"temp", TableColumn::of(Field::temperature_c)},
    {"gtemp", TableColumn::of(Field::temperature_c)},
    {"mtemp", TableColumn::of(Field::memory_temperature_c)},
    {"sm", TableColumn::of(Field::utilization_percent)},
    {"mem", TableColumn::of(Field::memory_busy_percent)},
    {"enc", TableColumn::of(Field::encoder_percent)},
    {"dec", TableColumn::of(Field::decoder_percent)},
    {"mclk", TableColumn::of(Field::memory_clock_mhz)},
    {"pclk", TableColumn::of(Field::clock_mhz)},
    {"fb", TableColumn::of(Field::memory_used_mib)},
    {"bar1", TableColumn::of(Field::bar1_used_mib)},
    {"sbecc", TableColumn::of(Field::ecc_corrected_errors)},
    {"dbecc", TableColumn::of(Field::ecc_uncorrected_errors)},
    {"pci", TableColumn::of(Field::pcie_replays)},
    {"rxpci", TableColumn::of(Field::pcie_rx_mib_per_s)},
    {"txpci", TableColumn::of(Field::pcie_tx_mib_per_s)},
});

// `rocm-smi --csv`
constexpr auto kRocmSmiHeadings = std::to_array<Heading>({
    {"device", {Role::index}},
    {"pci bus", {Role::pci}},
    {"card series", {Role::name}},
    {"device name", {Role::name}},
    {"gpu use (%)", TableColumn::of(Field::utilization_percent)},
    {"gpu memory use (%)", TableColumn::of(Field::memory_busy_percent)},
    {"gpu memory read/write activity (%)", TableColumn::of(Field::memory_busy_percent)},
    {"vram total memory (b)", {Role::field, Field::memory_total_mib, 1 / kBytesPerMib}},
    {"vram total used memory (b)", {Role::field, Field::memory_used_mib, 1 / kBytesPerMib}},
    {"temperature (sensor edge) (c)", TableColumn::of(Field::temperature_c)},
    {"temperature (sensor junction) (c)", TableColumn::of(Field::hotspot_temperature_c)},
    {"temperature (sensor memory) (c)", TableColumn::of(Field::memory_temperature_c)},
    {"average graphics package power (w)", TableColumn::of(Field::power_w)},
    {"current socket graphics package power (w)", TableColumn::of(Field::power_w)},
    {"max graphics package power (w)", TableColumn::of(Field::power_limit_w)},
    {"accumulated energy (uj)", {Role::field, Field::energy_j, 1e-6}},
    {"sclk clock speed:", TableColumn::of(Field::clock_mhz)},
    {"mclk clock speed:", TableColumn::of(Field::memory_clock_mhz)},
    {"fan speed (%)", TableColumn::of(Field::fan_percent)},
    {"fan rpm", TableColumn::of(Field::fan_rpm)},
    {"pcie replay count", TableColumn::of(Field::pcie_replays)},
});

// `amd-smi monitor`, with or without --csv, and `amd-smi metric --csv`
constexpr auto kAmdSmiHeadings = std::to_array<Heading>({
    {"gpu", {Role::index}},
    {"pid", {Role::pid}},
    {"gfx", TableColumn::of(Field::utilization_percent)},
    {"gfx%", TableColumn::of(Field::utilization_percent)},
    {"gfx_util", TableColumn::of(Field::utilization_percent)},
    {"gfx_activity", TableColumn::of(Field::utilization_percent)},
    {"gfx_usage", TableColumn::of(Field::utilization_percent)},
    {"mem", TableColumn::of(Field::memory_busy_percent)},
    {"mem%", TableColumn::of(Field::memory_busy_percent)},
    {"mem_util", TableColumn::of(Field::memory_busy_percent)},
    {"umc_activity", TableColumn::of(Field::memory_busy_percent)},
    {"vram_used", TableColumn::of(Field::memory_used_mib)},
    {"used_vram", TableColumn::of(Field::memory_used_mib)},
    {"vram_total", TableColumn::of(Field::memory_total_mib)},
    {"total_vram", TableColumn::of(Field::memory_total_mib)},
    {"vram_free", TableColumn::of(Field::memory_free_mib)},
    {"free_vram", TableColumn::of(Field::memory_free_mib)},
    {"edge", TableColumn::of(Field::temperature_c)},
    {"hotspot", TableColumn::of(Field::hotspot_temperature_c)},
    {"hotspot_temperature", TableColumn::of(Field::hotspot_temperature_c)},
    {"gpu_t", TableColumn::of(Field::hotspot_temperature_c)},
    {"gpu_temp", TableColumn::of(Field::hotspot_temperature_c)},
    {"memory_temperature", TableColumn::of(Field::memory_temperature_c)},
    {"mem_t", TableColumn::of(Field::memory_temperature_c)},
    {"mem_temp", TableColumn::of(Field::memory_temperature_c)},
    {"power_usage", TableColumn::of(Field::power_w)},
    {"power", TableColumn::of(Field::power_w)},
    {"socket_power", TableColumn::of(Field::power_w)},
    {"current_socket_power", TableColumn::of(Field::power_w)},
    {"average_socket_power", TableColumn::of(Field::power_w)},
    {"max_power", TableColumn::of(Field::power_limit_w)},
    {"power_limit", TableColumn::of(Field::power_limit_w)},
    {"total_energy_consumption", TableColumn::of(Field::energy_j)},
    {"gfx_clk", TableColumn::of(Field::clock_mhz)},
    {"gfx_clock", TableColumn::of(Field::clock_mhz)},
    {"gfx_0_clk", TableColumn::of(Field::clock_mhz)},
    {"gfx_0_max_clk", TableColumn::of(Field::max_clock_mhz)},
    {"mem_clock", TableColumn::of(Field::memory_clock_mhz)},
    {"mem_0_clk", TableColumn::of(Field::memory_clock_mhz)},
    {"mem_0_max_clk", TableColumn::of(Field::max_memory_clock_mhz)},
    {"encoder", TableColumn::of(Field::encoder_percent)},
    {"enc%", TableColumn::of(Field::encoder_percent)},
    {"enc_util", TableColumn::of(Field::encoder_percent)},
    {"decoder", TableColumn::of(Field::decoder_percent)},
    {"dec%", TableColumn::of(Field::decoder_percent)},
    {"dec_util", TableColumn::of(Field::decoder_percent)},
    {"single_bit_ecc", TableColumn::of(Field::ecc_corrected_errors)},
    {"double_bit_ecc", TableColumn::of(Field::ecc_uncorrected_errors)},
    {"pcie_replay", TableColumn::of(Field::pcie_replays)},
});

// Spreadsheets and scripts change the case of headings, and their spaces and underscores.
bool is_same_heading(std::string_view left, std::string_view right) {
  const auto plain = [](std::string_view heading) {
    std::string text = lower_case(heading);
    std::erase_if(text, [](char c) { return c == ' ' || c == '_'; });
    return text;
  };
  return plain(left) == plain(right);
}

template <typename Equal = std::equal_to<>>
bool has_heading(Headings headings, std::initializer_list<std::string_view> any_of, Equal equal = {}) {
  return std::ranges::find_first_of(headings, any_of, equal) != headings.end();
}

bool is_rocm_smi_header(Headings headings) {
  const auto is_its_own = [](std::string_view written) {
    const std::string heading = lower_case(written);
    return contains(heading, "(sensor ") || contains(heading, "graphics package power") ||
           heading.starts_with("vram total memory") || heading.ends_with("clk clock speed:") ||
           heading == "gpu memory use (%)" || heading == "gfx activity" || heading.ends_with("(vram%)");
  };
  return has_heading(headings, {"device"}, is_same_heading) && std::ranges::any_of(headings, is_its_own);
}

bool is_amd_smi_header(Headings headings) {
  const auto has = [&](std::initializer_list<std::string_view> any_of) {
    return has_heading(headings, any_of, is_same_heading);
  };
  // NVML has a counter of the same name in mJ, so beside a script's own columns it is no sign of amd-smi.
  const bool has_only_energy = std::ranges::equal(headings, split("timestamp,gpu,total_energy_consumption", ','));
  return has({"gpu"}) &&
         (has_only_energy || has({"gfx", "gfx%", "gfx_activity", "gfx_usage", "gfx_0_clk", "socket_power", "xcp"}) ||
          has_heading(headings, {"hotspot_temperature", "used_vram", "GFX_UTIL"}) ||
          (has({"edge"}) && has({"hotspot"})));
}

// `amd-smi monitor` gives memory in whole MiB if it was asked for, but by default in GiB with one decimal.
void correct_amd_sizes(const Cells& headings, std::span<const ColumnProfile> cells, TableLayout& layout) {
  constexpr double kLeastTotalMib = 500;
  const auto used = layout.find(TableColumn::of(Field::memory_used_mib));
  const auto total = layout.find(TableColumn::of(Field::memory_total_mib));
  if (!used || !lower_case(headings[*used]).starts_with("vram") || layout.columns[*used].scale != 1) return;
  const bool has_decimals = std::ranges::any_of(cells[*used].numbers, [](double n) { return n > std::floor(n); });
  if (!has_decimals && !(total && cells[*total].never_above(kLeastTotalMib))) return;
  layout.columns[*used].scale = 1024;
  if (total) layout.columns[*total].scale = 1024;
}

constexpr auto kDialects = std::to_array<Dialect>({
    {is_dmon_header, kDmonHeadings},
    {is_rocm_smi_header, kRocmSmiHeadings},
    {is_amd_smi_header, kAmdSmiHeadings},
});

}  // namespace

bool is_dmon_header(Headings headings) {
  return has_heading(headings, {"gpu"}) &&
         (has_heading(headings, {"sm", "gtemp", "fb", "mclk", "pviol", "sbecc", "rxpci"}) ||
          (has_heading(headings, {"pwr"}) && headings.size() <= 5));
}

const Dialect* find_dialect(Headings headings) {
  const auto found = std::ranges::find_if(kDialects, [&](const Dialect& known) { return known.recognises(headings); });
  return found == kDialects.end() ? nullptr : &*found;
}

TableColumn Dialect::column_at(Headings header, std::size_t position) const {
  const auto is_named = [&](std::string_view name) { return is_same_heading(header[position], name); };
  // `amd-smi metric` names its sensors "edge", "hotspot" and "mem".
  if (is_named("mem") && position > 0 && is_same_heading(header[position - 1], "hotspot"))
    return TableColumn::of(Field::memory_temperature_c);
  if (const auto own = std::ranges::find_if(headings, is_named, &Heading::name); own != headings.end())
    return own->column;
  const TableColumn added = column_named(header[position]);
  return added.role == Role::time || added.role == Role::date || added.role == Role::host ? added : TableColumn();
}

void settle_dialect_columns(const Cells& headings, std::span<const ColumnProfile> cells, TableLayout& layout) {
  for (std::size_t i = 0; i < cells.size(); ++i) {
    if (layout.columns[i].role == Role::field && !cells[i].can_be(layout.columns[i])) layout.columns[i] = {};
  }
  layout.may_lack_core_temperature = true;
  correct_amd_sizes(headings, cells, layout);
}

}  // namespace gpuvane::importers
