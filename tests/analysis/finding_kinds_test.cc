#include "analysis/findings/finding_kinds.h"

#include <fmt/format.h>
#include <gmock/gmock.h>

#include "analysis/checks/check.h"
#include "base/file.h"

namespace gpuvane {
namespace {

TEST(FindingKinds, EachHasItsLineInTheDocs) {
  const std::string page = read_file(FINDINGS_PAGE, 1 << 20).value_or("");
  for (const FindingKindInfo& kind : finding_kinds()) {
    EXPECT_NE(page.find(fmt::format("\n| `{}` |", kind.name)), std::string::npos) << kind.name;
  }
}

TEST(FindingKinds, OneThatNoSummaryHasCannotBeChecked) {
  EXPECT_TRUE(parse_checks("idle", /*has_baseline=*/false));
  EXPECT_FALSE(parse_checks("unused_memory", /*has_baseline=*/false));
}

}  // namespace
}  // namespace gpuvane
