#pragma once

// Findings and waiting jobs, a line each.

#include <string>

#include "tui/scene.h"
#include "tui/terminal/canvas.h"

namespace gpuvane::tui {

void draw_finding(const Pane& line, const Finding& finding);

// "12m"; empty if the frame has no date.
std::string time_since(const Scene& scene, WallTime then);

inline int notice_count(const Scene& scene) { return static_cast<int>(scene.findings.size() + scene.queue.size()); }

// As many as fit, and how many do not.
void draw_notices(const Pane& pane, const Scene& scene);

}  // namespace gpuvane::tui
