#include "importers/formats/wrapped_line.h"

#include <algorithm>

#include <fmt/format.h>

#include "base/text.h"
#include "importers/table/stray_lines.h"
#include "importers/text/scanner.h"

namespace gpuvane::importers {
namespace {

// tqdm leaves its bar without a line end, so whatever is printed next follows the "[00:03<00:04, 12.1it/s]".
// A bar that is alone on its line stays, and so does a task's label before it.
void remove_progress_bar(std::string& text) {
  const std::size_t bar = text.rfind("%|");
  if (bar == std::string::npos) return;
  Scanner rest(std::string_view(text).substr(bar));
  rest.take_while([](char c) { return c != '['; });
  rest.take('[');
  rest.take_while([](char c) { return is_digit(c) || c == ':'; });
  if (!rest.take('<')) return;
  rest.take_while([](char c) { return c != ']'; });
  if (!rest.take(']') || is_blank(rest.rest())) return;
  // Each drawing of the bar starts with a carriage return. Without one, a label could be the bar's own, as in "Eval:".
  const std::size_t carriage_return = text.find('\r');
  if (carriage_return > bar && !host_of_line(text).empty()) return;
  const std::size_t start = carriage_return < bar ? carriage_return : 0;
  text.erase(start, text.size() - rest.rest().size() - start);
}

// Compose numbers the containers of a service: "trainer-1", or in its first version "project_trainer_1".
bool is_container_name(std::string_view name) {
  const std::size_t last = name.find_last_not_of("0123456789");
  return last < name.size() - 1 && last > 0 && (name[last] == '-' || name[last] == '_');
}

}  // namespace

LabelledLine split_label(std::string_view text) {
  Scanner rest(text);
  rest.take_while(is_space);
  const std::string_view name = rest.take_while([](char c) { return !is_space(c) && c != ':'; });
  if (name.empty()) return {.text = text};
  if (rest.take(':')) {
    // The tags of torchrun and mpirun have no space after them, and mpirun's also names the stream.
    const bool is_tag = name.starts_with('[') && (name.ends_with(']') || name.ends_with('>'));
    if (!is_tag && !rest.done() && !is_space(rest.peek())) return {.text = text};
    if (std::ranges::all_of(name, is_digit)) return {fmt::format("task {}", name), rest.rest()};
    return {std::string(name.substr(0, name.find('<'))), rest.rest()};
  }
  rest.take_while(is_space);
  if (is_container_name(name) && rest.take('|')) return {std::string(name), rest.rest()};
  return {.text = text};
}

std::string as_plain_line(std::string_view text) {
  constexpr char kEscape = '\x1B';
  std::string plain;
  for (Scanner rest(text); !rest.done();) {
    plain += rest.take_while([](char c) { return c != kEscape; });
    if (!rest.take(kEscape)) break;
    // A sequence is an optional bracket, its parameters, and one final character.
    rest.take('[');
    rest.take_while([](char c) { return c >= ' ' && c < '@'; });
    rest.take(rest.peek());
  }
  remove_progress_bar(plain);
  return plain;
}

}  // namespace gpuvane::importers
