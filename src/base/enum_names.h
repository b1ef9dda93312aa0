#pragma once

#include <array>
#include <cstddef>
#include <optional>
#include <string_view>

namespace gpuvane {

// Converts between an enum and the names that users see. The enum's values must count up from zero.
template <typename Enum, std::size_t Count>
struct EnumNames {
  std::array<std::string_view, Count> names;

  constexpr std::string_view name(Enum value) const { return names.at(static_cast<std::size_t>(value)); }

  constexpr std::optional<Enum> find(std::string_view wanted) const {
    for (std::size_t i = 0; i < Count; ++i) {
      if (names[i] == wanted) return static_cast<Enum>(i);
    }
    return std::nullopt;
  }
};

}  // namespace gpuvane
