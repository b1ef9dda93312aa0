#include "importers/columns/headings.h"

#include <algorithm>
#include <array>
#include <span>
#include <string>
#include <vector>

#include "base/text.h"
#include "base/units.h"
#include "importers/columns/known_names.h"
#include "importers/table/cell_value.h"
#include "importers/text/scanner.h"

namespace gpuvane::importers {
namespace {

constexpr std::size_t kLongestHeading = 100;

// words_of() splits at a change of case, which would also split "MiB" and "mW". This tells when to join them again.
bool ends_unit(std::string_view before, std::string_view word) {
  constexpr std::array kPrefixes{"k", "m", "g", "ki", "mi", "gi"};
  return (word == "b" || word == "w" || word == "j") && std::ranges::find(kPrefixes, before) != kPrefixes.end();
}

// "memory.used [MiB]" and "memoryUsed_MiB" both give "memory", "used" and "mib".
std::vector<std::string> words_of(std::string_view heading) {
  std::vector<std::string> words;
  for (Scanner text(heading); !text.done();) {
    std::string word = lower_case(text.take_while([](char c) { return (c >= 'A' && c <= 'Z') || is_digit(c); }));
    word += text.take_while([](char c) { return (c >= 'a' && c <= 'z') || is_digit(c); });
    if (word.empty()) {
      if (text.peek() == '%') words.emplace_back("%");
      text.take(text.peek());
    } else if (!words.empty() && ends_unit(words.back(), word)) {
      words.back() += word;
    } else {
      const bool run_together = word.starts_with("gpu") && word.size() > 4;  // "gputemp", but not "gpu0"
      words.push_back(run_together ? word.substr(3) : word);
    }
  }
  return words;
}

// The form in which kHeadings lists a heading.
std::string key_of(std::span<const std::string> words) {
  std::vector<std::string_view> meanings;
  for (const std::string& word : words) {
    const auto synonym = std::ranges::find(kSynonyms, word, [](const auto& entry) { return entry.first; });
    const std::string_view meaning = synonym == kSynonyms.end() ? std::string_view(word) : synonym->second;
    if (!meaning.empty() && std::ranges::find(meanings, meaning) == meanings.end()) meanings.push_back(meaning);
  }
  std::ranges::sort(meanings);
  std::string key;
  for (const std::string_view meaning : meanings) key.append(key.empty() ? "" : " ").append(meaning);
  return key;
}

TableColumn find_heading(std::string_view name) {
  const auto found = std::ranges::find(kHeadings, name, &Heading::name);
  return found == kHeadings.end() ? TableColumn() : found->column;
}

std::optional<double> scale_for(const TableColumn& column, std::string_view unit) {
  if (column.role == Role::field) return unit_scale(unit, column.field);
  if (column.role != Role::time) return std::nullopt;
  return unit == "sec" || unit == "secs" || unit == "seconds" ? 1 : seconds_per(unit);
}

}  // namespace

std::string_view without_unit(std::string_view heading) { return trim(heading.substr(0, heading.find_first_of("[("))); }

TableColumn column_named(std::string_view heading) {
  if (heading.size() > kLongestHeading) return {};
  if (const auto field = find_field(lower_case(without_unit(heading)))) {
    TableColumn column = TableColumn::of(*field);
    take_unit_from(heading.substr(without_unit(heading).size()), column);
    return column;
  }
  const std::vector<std::string> words = words_of(heading);
  if (words.empty()) return {};
  const std::string key = key_of(words);
  if (key.empty()) return {Role::index};  // "GPU" or "device"
  if (const TableColumn column = find_heading(key); column.role != Role::skip) return column;

  // Otherwise the last word must be a unit that suits the rest. "memory_used_percent" is not one of our fields.
  TableColumn column = find_heading(key_of(std::span(words).first(words.size() - 1)));
  const auto scale = scale_for(column, words.back());
  if (!scale) return {};
  column.scale = *scale;
  return column;
}

bool is_smi_name(std::string_view heading) {
  constexpr std::array<std::string_view, 13> kWithoutDots{
      "count",           "serial",          "gpu_serial",         "vbios_version",    "compute_mode",
      "compute_cap",     "display_mode",    "display_active",     "display_attached", "persistence_mode",
      "addressing_mode", "edpp_multiplier", "gpu_recovery_action"};
  const std::string_view name = without_unit(heading);
  return contains(name, ".") || std::ranges::find(kWithoutDots, name) != kWithoutDots.end();
}

bool is_vague(std::string_view heading) {
  const std::vector<std::string> words = words_of(heading);
  const std::string key = key_of(words);
  return key.empty() || key == "memory" || key == "memory usage" ||
         (key == "index" && words.size() == 1 && words[0] != key);
}

void take_unit_from(std::string_view heading, TableColumn& column) {
  const std::vector<std::string> words = words_of(heading.substr(0, kLongestHeading));
  if (!words.empty()) column.scale = scale_for(column, words.back()).value_or(column.scale);
}

}  // namespace gpuvane::importers
