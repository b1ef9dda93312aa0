#include "report/charts/memory_stack.h"

#include <map>

#include "base/command_text.h"
#include "base/text.h"
#include "report/cells.h"

namespace gpuvane::charts {
namespace {

constexpr std::size_t kLongestCommand = 40;
constexpr std::size_t kLongestUser = 16;

std::string label_of(const ProcessSeries& process) {
  if (!process.identity) return "unknown process";
  const std::string command = shorten_command(short_command(*process.identity), kLongestCommand);
  const std::string& user = process.identity->user;
  return user.empty() ? command : fmt::format("{} · {}", command, ellipsize(user, kLongestUser));
}

std::string name_of(const ProcessSeries& process) { return fmt::format("{} · pid {}", label_of(process), process.pid); }

}  // namespace

MemoryStack::MemoryStack(const std::vector<const GpuSeries*>& gpus) {
  std::map<std::pair<std::string, int>, ProcessGroup> jobs;
  for (const GpuSeries* gpu : gpus) {
    std::map<std::string, int> namesakes;
    for (const ProcessSeries& process : gpu->processes) {
      const std::string label = label_of(process);
      ProcessGroup& job = jobs.try_emplace({label, namesakes[label]++}, ProcessGroup{.label = label}).first->second;
      job.peak_mib = std::max(job.peak_mib, process.peak_mib);
      job.members.push_back(&process);
    }
  }
  for (auto& [key, job] : jobs) jobs_.push_back(std::move(job));
  std::ranges::stable_sort(jobs_, std::greater(), &ProcessGroup::peak_mib);
}

std::vector<Trace> MemoryStack::layers(const GpuSeries& gpu, std::size_t slots) const {
  std::vector<Trace> layers;
  layers.reserve(gpu.processes.size() + 1);
  for (const ProcessSeries& process : gpu.processes) {
    layers.push_back({.shape = Trace::Shape::layer, .name = name_of(process), .color = color_of(process)});
  }
  layers.push_back({.shape = Trace::Shape::layer, .name = "Not attributed", .color = "rest"});

  for (std::size_t slot = 0; slot < slots; ++slot) {
    const Bucket used = gpu.memory_mib.at(slot);
    if (!used.known()) continue;
    double rest = used.sum;
    for (std::size_t i = 0; i < gpu.processes.size(); ++i) {
      // The mean is taken over the card's samples and not the process's own, so that two processes that took turns
      // within a time slot do not seem to have held their memory at once.
      const double sum = gpu.processes[i].memory_mib.at(slot).sum;
      layers[i].series.add(slot, {.sum = sum, .count = used.count});
      rest -= sum;
    }
    layers.back().series.add(slot, {.sum = std::max(rest, 0.0), .count = used.count});
  }
  return layers;
}

std::vector<LegendEntry> MemoryStack::legend() const {
  std::vector<LegendEntry> legend;
  for (const ProcessGroup& job : std::span(jobs_).first(std::min(jobs_.size(), kPaletteSize))) {
    const bool has_one_pid = std::ranges::all_of(
        job.members, [&](const ProcessSeries* member) { return member->pid == job.members[0]->pid; });
    legend.push_back({palette_color(legend.size()), has_one_pid ? name_of(*job.members[0]) : job.label});
  }
  if (jobs_.size() > kPaletteSize) legend.push_back({"minor", "Smaller processes"});
  if (!jobs_.empty()) legend.push_back({"rest", "Not attributed"});
  return legend;
}

std::string MemoryStack::color_of(const ProcessSeries& process) const {
  for (std::size_t i = 0; i < std::min(jobs_.size(), kPaletteSize); ++i) {
    if (std::ranges::count(jobs_[i].members, &process) > 0) return palette_color(i);
  }
  return "minor";
}

}  // namespace gpuvane::charts
