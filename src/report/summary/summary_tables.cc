#include "report/summary/summary_tables.h"

#include <algorithm>

#include <fmt/ranges.h>

#include "base/command_text.h"
#include "base/duration_text.h"
#include "base/text.h"
#include "report/cells.h"
#include "report/summary/job_tables.h"
#include "report/summary/probe_report.h"

namespace gpuvane {
namespace {

constexpr std::size_t kMostProcessesPerGpu = 8;
constexpr std::size_t kLongestCommand = 40;

std::string stat_cell(const auto& gpu_or_instance, Field field, double Stats::* which) {
  const auto stats = gpu_or_instance.stats(field);
  return with_unit(stats ? std::optional((*stats).*which) : std::nullopt, info(field).unit);
}

std::string energy_with_method(const std::optional<Energy>& energy) {
  if (!energy) return std::string(kUnknown);
  return energy_cell(energy->joules) + (energy->method == Energy::Method::counter ? " (counter)" : " (from power)");
}

std::string owner_of(const ProcessUse& use) {
  if (!use.identity) return "unknown";
  return use.identity->user + (use.identity->of_command ? " (command)" : "");
}

std::string command_of(const ProcessUse& use) { return use.identity ? short_command(*use.identity) : "unknown"; }

std::vector<int> gpus_where(const Summary& summary, const auto& holds) {
  std::vector<int> indices;
  for (const GpuSummary& gpu : summary.gpus) {
    if (holds(gpu)) indices.push_back(gpu.device.index);
  }
  return indices;
}

std::string name_gpus(const std::vector<int>& indices) {
  return fmt::format("GPU{} {}", indices.size() == 1 ? "" : "s", fmt::join(indices, ", "));
}

void add_instance_remark(std::vector<std::string>& remarks, const GpuSummary& gpu) {
  std::vector<std::string_view> used;
  for (const InstanceSummary& instance : gpu.instances) {
    if (instance.command_use == CommandUse::used) used.emplace_back(instance.identity.label);
  }
  if (used.empty() || used.size() == gpu.instances.size()) return;
  remarks.push_back(fmt::format("On GPU {} it ran in {}, so events in the other instances are left out.",
                                gpu.device.index, fmt::join(used, ", ")));
}

void add_field_caveats(std::vector<std::string>& notes, const Summary& summary, Field field, std::string_view title) {
  for (const auto& [status, meaning] : std::initializer_list<std::pair<Status, std::string_view>>{
           {Status::shared, "is the host's, shared with the CPU"},
           {Status::estimated, "is an estimate"},
           {Status::partial, "is partial"},
           {Status::not_supported, "is not supported"},
           {Status::no_permission, "needs a permission that this user lacks"}}) {
    const auto indices = gpus_where(summary, [&, wanted = status](const GpuSummary& gpu) {
      return gpu.gauges.contains(field) && gpu.gauges.at(field).note == wanted;
    });
    if (!indices.empty()) notes.push_back(fmt::format("{} on {} {}.", title, name_gpus(indices), meaning));
  }
}

void add_gpu_caveats(std::vector<std::string>& notes, const Summary& summary, const GpuSummary& gpu) {
  std::uint64_t known = summary.samples;
  for (const Field field : {Field::utilization_percent, Field::memory_used_mib}) {
    if (const auto stats = gpu.stats(field)) known = std::min(known, stats->count);
  }
  const int index = gpu.device.index;
  if (known < summary.samples) {
    notes.push_back(fmt::format("GPU {} has readings in {} of the {} samples.", index, known, summary.samples));
  }
  if (gpu.energy && summary.duration && gpu.energy->covered < *summary.duration * 19 / 20) {
    notes.push_back(fmt::format("The energy of GPU {} covers only {}.", index, format_duration(gpu.energy->covered)));
  }
  const std::size_t hidden =
      gpu.processes.size() - std::min(gpu.processes.size(), kMostProcessesPerGpu) + gpu.forgotten_processes;
  if (hidden > 0)
    notes.push_back(fmt::format("GPU {} had {}.", index, count_of(hidden, "more, smaller process", "es")));
}

}  // namespace

Table statistics_table(const Summary& summary) {
  Table table({{"GPU"}, {"Avg Util"}, {"Max Util"}, {"Avg Mem Used"}, {"Max Mem Used"}});
  for (const GpuSummary& gpu : summary.gpus) {
    table.add({std::to_string(gpu.device.index), stat_cell(gpu, Field::utilization_percent, &Stats::mean),
               stat_cell(gpu, Field::utilization_percent, &Stats::max),
               stat_cell(gpu, Field::memory_used_mib, &Stats::mean),
               stat_cell(gpu, Field::memory_used_mib, &Stats::max)});
  }
  return table;
}

Table activity_table(const Summary& summary) {
  Table table({{"Device"}, {"Avg Util"}, {"Avg SM Activity"}, {"Avg Tensor Activity"}, {"Avg Mem Activity"}});
  const auto add_row = [&](const std::string& name, const auto& device) {
    if (!device.stats(Field::sm_active_percent) && !device.stats(Field::tensor_active_percent) &&
        !device.stats(Field::dram_active_percent))
      return;
    const auto mean = [&](Field field) { return stat_cell(device, field, &Stats::mean); };
    table.add({name, mean(Field::utilization_percent), mean(Field::sm_active_percent),
               mean(Field::tensor_active_percent), mean(Field::dram_active_percent)});
  };
  for (const GpuSummary* gpu : summary.covered_gpus()) {
    const std::string name = name_gpus({gpu->device.index});
    add_row(name, *gpu);
    for (const InstanceSummary& instance : gpu->instances) {
      if (instance.is_covered()) add_row(fmt::format("{}, {}", name, instance.identity.label), instance);
    }
  }
  return table;
}

Table instance_table(const Summary& summary) {
  Table table({{"Device"}, {"Instance"}, {"Profile"}, {"Avg Mem Used"}, {"Max Mem Used"}, {"Mem Total"}});
  for (const GpuSummary& gpu : summary.gpus) {
    for (const InstanceSummary& instance : gpu.instances) {
      table.add({name_gpus({gpu.device.index}), instance.identity.label, instance.identity.profile,
                 stat_cell(instance, Field::memory_used_mib, &Stats::mean),
                 stat_cell(instance, Field::memory_used_mib, &Stats::max),
                 stat_cell(instance, Field::memory_total_mib, &Stats::max)});
    }
  }
  return table;
}

Table phase_table(const Summary& summary) {
  Table table({{"Phase"}, {"Time"}, {"Device"}, {"Avg Util"}, {"Max Mem Used"}, {"Energy"}});
  const auto covered = summary.covered_gpus();
  for (const Phase& phase : summary.phases) {
    const std::string name =
        ellipsize(phase.name, kLongestCommand) + (phase.times > 1 ? fmt::format(" (×{})", phase.times) : "");
    if (covered.empty()) table.add({name, format_duration(phase.duration)});
    for (const GpuSummary* gpu : covered) {
      const Usage usage = gpu->usage_in(phase);
      table.add({name, format_duration(phase.duration), name_gpus({gpu->device.index}),
                 with_unit(usage.utilization_percent.mean(), "%"), with_unit(usage.memory_mib.peak(), "MiB"),
                 energy_cell(gpu->joules_in(phase)) + (gpu->is_energy_estimated(phase) ? " (estimated)" : "")});
    }
  }
  return table;
}

Table power_table(const Summary& summary) {
  Table table({{"Device"}, {"Avg Temp"}, {"Max Temp"}, {"Avg Power"}, {"Max Power"}, {"Energy"}});
  for (const GpuSummary& gpu : summary.gpus) {
    if (!gpu.stats(Field::temperature_c) && !gpu.stats(Field::power_w) && !gpu.energy) continue;
    table.add({name_gpus({gpu.device.index}), stat_cell(gpu, Field::temperature_c, &Stats::mean),
               stat_cell(gpu, Field::temperature_c, &Stats::max), stat_cell(gpu, Field::power_w, &Stats::mean),
               stat_cell(gpu, Field::power_w, &Stats::max), energy_with_method(gpu.energy)});
  }
  return table;
}

Table command_table(const Summary& summary) {
  Table table({{"Device"}, {"Its Avg Util"}, {"Its Max Mem"}, {"Others' Avg Util"}, {"Others' Max Mem"}});
  for (const GpuSummary& gpu : summary.gpus) {
    if (gpu.command_use != CommandUse::used) continue;
    table.add({name_gpus({gpu.device.index}), with_unit(gpu.by_command.utilization_percent.mean(), "%"),
               with_unit(gpu.by_command.memory_mib.peak(), "MiB"),
               with_unit(gpu.by_others.utilization_percent.mean(), "%"),
               with_unit(gpu.by_others.memory_mib.peak(), "MiB")});
  }
  return table;
}

Table process_table(const Summary& summary) {
  Table table({{"Device"}, {"PID"}, {"User"}, {"Avg Util"}, {"Max Mem"}, {.title = "Command", .holds_commands = true}});
  for (const GpuSummary& gpu : summary.gpus) {
    for (const ProcessUse& use : std::span(gpu.processes).first(std::min(gpu.processes.size(), kMostProcessesPerGpu))) {
      table.add({name_gpus({gpu.device.index}), std::to_string(use.pid), owner_of(use),
                 with_unit(use.usage.utilization_percent.mean(), "%"), with_unit(use.usage.memory_mib.peak(), "MiB"),
                 command_of(use)});
    }
  }
  table.shorten_commands(kLongestCommand);
  return table;
}

std::string describe_moment(const SamplePosition& position) {
  if (position.time) return format_local(*position.time);
  return position.elapsed ? "after " + format_duration(*position.elapsed)
                          : fmt::format("sample {}", position.sample + 1);
}

std::string describe_repeats(const Finding& finding) {
  return fmt::format("the {} of {} times in {}", finding.weight > 0 ? "worst" : "first", finding.count,
                     describe_length(finding.repeats));
}

std::string describe(const Finding& finding) {
  const std::string line = fmt::format("{}: {}", describe_moment(finding.span.start), finding.message);
  return finding.count == 1 ? line : fmt::format("{} ({})", line, describe_repeats(finding));
}

std::vector<std::string> command_remarks(const Summary& summary) {
  if (summary.start.command.empty()) return {};
  const auto& exit = summary.end.exit;
  const std::string_view unended = summary.is_still_going ? "is still running" : "had not ended when monitoring did";
  const std::string ending =
      exit ? fmt::format("exited with status {} after {}", exit->status, format_duration(exit->run_time))
           : std::string(unended);
  std::vector<std::string> remarks{fmt::format("Ran: {}", shorten_command(summary.start.command, 200)),
                                   fmt::format("It {}.", ending)};

  const auto with_use = [&](CommandUse use) {
    return gpus_where(summary, [&](const GpuSummary& gpu) {
      const bool was_read = gpu.stats(Field::utilization_percent) || gpu.stats(Field::memory_used_mib);
      return gpu.command_use == use && was_read;
    });
  };
  if (const auto unused = with_use(CommandUse::unused); !unused.empty()) {
    remarks.push_back(
        fmt::format("None of its processes was seen on {}, so events there are left out.", name_gpus(unused)));
  }
  for (const GpuSummary& gpu : summary.gpus) add_instance_remark(remarks, gpu);
  if (const auto unknown = with_use(CommandUse::unknown); !unknown.empty()) {
    remarks.push_back(fmt::format(
        "Attribution was impossible on {}: the driver named no processes, or ones that are unknown here (as in a "
        "container). The figures there are for everyone's use together.",
        name_gpus(unknown)));
  }
  return remarks;
}

std::vector<std::string> caveats(const Summary& summary) {
  std::vector<std::string> notes;
  if (summary.is_still_going) notes.emplace_back(kStillGoingNote);
  if (const auto missing = summary.unobserved_time())
    notes.push_back(fmt::format("The figures are partial: the command ran for {} without being sampled.",
                                format_duration(*missing)));
  if (const Gaps& gaps = summary.gaps; gaps.count > 0) {
    notes.push_back(fmt::format("Nothing was observed for {}, in {} from {} to {}.", format_duration(gaps.total),
                                gaps.count == 1 ? "a gap" : count_of(gaps.count, "gap") + ", the longest",
                                describe_moment(gaps.longest.start), describe_moment(gaps.longest.end)));
  }
  add_field_caveats(notes, summary, Field::utilization_percent, "Utilization");
  add_field_caveats(notes, summary, Field::memory_used_mib, "Memory use");
  for (const GpuSummary& gpu : summary.gpus) add_gpu_caveats(notes, summary, gpu);
  const auto unread = gpus_where(summary, [](const GpuSummary& gpu) { return gpu.unread_samples > 0; });
  if (const auto worst = std::ranges::max_element(summary.gpus, {}, &GpuSummary::unread_samples); !unread.empty()) {
    notes.push_back(fmt::format("{} could not be read in {}: {}.", name_gpus(unread),
                                count_of(worst->unread_samples, "sample"), worst->unread_because));
  }
  const auto brief =
      gpus_where(summary, [](const GpuSummary& gpu) { return gpu.leak_verdict == LeakVerdict::too_short; });
  if (!brief.empty())
    notes.push_back(fmt::format("The run was too short to judge memory leaks on {}.", name_gpus(brief)));
  const auto hidden =
      gpus_where(summary, [](const GpuSummary& gpu) { return gpu.leak_verdict == LeakVerdict::hidden; });
  if (!hidden.empty())
    notes.push_back(fmt::format("Memory was taken in advance on {}, which would hide a leak.", name_gpus(hidden)));
  for (std::string& note : job_caveats(summary)) notes.push_back(std::move(note));
  for (std::string& note : probe_caveats(summary)) notes.push_back(std::move(note));
  if (summary.end.missed_ticks > 0) {
    notes.push_back(fmt::format("Missed {}: sampling was suspended or could not keep up.",
                                count_of(summary.end.missed_ticks, "tick")));
  }
  return notes;
}

}  // namespace gpuvane
