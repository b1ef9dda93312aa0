#pragma once

// Notices are the lines of the main page that each tell of a finding or a queue entry.

#include <string>

#include "tui/scene.h"
#include "tui/terminal/canvas.h"

namespace gpuvane::tui {

void draw_finding(const Pane& line, const Finding& finding);

// "12m"; empty if the frame has no date.
std::string time_since(const Scene& scene, WallTime then);

inline int notice_count(const Scene& scene) { return static_cast<int>(scene.findings.size() + scene.queue.size()); }

// Draws as many notices as fit, and says how many do not.
void draw_notices(const Pane& pane, const Scene& scene);

}  // namespace gpuvane::tui
