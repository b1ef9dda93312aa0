#pragma once

#include <cstddef>
#include <optional>
#include <string_view>

#include "base/text.h"
#include "base/units.h"

namespace gpuvane::importers {

constexpr bool contains(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

// Parses an index or a pid, which is never negative.
inline std::optional<int> parse_id(std::string_view text) {
  return text.starts_with('-') ? std::nullopt : parse_integer<int>(text);
}

// For a few bytes, a loop is quicker than the call to memcmp that == makes.
constexpr bool equal_short(std::string_view left, std::string_view right) {
  if (left.size() != right.size()) return false;
  for (std::size_t i = 0; i < left.size(); ++i) {
    if (left[i] != right[i]) return false;
  }
  return true;
}

// Consumes a text from the left. A take function that does not match consumes nothing.
class Scanner {
 public:
  constexpr explicit Scanner(std::string_view text) : rest_(text) {}

  constexpr std::string_view rest() const { return rest_; }
  constexpr bool done() const { return rest_.empty(); }
  constexpr char peek() const { return done() ? '\0' : rest_.front(); }

  template <typename... Chars>
  constexpr bool take(Chars... any_of) {
    if (done() || ((rest_.front() != any_of) && ...)) return false;
    rest_.remove_prefix(1);
    return true;
  }

  template <typename Predicate>
  constexpr std::string_view take_while(Predicate matches) {
    std::size_t size = 0;
    while (size < rest_.size() && matches(rest_[size])) ++size;
    const std::string_view taken = rest_.substr(0, size);
    rest_.remove_prefix(size);
    return taken;
  }

  constexpr std::optional<int> take_digits(std::size_t fewest, std::size_t most) {
    std::size_t size = 0;
    int number = 0;
    while (size < most && size < rest_.size() && is_digit(rest_[size])) number = number * 10 + (rest_[size++] - '0');
    if (size < fewest) return std::nullopt;
    rest_.remove_prefix(size);
    return number;
  }

 private:
  std::string_view rest_;
};

}  // namespace gpuvane::importers
