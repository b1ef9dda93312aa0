#include "report/groups/group_tables.h"
#include "text/markdown.h"
#include "text/paragraph.h"

namespace gpuvane {
namespace {

Table group_main_table(const GroupComparison& comparison) {
  return comparison.groups.size() > 1 ? group_changes_table(comparison) : group_spreads_table(comparison);
}

}  // namespace

std::string group_text(const GroupReport& report, std::size_t width) {
  std::string text = indented_paragraph(group_answer(report.comparison), 0, width);
  // Only commands are cut to the width. A verdict that runs over is better than one that is cut off.
  text += '\n' + group_commands_table(report.comparison).text(width);
  text += '\n' + group_main_table(report.comparison).text();
  text += '\n' + indented_paragraph(group_caption(report), 0, width);
  for (const std::string& note : group_notes(report)) text += indented_paragraph(note, 0, width);
  return text;
}

std::string group_markdown(const GroupReport& report) {
  using namespace markdown;
  const std::string notes = bullets(group_notes(report));
  return fmt::format("## {}\n\n**{}**\n{}{}\n{}\n{}{}", report.kind, escape_markdown(group_answer(report.comparison)),
                     spaced(group_commands_table(report.comparison)), spaced(group_main_table(report.comparison)),
                     escape_markdown_block(group_caption(report)), notes.empty() ? "" : "\n", notes);
}

}  // namespace gpuvane
