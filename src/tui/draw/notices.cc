#include "tui/draw/notices.h"

#include <algorithm>

#include "base/command_text.h"
#include "base/duration_text.h"
#include "tui/draw/words.h"
#include "tui/model/commands.h"

namespace gpuvane::tui {
namespace {

void draw_queue_entry(const Pane& line, const Scene& scene, const QueuedJob& entry) {
  Pen pen(line);
  pen.add("□ ", {Ink::reserved}).add(entry.holder.user, {Ink::reserved, Face::bold});
  pen.add(fmt::format(" has waited {} for {}", time_since(scene, entry.since),
                      describe_demand(entry.num_gpus, entry.reserved_mib)),
          {Ink::reserved});
  pen.add("  ").add_command(without_program_directory(entry.holder.command), kFaint);
}

}  // namespace

void draw_finding(const Pane& line, const Finding& finding) {
  const Ink ink = ink_of(finding.severity);
  Pen pen(line);
  pen.add("◆ ", {ink, Face::bold});
  // A finding that a replay takes from the run's summary has only its message, which names the GPU itself.
  if (finding.brief.empty()) {
    pen.add(finding.message, {ink});
  } else {
    pen.add((finding.gpu ? finding.scope()->name() : "Job") + "  ", {ink, Face::bold}).add(finding.brief, {ink});
  }
  if (!finding.process) return;
  pen.add(fmt::format("  pid {}", finding.process->pid), kFaint);
  if (const auto& who = finding.process->identity)
    pen.add(fmt::format(" {}: ", who->user), kFaint).add_command(brief_command(*who), kFaint);
}

std::string time_since(const Scene& scene, WallTime then) {
  const auto now = scene.model.now().time;
  return now ? format_duration(std::max<Duration>(*now - then, 0s) / 1s * 1s, DurationStyle::narrow) : "";
}

void draw_notices(const Pane& pane, const Scene& scene) {
  const int lines = pane.height();
  const auto queue = static_cast<int>(scene.queue.size());
  const int findings = std::min(static_cast<int>(scene.findings.size()), lines - (queue > 0 && lines > 2 ? 1 : 0));
  const int left_out = notice_count(scene) - lines;
  const std::string more = left_out > 0 ? fmt::format(" +{} more", left_out) : "";
  for (int y = 0; y < lines; ++y) {
    const int end = y == lines - 1 ? pane.write_before(pane.width(), y, more, kBold) : pane.width();
    const Pane line = pane.within({0, y, end, 1});
    if (y < findings) {
      draw_finding(line, scene.findings[y]);
    } else if (y - findings < queue) {
      draw_queue_entry(line, scene, scene.queue[y - findings]);
    }
  }
}

}  // namespace gpuvane::tui
