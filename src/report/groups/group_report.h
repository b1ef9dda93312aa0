#pragma once

// The reports of `bench`, and of `compare` on groups of recordings. Each opens with the answer.

#include <functional>
#include <string>
#include <vector>

#include "analysis/groups/group_comparison.h"
#include "report/html/page.h"
#include "text/json_writer.h"

namespace gpuvane {

// What the command that made the runs has to add. All text is printable.
struct GroupReport {
  const GroupComparison& comparison;
  std::string kind;                             // "GPU benchmark"
  std::string setting;                          // a sentence on how the runs were made, or nothing
  std::vector<std::string> notes;               // sentences; those on missing verdicts are added to them
  std::function<void(JsonWriter&)> write_json;  // writes more members of the outermost object; may be empty
};

// "B is slower than A, taking 9.8% more time (8.1% to 11.6%); its peak GPU memory is 25% higher."
std::string group_answer(const GroupComparison& comparison);

std::string group_text(const GroupReport& report, std::size_t width);
std::string group_markdown(const GroupReport& report);
std::string group_json(const GroupReport& report);
std::string group_html(const GroupReport& report);

// The content of that page, for a caller that adds to it. It points into the report.
html::PageContent group_page(const GroupReport& report);

}  // namespace gpuvane
