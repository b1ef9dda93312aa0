#pragma once

#include <optional>

#include "tui/scene.h"
#include "tui/terminal/canvas.h"
#include "tui/terminal/keys.h"
#include "tui/view.h"

namespace gpuvane::tui {

// Changes the view as the key says. If the key asks for more than that, such as a signal, the request is returned.
std::optional<Request> press(const Key& key, const Scene& scene, Size size, View& view);

}  // namespace gpuvane::tui
