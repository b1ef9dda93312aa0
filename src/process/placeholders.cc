#include "process/placeholders.h"

namespace gpuvane {

const Placeholders::value_type* placeholder_at(std::string_view text, std::size_t at, const Placeholders& values) {
  if (at >= text.size() || text[at] != '{' || (at > 0 && text[at - 1] == '$')) return nullptr;
  const std::size_t end = text.find_first_of("{}", at + 1);
  if (end == std::string_view::npos || text[end] != '}') return nullptr;
  const auto found = values.find(text.substr(at + 1, end - at - 1));
  return found == values.end() ? nullptr : &*found;
}

std::string fill_placeholders(std::string_view text, const Placeholders& values) {
  std::string filled;
  for (std::size_t at = 0; at < text.size();) {
    if (const auto* placeholder = placeholder_at(text, at, values)) {
      filled += placeholder->second;
      at += placeholder->first.size() + 2;
    } else {
      filled += text[at++];
    }
  }
  return filled;
}

}  // namespace gpuvane
