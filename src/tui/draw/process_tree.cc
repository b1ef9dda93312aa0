#include "tui/draw/process_tree.h"

#include <algorithm>
#include <map>
#include <ranges>

#include "analysis/job/job_processes.h"
#include "base/text.h"
#include "base/units.h"
#include "text/stack_text.h"
#include "tui/value_sum.h"

namespace gpuvane::tui {
namespace {

// In a larger tree, the loader workers of one parent share a row.
constexpr std::size_t kLargestUnfoldedTree = 12;
constexpr std::size_t kDeepestIndent = 6;
constexpr std::size_t kMostShownStacks = 8;
constexpr std::size_t kInnermostFrames = 6;
constexpr std::size_t kMostShownFrames = 14;
constexpr Duration kOldReading = 3s;

using Siblings = std::vector<const JobProcess*>;

Value sum_of(const Siblings& processes, const auto& number_of) {
  ValueSum sum;
  for (const JobProcess* process : processes) sum.add(number_of(*process));
  return sum.total();
}

Text activity_cell(const Siblings& processes) {
  std::map<Activity, int> counts;
  for (const JobProcess* process : processes) ++counts[process->activity];
  const Activity commonest =
      std::ranges::max_element(counts, {}, [](const auto& entry) { return entry.second; })->first;
  return commonest == Activity::unknown ? reading({}) : Text{std::string(activity_name(commonest))};
}

std::string role_cell(const JobProcess& process) {
  if (process.role == ProcessRole::other) return "";
  const std::string role(process.role == ProcessRole::loader_worker ? "worker" : role_name(process.role));
  return process.role == ProcessRole::rank && process.rank ? fmt::format("{} {}", role, *process.rank) : role;
}

GridRow tree_row(const JobRates& rates, const Siblings& processes, std::size_t depth) {
  const auto rate = [&](Field field, double factor) {
    return reading(sum_of(processes, [&](const JobProcess& process) {
      const auto per_second = rates.per_second(process, field);
      return per_second ? std::optional(*per_second * factor) : std::nullopt;
    }));
  };
  const auto level = [&](Field field) {
    return reading(sum_of(processes, [&](const JobProcess& process) { return process.metrics.number(field); }));
  };
  const JobProcess& first = *processes.front();
  const double mean_percent = 100 / static_cast<double>(processes.size());
  std::string name(2 * std::min(depth, kDeepestIndent), ' ');
  if (processes.size() > 1) name += fmt::format("{}× ", processes.size());
  return {{std::to_string(first.pid)},         {role_cell(first)},         rate(Field::running_s, mean_percent),
          rate(Field::queued_s, mean_percent), activity_cell(processes),   rate(Field::read_mib, 1),
          rate(Field::written_mib, 1),         level(Field::resident_mib), level(Field::proportional_mib),
          {name + first.identity->name}};
}

// Each process comes after its parent. One whose parent is not in the job starts a tree of its own.
std::vector<GridRow> tree_rows(const TreeTrack& tree) {
  const JobSample& job = *tree.latest();
  std::map<int, std::vector<Siblings>> children;
  for (const JobProcess& process : job.processes) {
    std::vector<Siblings>& rows = children[find_process(job, process.parent) != nullptr ? process.parent : -1];
    const bool folds = job.processes.size() > kLargestUnfoldedTree && process.role == ProcessRole::loader_worker;
    const auto workers = std::ranges::find(rows, process.role, [](const Siblings& row) { return row.front()->role; });
    (folds && workers != rows.end() ? *workers : rows.emplace_back()).push_back(&process);
  }
  std::vector<std::pair<const Siblings*, std::size_t>> pending;
  const auto add_children = [&](int parent, std::size_t depth) {
    const std::vector<Siblings>& rows = children[parent];
    for (const Siblings& row : std::views::reverse(rows)) pending.emplace_back(&row, depth);
  };
  std::vector<GridRow> rows;
  // The count ends the walk in a damaged recording, whose parents may form a ring.
  for (add_children(-1, 0); !pending.empty() && rows.size() < job.processes.size();) {
    const auto [processes, depth] = pending.back();
    pending.pop_back();
    rows.push_back(tree_row(tree.rates(), *processes, depth));
    for (const JobProcess* process : *processes) add_children(process->pid, depth + 1);
  }
  return rows;
}

void write_limits(Sheet& sheet, const Metrics& metrics) {
  std::array<Section, 2> sections{{{"CPU limits"}, {"Host memory"}}};
  const auto add = [&](Section& section, std::string name, Field field, std::string_view unit, int decimals = 0) {
    const Value value = metrics[field];
    const bool is_limit = field == Field::cpu_limit_cores || field == Field::memory_limit_mib;
    Text text{mark_of(value.status()) + with_unit(value.number(), unit, decimals)};
    if (!value.number()) text = {is_limit && value.status() == Status::not_supported ? "none" : text.words, kFaint};
    section.entries.emplace_back(Text{std::move(name), kFaint}, std::move(text));
  };
  add(sections[0], "Allowed cores", Field::allowed_cores, "");
  add(sections[0], "Quota, in cores", Field::cpu_limit_cores, "", 2);
  if (metrics.number(Field::cpu_limit_cores)) add(sections[0], "Throttled so far", Field::throttled_s, "s", 1);
  add(sections[1], "In use", Field::proportional_mib, "MiB");
  add(sections[1], "Limit", Field::memory_limit_mib, "MiB");
  add(sections[1], "Left", Field::memory_left_mib, "MiB");
  const auto shm_total = metrics.number(Field::shm_total_mib);
  add(sections[1], shm_total ? "/dev/shm, of " + with_unit(shm_total, "MiB") : "/dev/shm", Field::shm_used_mib, "MiB");
  add(sections[1], "OOM kills in its cgroup", Field::oom_kills, "");
  sheet.sections(sections, 36, Align::right);
}

// A long stack keeps its innermost frames, and the user's own among the rest.
void write_frames(Sheet& sheet, const Stack& frames, int indent) {
  const StackFrame* const own = find_user_frame(frames);
  const std::size_t own_at = own != nullptr ? own - frames.data() : 0;
  const std::size_t resumes_at = std::max(own_at, kInnermostFrames);
  const auto write_range = [&](std::size_t from, std::size_t count, std::size_t end) {
    for (std::size_t i = from; i < std::min(from + count, end); ++i)
      sheet.take().write(indent, 0, describe_frame(frames[i]), &frames[i] == own ? kBold : Style());
    if (from + count < end) sheet.take().write(indent, 0, "… " + count_of(end - from - count, "more frame"), kFaint);
  };
  write_range(0, kInnermostFrames, std::min(resumes_at, frames.size()));
  write_range(resumes_at, kMostShownFrames - kInnermostFrames, frames.size());
}

// " at 10:03:12" for a reading that is no longer current, and else nothing.
std::string when_read(const Scene& scene, const SamplePosition& read_at) {
  const auto now = scene.model.now().time;
  return now && read_at.time && *now - *read_at.time > kOldReading ? " at " + time_of(read_at) : "";
}

void write_tree_stacks(Sheet& sheet, const Scene& scene, const TreeTrack& tree, const Job& job) {
  std::vector<ProcessStack> stacks;
  const SamplePosition* oldest = nullptr;
  for (const auto& [pid, seen] : tree.stacks()) {
    if (!job.has(pid)) continue;
    stacks.push_back({pid, find_process(*tree.latest(), pid)->rank, *seen.frames});
    if (oldest == nullptr || seen.at.sample < oldest->sample) oldest = &seen.at;
  }
  sheet.heading("Python stack" + (oldest != nullptr ? when_read(scene, *oldest) : ""));
  write_stacks(sheet, stacks);
  if (stacks.size() == job.pids.size()) return;
  if (!tree.why_no_stacks().empty()) return sheet.paragraph("Not read: " + tree.why_no_stacks(), kFaint);
  if (!stacks.empty()) return;
  sheet.paragraph(scene.playback ? "None was recorded so far. Stacks are read while a GPU waits or a hang is suspected."
                                 : "None so far: it may not be running Python.",
                  kFaint);
}

}  // namespace

const TreeTrack* tree_of(const Scene& scene, const Job& job) {
  const TreeTrack& tree = scene.tree != nullptr ? *scene.tree : scene.model.tree();
  const auto is_in_tree = [&](int pid) { return find_process(*tree.latest(), pid) != nullptr; };
  return tree.latest() != nullptr && std::ranges::any_of(job.pids, is_in_tree) ? &tree : nullptr;
}

void write_stacks(Sheet& sheet, std::span<const ProcessStack> stacks, int indent) {
  const std::vector<StackGroup> groups = group_equal_stacks(stacks);
  for (const StackGroup& group : std::span(groups).first(std::min(groups.size(), kMostShownStacks))) {
    sheet.paragraph(name_members(group), kFaint, indent);
    write_frames(sheet, group.frames, indent + 2);
  }
  if (groups.size() > kMostShownStacks)
    sheet.paragraph("And " + count_of(groups.size() - kMostShownStacks, "other stack"), kFaint, indent);
}

void write_process_tree(Sheet& sheet, const Scene& scene, const Job& job) {
  if (!scene.why_no_tree.empty()) {
    sheet.heading("Processes");
    return sheet.paragraph(scene.why_no_tree, kFaint);
  }
  const TreeTrack* const tree = tree_of(scene, job);
  if (tree == nullptr) return;
  using enum Align;
  const auto columns = std::to_array<GridColumn>({{"PID", right, 5},
                                                  {"ROLE"},
                                                  {"RUN%", right},
                                                  {"QUEUE%", right, 0, 10, 1},
                                                  {"STATE", left, 7},
                                                  {"RD/s", right, 0, 10, 3},
                                                  {"WR/s", right, 0, 10, 5},
                                                  {"RSS", right, 5, 10, 4},
                                                  {"PSS", right, 5, 10, 2},
                                                  {"NAME"}});
  sheet.heading(fmt::format("Processes{}, in MiB", when_read(scene, tree->read_at())));
  sheet.grid(columns, tree_rows(*tree));
  if (tree->latest()->is_truncated) sheet.paragraph(fmt::format("Only {} are followed.", kMaxJobProcesses), kFaint);
  write_tree_stacks(sheet, scene, *tree, job);
  write_limits(sheet, tree->latest()->metrics);
}

}  // namespace gpuvane::tui
