#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace gpuvane::tui {

struct Key {
  enum class Kind {
    character,
    pasted,  // a character that was not typed, and so is no command
    enter,
    escape,
    tab,
    backspace,
    up,
    down,
    left,
    right,
    page_up,
    page_down,
    home,
    end,
    f1,
    f9,
    f10,
    wheel_up,
    wheel_down,
    click,
  };

  Kind kind = Kind::character;
  char byte = 0;  // for `character` and `pasted`; a character beyond ASCII comes as several keys
  int x = 0;      // with `y`, the position of the mouse, counted from 0
  int y = 0;

  bool is(char letter) const { return kind == Kind::character && byte == letter; }

  friend bool operator==(const Key&, const Key&) = default;
};

constexpr char control(char letter) { return static_cast<char>(letter & 0x1F); }

// Finds the keys in a terminal's input, however it is cut into pieces. Unknown sequences are dropped whole.
class KeyDecoder {
 public:
  std::vector<Key> feed(std::string_view bytes);

  // The Escape key sends what every sequence starts with, and only a pause after it tells the two apart.
  bool awaits_pause() const { return pending_ == "\x1b" && !is_pasting_; }
  Key take_escape();

 private:
  std::optional<Key> take(char byte);
  std::optional<Key> finish_sequence(std::string_view parameters, char final);

  std::string pending_;
  bool is_pasting_ = false;
};

}  // namespace gpuvane::tui
