#pragma once

#include <optional>
#include <string>

#include "base/error.h"
#include "tui/scene.h"
#include "tui/view.h"

namespace gpuvane::tui {

// Supplies what the screen shows. None of its calls may wait for a GPU.
class Source {
 public:
  virtual ~Source() = default;

  // Takes in the new frames. Gives the longest time to wait before calling again, or nothing if there is no such limit.
  virtual std::optional<Duration> catch_up(const View& view) = 0;

  // The scene is valid until the next call to catch_up() or carry_out().
  virtual Scene scene() const = 0;

  // Gives a message for the user, which may be empty.
  virtual Result<std::string> carry_out(const Request& request) = 0;
};

}  // namespace gpuvane::tui
