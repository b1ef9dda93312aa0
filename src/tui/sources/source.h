#pragma once

#include <optional>
#include <string>

#include "base/error.h"
#include "tui/scene.h"
#include "tui/view.h"

namespace gpuvane::tui {

// Where scenes come from. No call waits for a GPU.
class Source {
 public:
  virtual ~Source() = default;

  // Takes in what has happened, and says how soon to call again at the latest.
  virtual std::optional<Duration> catch_up(const View& view) = 0;

  // Valid until the next call to either of the others.
  virtual Scene scene() const = 0;

  // Gives what to tell the user, which may be nothing.
  virtual Result<std::string> carry_out(const Request& request) = 0;
};

}  // namespace gpuvane::tui
