
#include "report/usage/usage_report.h"
#include "report/usage/usage_tables.h"
#include "text/paragraph.h"

namespace gpuvane {

std::string usage_text(const UsageReport& report, std::size_t width) {
  std::string notes;
  for (const std::string& note : usage_notes(report)) notes += indented_paragraph(note, 0, width);
  if (report.cards.empty()) return notes;

  std::string text =
      indented_paragraph(fmt::format("{}, {}: {} observed", usage_title(report), describe_window(report.window),
                                     observed_cell(report.observed_percent())),
                         0, width);
  const Table users = usage_by_user_table(report);
  text += '\n' + (users.empty() ? "Nobody was seen to hold a card.\n" : users.text(width));
  text += '\n' + usage_by_card_table(report).text(width);
  const Table idle = idle_holders_table(report);
  text +=
      "\nWho holds an idle card now?\n" + (idle.empty() ? describe_no_idle_holders(report) + '\n' : idle.text(width));
  return notes.empty() ? text : text + '\n' + notes;
}

}  // namespace gpuvane
