#pragma once

// The names that logs give their columns, beyond those in the field table.

#include <array>
#include <string_view>
#include <utility>

#include "importers/table/layout.h"

namespace gpuvane::importers {

struct Heading {
  std::string_view name;
  Column column;
};

// Many spellings of one word. Those that become empty say nothing: every column is about a GPU.
inline constexpr auto kSynonyms = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"gpu", ""},
    {"device", ""},
    {"card", ""},
    {"nvidia", ""},
    {"current", ""},
    {"core", ""},
    {"in", ""},
    {"deg", ""},
    {"mem", "memory"},
    {"vram", "memory"},
    {"fb", "memory"},
    {"util", "utilization"},
    {"utilisation", "utilization"},
    {"load", "utilization"},
    {"busy", "utilization"},
    {"use", "usage"},
    {"temp", "temperature"},
    {"pwr", "power"},
    {"consumption", "draw"},
    {"cap", "limit"},
    {"clocks", "clock"},
    {"clk", "clock"},
    {"gr", "sm"},
    {"graphics", "sm"},
    {"idx", "index"},
    {"id", "index"},
    {"number", "index"},
    {"num", "index"},
    {"no", "index"},
    {"timestamp", "time"},
    {"datetime", "time"},
    {"ts", "time"},
    {"stamp", "time"},
    {"enc", "encoder"},
    {"dec", "decoder"},
    {"throttle", "event"},
    {"model", "name"},
});

// Each name is the words of a heading after kSynonyms, without its unit, in alphabetical order.
inline constexpr auto kHeadings = std::to_array<Heading>({
    {"time", {Role::time}},
    {"t", {Role::time}},
    {"date time", {Role::time}},
    {"time utc", {Role::time}},
    {"iso time", {Role::time}},
    {"local time", {Role::time}},
    {"time wall", {Role::time}},
    {"time unix", {Role::time}},
    {"epoch time", {Role::time}},
    {"elapsed", {Role::time}},
    {"elapsed time", {Role::time}},
    {"date", {Role::date}},
    {"index", {Role::index}},
    {"uuid", {Role::uuid}},
    {"bus index", {Role::pci}},
    {"bus index pci", {Role::pci}},
    {"pci", {Role::pci}},
    {"name", {Role::name}},
    {"driver version", {Role::driver_version}},
    {"host", {Role::host}},
    {"hostname", {Role::host}},
    {"node", {Role::host}},
    {"state", {Role::state}},
    {"pid", {Role::pid}},
    {"name process", {Role::pid}},
    {"utilization", Column::of(Field::utilization_percent)},
    {"usage", Column::of(Field::utilization_percent)},
    {"", Column::of(Field::utilization_percent)},  // "GPU %"
    {"sm utilization", Column::of(Field::utilization_percent)},
    {"memory utilization", Column::of(Field::memory_busy_percent)},
    {"memory", Column::of(Field::memory_used_mib)},
    {"memory used", Column::of(Field::memory_used_mib)},
    {"memory usage", Column::of(Field::memory_used_mib)},
    {"used", Column::of(Field::memory_used_mib)},
    {"total", Column::of(Field::memory_total_mib)},
    {"free", Column::of(Field::memory_free_mib)},
    {"memory total", Column::of(Field::memory_total_mib)},
    {"free memory", Column::of(Field::memory_free_mib)},
    {"temperature", Column::of(Field::temperature_c)},
    {"memory temperature", Column::of(Field::memory_temperature_c)},
    {"power", Column::of(Field::power_w)},
    {"draw power", Column::of(Field::power_w)},
    {"power usage", Column::of(Field::power_w)},
    {"average draw power", Column::of(Field::power_w)},
    {"draw instant power", Column::of(Field::power_instant_w)},
    {"limit power", Column::of(Field::power_limit_w)},
    {"limit power requested", Column::of(Field::power_limit_w)},
    {"clock", Column::of(Field::clock_mhz)},
    {"clock sm", Column::of(Field::clock_mhz)},
    {"clock memory", Column::of(Field::memory_clock_mhz)},
    {"clock video", Column::of(Field::video_clock_mhz)},
    {"clock max sm", Column::of(Field::max_clock_mhz)},
    {"clock max memory", Column::of(Field::max_memory_clock_mhz)},
    {"active clock event reasons", Column::of(Field::throttle_reasons)},
    {"event reasons", Column::of(Field::throttle_reasons)},
    {"fan", Column::of(Field::fan_percent)},
    {"fan speed", Column::of(Field::fan_percent)},
    {"encoder utilization", Column::of(Field::encoder_percent)},
    {"decoder utilization", Column::of(Field::decoder_percent)},
    {"gen link pcie", Column::of(Field::pcie_generation)},
    {"pages retired sbe", Column::of(Field::retired_pages_single_bit)},
    {"dbe pages retired", Column::of(Field::retired_pages_double_bit)},
    {"remapped rows sbe", Column::of(Field::remapped_rows_correctable)},
    {"dbe remapped rows", Column::of(Field::remapped_rows_uncorrectable)},
});

// `nvidia-smi dmon` has a language of its own, in which "mem" is a load and "pci" counts errors. Its MB are MiB.
inline constexpr auto kDmonHeadings = std::to_array<Heading>({
    {"date", {Role::date}},
    {"time", {Role::time}},
    {"gpu", {Role::index}},
    {"pid", {Role::pid}},
    {"pwr", Column::of(Field::power_w)},
    {"temp", Column::of(Field::temperature_c)},
    {"gtemp", Column::of(Field::temperature_c)},
    {"mtemp", Column::of(Field::memory_temperature_c)},
    {"sm", Column::of(Field::utilization_percent)},
    {"mem", Column::of(Field::memory_busy_percent)},
    {"enc", Column::of(Field::encoder_percent)},
    {"dec", Column::of(Field::decoder_percent)},
    {"mclk", Column::of(Field::memory_clock_mhz)},
    {"pclk", Column::of(Field::clock_mhz)},
    {"fb", Column::of(Field::memory_used_mib)},
    {"sbecc", Column::of(Field::ecc_corrected_errors)},
    {"dbecc", Column::of(Field::ecc_uncorrected_errors)},
    {"pci", Column::of(Field::pcie_replays)},
    {"rxpci", Column::of(Field::pcie_rx_mib_per_s)},
    {"txpci", Column::of(Field::pcie_tx_mib_per_s)},
});

}  // namespace gpuvane::importers
