#include "tui/draw/notices.h"
#include "tui/draw/pages.h"
#include "tui/draw/process_tree.h"

namespace gpuvane::tui {

void write_finding(Sheet& sheet, const Finding& finding) {
  constexpr int kIndent = 2;
  sheet.skip();
  draw_finding(sheet.take(), finding);
  if (!finding.cause.empty()) sheet.paragraph(finding.cause, {}, kIndent);
  if (finding.where) sheet.paragraph("At " + describe_frame(*finding.where), kBold, kIndent);
  sheet.paragraph(finding.advice, {}, kIndent);
  sheet.paragraph(fmt::format("Since {}. {}", time_of(finding.span.start), finding.evidence), kFaint, kIndent);
  write_stacks(sheet, finding.stacks, kIndent);
}

void write_findings_page(Sheet& sheet, const Scene& scene) {
  sheet.heading("Findings");
  if (scene.findings.empty()) sheet.paragraph("None at present.", kFaint);
  for (const Finding& finding : scene.findings) write_finding(sheet, finding);

  const auto& past = scene.fleet != nullptr ? scene.fleet->past_findings : scene.model.findings().past();
  if (!past.empty()) sheet.heading("Over");
  for (const Finding& finding : past) {
    const Pane line = sheet.take();
    const int x = line.write(0, 0, fmt::format("{} to {}  ", time_of(finding.span.start), time_of(finding.span.end)));
    draw_finding(line.within({x, 0, line.width() - x, 1}), finding);
    line.restyle(kFaint);
  }
}

}  // namespace gpuvane::tui
