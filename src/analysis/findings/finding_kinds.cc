#include "analysis/findings/finding_kinds.h"

#include <array>
#include <cstddef>
#include <vector>

namespace gpuvane {
namespace {

#define GPUVANE_ROW(name, make_detector, runs_on, reported, evidence, precondition, chart) \
  FindingKindInfo{FindingKind::name,                                                       \
                  #name,                                                                   \
                  make_detector,                                                           \
                  FindingKindInfo::RunsOn::runs_on,                                        \
                  FindingKindInfo::Reported::reported,                                     \
                  evidence,                                                                \
                  FindingKindInfo::Precondition::precondition,                             \
                  FindingKindInfo::Chart::chart},
constexpr std::array kFindingKinds{GPUVANE_FINDING_KIND_TABLE(GPUVANE_ROW)};
#undef GPUVANE_ROW

bool is_in_summaries(const FindingKindInfo& row) { return row.reported != FindingKindInfo::Reported::live_only; }

}  // namespace

std::span<const FindingKindInfo> finding_kinds() { return kFindingKinds; }

const FindingKindInfo& info(FindingKind kind) { return kFindingKinds.at(static_cast<std::size_t>(kind)); }

std::string_view kind_name(FindingKind kind) { return info(kind).name; }

std::span<const std::string_view> all_kind_names() {
  static const std::vector<std::string_view> names = [] {
    std::vector<std::string_view> found;
    for (const FindingKindInfo& row : kFindingKinds) {
      if (is_in_summaries(row)) found.push_back(row.name);
    }
    return found;
  }();
  return names;
}

std::optional<FindingKind> find_kind(std::string_view name) {
  for (const FindingKindInfo& row : kFindingKinds) {
    if (row.name == name && is_in_summaries(row)) return row.kind;
  }
  return std::nullopt;
}

}  // namespace gpuvane
