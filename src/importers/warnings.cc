#include "importers/warnings.h"

#include <algorithm>
#include <utility>

#include <fmt/format.h>

#include "base/text.h"

namespace gpuvane::importers {
namespace {

constexpr std::size_t kMaxMessages = 16;
constexpr std::size_t kQuoteWidth = 60;

std::string describe_first(const ProblemTally& tally) {
  return fmt::format("{} line {}: {}", tally.count == 1 ? "at" : "the first at", tally.first_line, tally.first_text);
}

}  // namespace

std::string quote(std::string_view text) {
  return fmt::format("'{}'", ellipsize(printable(trim(text).substr(0, 4 * kQuoteWidth)), kQuoteWidth));
}

void ProblemTally::add(std::size_t line, std::string_view text, std::size_t times) {
  if (count == 0 || line < first_line) {
    first_line = line;
    first_text = quote(text);
  }
  count += times;
}

void Warnings::add(std::string message) {
  if (messages_.size() < kMaxMessages && std::ranges::find(messages_, message) == messages_.end()) {
    messages_.push_back(std::move(message));
  }
}

void Warnings::add_unread_columns(std::span<const std::string_view> headings, std::string_view advice) {
  if (headings.empty()) return;
  std::string names;
  for (const std::string_view heading : headings) names.append(names.empty() ? "" : ", ").append(quote(heading));
  add(fmt::format("did not read the column{} {}{}{}", headings.size() == 1 ? "" : "s", names,
                  advice.empty() ? "" : "; ", advice));
}

std::vector<std::string> Warnings::all() const {
  std::vector<std::string> all = messages_;
  if (skipped_lines.count > 0) {
    all.push_back(
        fmt::format("skipped {}, {}", count_of(skipped_lines.count, "unreadable line"), describe_first(skipped_lines)));
  }
  if (impossible_values.count > 0) {
    all.push_back(fmt::format("ignored {}, {}", count_of(impossible_values.count, "impossible value"),
                              describe_first(impossible_values)));
  }
  return all;
}

}  // namespace gpuvane::importers
