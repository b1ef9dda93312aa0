#include "analysis/job/job_processes.h"
#include "base/text.h"
#include "base/units.h"
#include "tui/draw/field_sections.h"
#include "tui/draw/job_table.h"
#include "tui/draw/pages.h"
#include "tui/draw/process_tree.h"

namespace gpuvane::tui {
namespace {

constexpr std::size_t kMostChartedRanks = 16;
constexpr int kBreakdownWidth = 30;

void write_job_identity(Sheet& sheet, const Job& job) {
  if (job.identity == nullptr)
    return sheet.paragraph("The driver's pid means nothing here: it is in another pid namespace, or hidden.", kFaint);
  const ProcessIdentity& who = *job.identity;
  Pen pen(sheet.take());
  pen.add(who.name, kBold).add_whole("of " + who.user);
  if (job.pids.size() > 1) pen.add_whole(count_of(job.pids.size(), "rank"));
  if (!who.slurm_job.empty()) pen.add_whole("Slurm job " + who.slurm_job);
  if (!who.container.empty()) pen.add_whole("container " + who.container);
  sheet.paragraph(who.command, kFaint);
}

// A finding may name a process that has no GPU, such as a loader worker, or be about the whole of a recorded job.
bool is_about(const Finding& finding, const Job& job, const TreeTrack* tree) {
  if (finding.process && job.has(finding.process->pid)) return true;
  if (finding.process) return tree != nullptr && find_process(*tree->latest(), finding.process->pid) != nullptr;
  if (finding.kind == FindingKind::starved) return std::ranges::count(job.gpus, finding.gpu.value_or(-1)) > 0;
  return !finding.gpu && job.identity != nullptr && job.identity->of_command;
}

void write_breakdown(Sheet& sheet, const ProcessTrack& track) {
  const Process& process = track.latest();
  if (!process.instance.empty())
    sheet.paragraph(fmt::format("pid {} runs in {}", process.pid, process.instance), kFaint);
  if (!process.breakdown || track.is_out_of_sight()) return;
  const std::string engines = fmt::format("Engines of GPU {}, pid {}", track.gpu(), process.pid);
  std::array<Section, 2> sections{{{engines}, {"Resident memory"}}};
  for (const auto& [load, busy_percent] : process.breakdown->engines)
    sections[0].entries.emplace_back(Text{std::string(label_of(load)), kFaint}, Text{with_unit(busy_percent, "%")});
  for (const MemoryRegion& region : process.breakdown->regions) {
    if (!region.resident) continue;
    const double mib = static_cast<double>(*region.resident) / kBytesPerMib;
    sections[1].entries.emplace_back(Text{region.name, kFaint}, Text{with_unit(mib, "MiB")});
  }
  sheet.sections(sections, kBreakdownWidth, Align::right);
}

}  // namespace

void write_job_page(Sheet& sheet, const Scene& scene, const View& view) {
  const std::vector<Job> jobs = all_jobs(scene, !view.shows_ranks);
  const auto row = row_of(jobs, view);
  if (!row) return sheet.paragraph(fmt::format("pid {} is not using a GPU now.", view.pid.value_or(0)), kFaint);
  const Job& job = jobs[*row];
  write_job_identity(sheet, job);
  const TreeTrack* const tree = tree_of(scene, job);
  for (const Finding& finding : scene.findings) {
    if (is_about(finding, job, tree)) write_finding(sheet, finding);
  }

  std::vector<Job> ranks;
  std::vector<Subject> subjects;
  for (const ProcessTrack* track : job.tracks) {
    ranks.push_back(make_job(scene, {track}));
    if (!track->charts() || subjects.size() == kMostChartedRanks) continue;
    const bool has_one_rank_per_gpu = job.tracks.size() == job.gpus.size();
    subjects.push_back(
        {has_one_rank_per_gpu ? fmt::format("GPU {}", track->gpu()) : std::to_string(track->latest().pid),
         {{&track->charts()->utilization, Field::utilization_percent},
          {&track->charts()->memory_mib, Field::memory_used_mib}}});
  }
  sheet.skip();
  draw_job_table(sheet.take(static_cast<int>(ranks.size() + 1)), scene, ranks);
  for (const ProcessTrack* track : job.tracks) write_breakdown(sheet, *track);
  write_process_tree(sheet, scene, job);
  sheet.plots(subjects, scene.model, view.zoom);
}

}  // namespace gpuvane::tui
