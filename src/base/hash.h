#pragma once

#include <cstdint>
#include <string_view>

namespace gpuvane {

// Computes the FNV-1a hash. Unlike std::hash it is the same in every build, so it can be stored and shared. To hash
// several texts as one, pass the hash of the earlier ones as `hash`.
constexpr std::uint64_t stable_hash(std::string_view text, std::uint64_t hash = 0xcbf2'9ce4'8422'2325) {
  for (const char c : text) hash = (hash ^ static_cast<unsigned char>(c)) * 0x100'0000'01b3;
  return hash;
}

}  // namespace gpuvane
