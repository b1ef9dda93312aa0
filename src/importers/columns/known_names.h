#pragma once

// The names that logs give their columns, beyond those in the field table.

#include <array>
#include <string_view>
#include <utility>

#include "importers/table/layout.h"

namespace gpuvane::importers {

struct Heading {
  std::string_view name;
  TableColumn column;
};

// Maps the spellings of a word to one of them. Words that map to nothing are dropped: every column is about a GPU, so
// "gpu" in a heading adds no meaning.
inline constexpr auto kSynonyms = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"gpu", ""},
    {"device", ""},
    {"dev", ""},
    {"card", ""},
    {"dedicated", ""},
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

// To look a heading up here, drop its unit, map its words through kSynonyms, and sort them. So "Power Draw (W)" is
// found as "draw power".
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
    {"host name", {Role::host}},
    {"node", {Role::host}},
    {"nodename", {Role::host}},
    {"name node", {Role::host}},
    {"machine", {Role::host}},
    {"server", {Role::host}},
    {"state", {Role::state}},
    {"pid", {Role::pid}},
    {"name process", {Role::pid}},
    {"utilization", TableColumn::of(Field::utilization_percent)},
    {"usage", TableColumn::of(Field::utilization_percent)},
    {"", TableColumn::of(Field::utilization_percent)},  // "GPU %"
    {"sm utilization", TableColumn::of(Field::utilization_percent)},
    {"memory utilization", TableColumn::of(Field::memory_busy_percent)},
    {"controller memory utilization", TableColumn::of(Field::memory_busy_percent)},
    {"memory", TableColumn::of(Field::memory_used_mib)},
    {"memory used", TableColumn::of(Field::memory_used_mib)},
    {"memory usage", TableColumn::of(Field::memory_used_mib)},
    {"used", TableColumn::of(Field::memory_used_mib)},
    {"total", TableColumn::of(Field::memory_total_mib)},
    {"free", TableColumn::of(Field::memory_free_mib)},
    {"memory total", TableColumn::of(Field::memory_total_mib)},
    {"max memory", TableColumn::of(Field::memory_total_mib)},
    {"free memory", TableColumn::of(Field::memory_free_mib)},
    {"temperature", TableColumn::of(Field::temperature_c)},
    {"memory temperature", TableColumn::of(Field::memory_temperature_c)},
    {"hot spot", TableColumn::of(Field::hotspot_temperature_c)},
    {"power", TableColumn::of(Field::power_w)},
    {"draw power", TableColumn::of(Field::power_w)},
    {"power usage", TableColumn::of(Field::power_w)},
    {"power used", TableColumn::of(Field::power_w)},
    {"board draw power", TableColumn::of(Field::power_w)},
    {"chip draw power", TableColumn::of(Field::power_w)},
    {"average draw power", TableColumn::of(Field::power_w)},
    {"draw instant power", TableColumn::of(Field::power_instant_w)},
    {"limit power", TableColumn::of(Field::power_limit_w)},
    {"max power", TableColumn::of(Field::power_limit_w)},
    {"limit power requested", TableColumn::of(Field::power_limit_w)},
    {"clock", TableColumn::of(Field::clock_mhz)},
    {"clock sm", TableColumn::of(Field::clock_mhz)},
    {"clock memory", TableColumn::of(Field::memory_clock_mhz)},
    {"clock video", TableColumn::of(Field::video_clock_mhz)},
    {"clock max sm", TableColumn::of(Field::max_clock_mhz)},
    {"clock max memory", TableColumn::of(Field::max_memory_clock_mhz)},
    {"active clock event reasons", TableColumn::of(Field::throttle_reasons)},
    {"event reasons", TableColumn::of(Field::throttle_reasons)},
    {"fan", TableColumn::of(Field::fan_percent)},
    {"fan speed", TableColumn::of(Field::fan_percent)},
    {"encoder utilization", TableColumn::of(Field::encoder_percent)},
    {"decoder utilization", TableColumn::of(Field::decoder_percent)},
    {"gen link pcie", TableColumn::of(Field::pcie_generation)},
    {"pages retired sbe", TableColumn::of(Field::retired_pages_single_bit)},
    {"dbe pages retired", TableColumn::of(Field::retired_pages_double_bit)},
    {"remapped rows sbe", TableColumn::of(Field::remapped_rows_correctable)},
    {"dbe remapped rows", TableColumn::of(Field::remapped_rows_uncorrectable)},
});

}  // namespace gpuvane::importers
