#include "tui/terminal/keys.h"

#include <algorithm>
#include <array>
#include <utility>

#include "base/text.h"
#include "base/units.h"

namespace gpuvane::tui {
namespace {

using Kind = Key::Kind;

constexpr char kEscape = '\x1b';
constexpr std::size_t kLongestSequence = 32;

// What follows "ESC [" or "ESC O", without any modifiers. xterm, rxvt and the Linux console each have their own.
using Sequence = std::pair<std::string_view, Kind>;
constexpr auto kSequences = std::to_array<Sequence>({
    {"A", Kind::up},       {"B", Kind::down},       {"C", Kind::right}, {"D", Kind::left},  {"H", Kind::home},
    {"1~", Kind::home},    {"7~", Kind::home},      {"F", Kind::end},   {"4~", Kind::end},  {"8~", Kind::end},
    {"5~", Kind::page_up}, {"6~", Kind::page_down}, {"Z", Kind::tab},   {"M", Kind::enter}, {"P", Kind::f1},
    {"11~", Kind::f1},     {"[A", Kind::f1},        {"20~", Kind::f9},  {"21~", Kind::f10},
});

Key plain_key(char byte) {
  if (byte == '\r' || byte == '\n') return {Kind::enter};
  if (byte == '\t') return {Kind::tab};
  if (byte == '\x7f' || byte == '\b') return {Kind::backspace};
  return {Kind::character, byte};
}

// Parses a mouse report of the form "button;x;y". Button 0 is the left one, and 64 and 65 are the wheel.
std::optional<Key> mouse_key(std::string_view report) {
  constexpr int kModifiers = 4 | 8 | 16;  // Shift, Meta and Control
  const auto parts = split(report, ';');
  if (parts.size() != 3) return std::nullopt;
  const int button = parse_integer<int>(parts[0]).value_or(-1) & ~kModifiers;
  const auto x = parse_integer<std::uint16_t>(parts[1]);
  const auto y = parse_integer<std::uint16_t>(parts[2]);
  if (!x || !y || (button != 0 && button != 64 && button != 65)) return std::nullopt;
  return Key{button == 0 ? Kind::click : button == 64 ? Kind::wheel_up : Kind::wheel_down, 0, *x - 1, *y - 1};
}

}  // namespace

std::vector<Key> KeyDecoder::feed(std::string_view bytes) {
  std::vector<Key> keys;
  for (const char byte : bytes) {
    // No sequence continues with this byte, so the Escape before it was a key of its own.
    if (awaits_pause() && byte != '[' && byte != 'O') keys.push_back(take_escape());
    if (const auto key = take(byte)) keys.push_back(*key);
  }
  return keys;
}

Key KeyDecoder::take_escape() {
  pending_.clear();
  return {Kind::escape};
}

std::optional<Key> KeyDecoder::take(char byte) {
  if (byte == kEscape) pending_.clear();
  if (pending_.empty() && byte != kEscape) return is_pasting_ ? Key{Kind::pasted, byte} : plain_key(byte);

  const bool is_final = pending_.size() >= 2 && byte >= '@' && byte <= '~' && byte != '[';
  if (!is_final) {
    if (pending_.size() < kLongestSequence) pending_ += byte;
    return std::nullopt;
  }
  return finish_sequence(std::exchange(pending_, {}).substr(2), byte);
}

std::optional<Key> KeyDecoder::finish_sequence(std::string_view parameters, char final) {
  // The terminal sends "ESC [200~" before pasted text, and "ESC [201~" after it.
  if (final == '~' && (parameters == "200" || parameters == "201")) is_pasting_ = parameters == "200";
  if (is_pasting_) return std::nullopt;
  if (parameters.starts_with('<')) return final == 'M' ? mouse_key(parameters.substr(1)) : std::nullopt;

  std::string name(parameters.substr(0, parameters.find(';')));
  if (name == "1" && final != '~') name.clear();
  const auto found = std::ranges::find(kSequences, name + final, &Sequence::first);
  return found == kSequences.end() ? std::nullopt : std::optional(Key{found->second});
}

}  // namespace gpuvane::tui
