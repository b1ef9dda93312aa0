#pragma once

#include <memory>
#include <optional>
#include <string_view>
#include <vector>

#include "base/file.h"
#include "base/time.h"
#include "tui/terminal/canvas.h"
#include "tui/terminal/keys.h"

namespace gpuvane::tui {

// The user's terminal, taken over: raw keys, the alternate screen and the mouse. It is given back on destruction, on
// Ctrl-Z, and on any signal that ends the program and can be caught. There can be only one.
class Terminal {
 public:
  struct Events {
    std::vector<Key> keys;
    bool lost_its_picture = false;  // it was resized, or another program has drawn on it
    bool has_closed = false;
  };

  // Whether stdout is a terminal that can show a screen, and there is one to read keys from.
  static bool is_available();

  static Result<std::unique_ptr<Terminal>> take_over();

  Terminal(const Terminal&) = delete;
  Terminal& operator=(const Terminal&) = delete;
  ~Terminal();

  Size size() const { return size_; }

  // Gives false if the terminal has been closed.
  static bool send(std::string_view bytes);

  // Sleeps until something happens, wake() is called, or the time is up.
  Events wait(std::optional<Duration> longest);

  // Ends a wait(). It may be called on any thread.
  void wake() const;

 private:
  Terminal(Fd keyboard, Pipe alarm);

  void enter();
  void suspend();
  void answer_signals(Events& events);

  Fd keyboard_;
  Pipe alarm_;  // a byte for each wake() and signal
  Size size_;
  KeyDecoder decoder_;
};

}  // namespace gpuvane::tui
