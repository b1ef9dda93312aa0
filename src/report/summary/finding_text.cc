#include "report/summary/finding_text.h"

#include <algorithm>

#include <fmt/ranges.h>

#include "base/text.h"
#include "text/stack_text.h"

namespace gpuvane {
namespace {

constexpr std::size_t kMostStackGroups = 6;
constexpr std::size_t kMostOwnFrames = 3;
constexpr std::size_t kMostLinesInText = 3;

// The innermost frame, and then the user's own that led to it. The frames of libraries between them would fill a page.
std::string outline(const Stack& stack) {
  if (stack.empty()) return "unknown";
  std::vector<std::string> frames{describe_frame(stack.front())};
  Stack rest(stack.begin() + 1, stack.end());
  while (frames.size() <= kMostOwnFrames) {
    const StackFrame* const own = find_user_frame(rest);
    if (own == nullptr) break;
    frames.push_back(describe_frame(*own));
    rest.erase(rest.begin(), rest.begin() + (own - rest.data()) + 1);
  }
  return fmt::to_string(fmt::join(frames, ", from "));
}

void add_stacks(std::vector<FindingPart>& parts, const std::vector<ProcessStack>& stacks) {
  const std::vector<StackGroup> groups = group_equal_stacks(stacks);
  for (const StackGroup& group : std::span(groups).first(std::min(groups.size(), kMostStackGroups)))
    parts.push_back({name_members(group), outline(group.frames)});
  if (groups.size() > kMostStackGroups)
    parts.push_back({"Others", fmt::format("The JSON has all {} different stacks.", groups.size())});
}

}  // namespace

std::string describe_memory_lines(std::span<const HeldLine> lines) {
  std::vector<std::string> texts;
  for (const auto& [memory, mib_per_min] : lines.first(std::min(lines.size(), kMostLinesInText))) {
    texts.push_back(fmt::format("{} holds {} in {}{}", describe_frame(memory.where), describe_mib(memory.mib),
                                count_of(memory.blocks, "block"),
                                mib_per_min ? " and grew by " + describe_mib_per_min(*mib_per_min) : ""));
  }
  return fmt::to_string(fmt::join(texts, "; "));
}

std::string describe_waiting_lines(std::span<const LineShare> lines) {
  std::vector<std::string> texts;
  for (const LineShare& line : lines.first(std::min(lines.size(), kMostLinesInText)))
    texts.push_back(fmt::format("{} at {}", describe_share(line.share), describe_frame(line.frame)));
  return fmt::to_string(fmt::join(texts, "; "));
}

std::vector<FindingPart> finding_parts(const Finding& finding) {
  std::vector<FindingPart> parts{{"Cause", finding.cause},
                                 {"Where", finding.where ? describe_frame(*finding.where) : ""},
                                 {"Live tensors", describe_memory_lines(finding.memory_lines)},
                                 {"Try", finding.advice},
                                 {"Evidence", finding.evidence}};
  std::erase_if(parts, [](const FindingPart& part) { return part.text.empty(); });
  add_stacks(parts, finding.stacks);
  return parts;
}

std::vector<std::string> finding_sentences(const Finding& finding) {
  std::vector<std::string> sentences;
  for (const auto& [label, text] : finding_parts(finding)) sentences.push_back(fmt::format("{}: {}", label, text));
  if (!finding.lines.empty()) sentences.push_back("Waiting time by line: " + describe_waiting_lines(finding.lines));
  return sentences;
}

}  // namespace gpuvane
