#pragma once

#include "tui/scene.h"
#include "tui/terminal/canvas.h"
#include "tui/view.h"

namespace gpuvane::tui {

inline constexpr int kTitleLines = 1;

// Draws on a blank pane. The cells depend on nothing but the arguments and the time zone.
void draw_screen(const Pane& screen, const Scene& scene, const View& view);

// The room that is left for the page between the title bar and the bars at the bottom.
Size body_of(Size screen, const Scene& scene);

// By how many lines the open page is longer than the room for it.
int most_scroll(Size screen, const Scene& scene, const View& view);

}  // namespace gpuvane::tui
