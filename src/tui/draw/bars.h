#pragma once

// The lines above and below every page.

#include "tui/scene.h"
#include "tui/terminal/canvas.h"
#include "tui/view.h"

namespace gpuvane::tui {

void draw_title_bar(const Pane& line, const Scene& scene);
void draw_playback_bar(const Pane& line, const Scene& scene);

// Draws the hints for the keys, or in their place the filter that is being typed, the answers to a question, or a
// reply.
void draw_key_bar(const Pane& line, const Scene& scene, const View& view);

// Asks whether to send a signal, and shows to which processes. It goes above the key bar.
void draw_signal_question(const Pane& lines, const SignalOrder& order);
inline constexpr int kQuestionLines = 3;

}  // namespace gpuvane::tui
