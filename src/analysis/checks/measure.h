#pragma once

// A measure is a single figure of a run, such as its peak memory. Runs are compared and checked by their measures.

#include <array>
#include <optional>
#include <span>
#include <string_view>

#include "analysis/summary.h"

namespace gpuvane {

struct Measure {
  enum class Source { duration, energy, mean, max, host_memory };

  std::string_view name;  // in --fail-on
  std::string_view title;
  std::string_view key;  // in JSON
  std::string_view unit;
  Source source;
  Field field{};  // for a mean or a max

  bool is_per_gpu() const { return source == Source::mean || source == Source::max; }
  bool is_of_gpus() const { return is_per_gpu() || source == Source::energy; }
};

// clang-format off
inline constexpr auto kMeasures = std::to_array<Measure>({
    {"duration",        "Duration",     "duration_s",               "s",   Measure::Source::duration},
    {"avg_utilization", "Avg Util",     "mean_utilization_percent", "%",   Measure::Source::mean, Field::utilization_percent},
    {"max_utilization", "Max Util",     "max_utilization_percent",  "%",   Measure::Source::max,  Field::utilization_percent},
    {"avg_memory",      "Avg Mem Used", "mean_memory_used_mib",     "MiB", Measure::Source::mean, Field::memory_used_mib},
    {"max_memory",      "Max Mem Used", "max_memory_used_mib",      "MiB", Measure::Source::max,  Field::memory_used_mib},
    {"avg_temperature", "Avg Temp",     "mean_temperature_c",       "°C",  Measure::Source::mean, Field::temperature_c},
    {"max_temperature", "Max Temp",     "max_temperature_c",        "°C",  Measure::Source::max,  Field::temperature_c},
    {"avg_power",       "Avg Power",    "mean_power_w",             "W",   Measure::Source::mean, Field::power_w},
    {"max_power",       "Max Power",    "max_power_w",              "W",   Measure::Source::max,  Field::power_w},
    {"energy",          "Energy",       "energy_j",                 "J",   Measure::Source::energy},
    {"max_host_memory", "Max Host Mem", "max_host_memory_mib",      "MiB", Measure::Source::host_memory},
});
// clang-format on

const Measure* find_measure(std::string_view name);

// A card's figure includes every process on it. The job's own is the sum over the monitored command's processes, which
// drivers give only for memory and utilization.
enum class Whose { card, job };

std::string_view whose_name(Whose whose);

// Whether the job's own figure is known on every GPU that the run covers, of which there must be one.
bool has_jobs_own(const Measure& measure, const Summary& run);

// Means are averaged, the greatest maximum is taken, and energy is summed. The result is unknown if any value is.
std::optional<double> combine_values(const Measure& measure, std::span<const std::optional<double>> values);

std::optional<double> take_measure(const Measure& measure, const GpuSummary& gpu, Whose whose = Whose::card);

// Combines the covered GPUs. The duration is the command's own, if a command was monitored.
std::optional<double> take_measure(const Measure& measure, const Summary& run, Whose whose = Whose::card);

// The same for one phase. Temperature and power are not kept by phase.
std::optional<double> take_measure(const Measure& measure, const Summary& run, const Phase& phase,
                                   Whose whose = Whose::card);

}  // namespace gpuvane
