#pragma once

#include <cstdint>
#include <string_view>

namespace gpuvane {

// FNV-1a. Unlike std::hash it is the same in every build, so it can be stored and shared.
// Given the hash of an earlier text, it goes on from there.
constexpr std::uint64_t stable_hash(std::string_view text, std::uint64_t hash = 0xcbf2'9ce4'8422'2325) {
  for (const char c : text) hash = (hash ^ static_cast<unsigned char>(c)) * 0x100'0000'01b3;
  return hash;
}

}  // namespace gpuvane
