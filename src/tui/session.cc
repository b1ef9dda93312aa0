#include "tui/session.h"

#include "tui/controls.h"
#include "tui/draw/screen.h"

namespace gpuvane::tui {
namespace {

std::optional<StatusMessage> reply_to(const Result<std::string>& outcome) {
  if (!outcome) return StatusMessage{outcome.error().message, /*is_refusal=*/true};
  return outcome->empty() ? std::nullopt : std::optional(StatusMessage{*outcome});
}

}  // namespace

void run_session(Terminal& terminal, Abilities abilities, Source& source, View view) {
  Canvas canvas;
  Painter painter(abilities);
  for (;;) {
    const std::optional<Duration> quiet_for = source.catch_up(view);
    canvas.reset(terminal.size());
    draw_screen(Pane(canvas), source.scene(), view);
    if (!Terminal::send(painter.paint(canvas))) return;

    // The screen is drawn once for all the keys that have come, so that a slow connection never falls behind them.
    const Terminal::Events events = terminal.wait(quiet_for);
    if (events.has_closed) return;
    if (events.lost_its_picture) painter.forget();
    for (const Key& key : events.keys) {
      const std::optional<Request> request = press(key, source.scene(), terminal.size(), view);
      if (!request) continue;
      if (std::holds_alternative<Quit>(*request)) return;
      if (std::holds_alternative<Repaint>(*request)) painter.forget();
      view.reply = reply_to(source.carry_out(*request));
    }
  }
}

}  // namespace gpuvane::tui
