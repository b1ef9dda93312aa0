#pragma once

#include <functional>

#include "engine/watch.h"

namespace gpuvane {

// Calls `take` with each frame of a watch, until it returns false or an error, or until a signal asks us to stop.
Result<> follow(Engine& engine, WatchOptions options, const std::function<Result<bool>(const Frame&)>& take);

}  // namespace gpuvane
