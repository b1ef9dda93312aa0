#include "report/compare/comparison_report.h"
#include "text/markdown.h"

namespace gpuvane {

std::string comparison_markdown(const Comparison& comparison) {
  using namespace markdown;
  const std::vector<std::string> serious = serious_findings(comparison);
  const Table findings = finding_comparison_table(comparison);
  return "## GPU Run Comparison\n" + spaced(comparison_table(comparison)) +
         section("Findings",
                 findings.empty() ? "None.\n" : spaced(findings) + (serious.empty() ? "" : '\n' + bullets(serious))) +
         section("Phases", spaced(phase_comparison_table(comparison))) +
         section("Notes", bullets(comparison_caveats(comparison)));
}

}  // namespace gpuvane
