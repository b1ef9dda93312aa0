#include "report/compare/comparison_report.h"
#include "text/markdown.h"

namespace gpuvane {

std::string comparison_markdown(const Comparison& comparison) {
  using namespace markdown;
  const std::vector<std::string> serious = serious_findings(comparison);
  const Table findings = finding_comparison_table(comparison);
  return fmt::format("## GPU Run Comparison\n\n{}\n{}\n{} {}\n", escape_markdown_block(comparison_answer(comparison)),
                     spaced(comparison_table(comparison)), escape_markdown(describe_whose_figures(comparison)),
                     kSingleRunsNote) +
         section("Findings",
                 findings.empty() ? "None.\n" : spaced(findings) + (serious.empty() ? "" : '\n' + bullets(serious))) +
         section("Phases", spaced(phase_comparison_table(comparison))) +
         section("Notes", bullets(comparison_caveats(comparison)));
}

}  // namespace gpuvane
