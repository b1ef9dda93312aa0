#include "tui/draw/bars.h"

#include <algorithm>
#include <vector>

#include <fmt/ranges.h>

#include "base/duration_text.h"
#include "base/text.h"
#include "base/units.h"
#include "tui/draw/words.h"

namespace gpuvane::tui {
namespace {

struct Hint {
  std::string_view key;
  std::string_view effect;

  int width() const { return width_of(key) + 1 + width_of(effect); }
};

// The most useful hints come first, since the last ones may not fit.
std::vector<Hint> hints_for(const Scene& scene, const View& view) {
  std::vector<Hint> hints;
  const auto add = [&](bool applies, std::initializer_list<Hint> more) {
    if (applies) hints.insert(hints.end(), more);
  };
  const bool is_main = view.page == Page::main;
  const bool has_charts = is_main || view.page == Page::gpu || view.page == Page::job;
  const bool is_paused = scene.playback && scene.playback->is_paused;
  add(!is_main, {{"↑↓", "scroll"}});
  add(scene.playback.has_value(), {{"Space", is_paused ? "play" : "pause"},
                                   {"←→", "seek"},
                                   {",.", "step"},
                                   {"[]", "speed"},
                                   {"n", "next finding"}});
  add(is_main, {{"Enter", "details"}, {"/", "filter"}, {"s", "sort"}, {"m", view.only_mine ? "all" : "mine"}});
  add(scene.may_signal && view.pid && (is_main || view.page == Page::job), {{"x", "signal"}});
  add(has_charts, {{"+-", "zoom"}});
  add(!scene.playback && scene.fleet == nullptr && has_charts, {{"w", "save"}});
  add(is_main, {{"f", "findings"}});
  add(is_main && !scene.playback, {{"r", "reservations"}});
  add(is_main, {{"t", view.shows_ranks ? "fold" : "ranks"}, {"c", view.charts_power ? "load" : "power"}});
  return hints;
}

void draw_hints(const Pane& line, std::span<const Hint> hints) {
  Pen pen(line);
  for (const Hint& hint : hints) {
    if (hint.width() > pen.room()) return;
    pen.add(hint.key, kBold).add(" ").add(hint.effect, kFaint);
    if (pen.room() < 2) return;
    pen.add("  ");
  }
}

// Draws two hints at the right edge, and returns the part of the line that is left.
Pane draw_last_hints(const Pane& line, const Hint& first, const Hint& second) {
  const int x = std::max(line.width() - first.width() - 2 - second.width(), 0);
  draw_hints(line.within({x, 0, line.width() - x, 1}), std::array{first, second});
  return line.within({0, 0, x - 2, 1});
}

std::string host_load_words(const HostSample& host) {
  std::vector<std::string> parts;
  if (const auto cpu = host.metrics.number(Field::utilization_percent)) parts.push_back("CPU " + with_unit(cpu, "%"));
  const auto used = host.metrics.number(Field::memory_used_mib);
  const auto total = host.metrics.number(Field::memory_total_mib);
  if (used && total) parts.push_back(fmt::format("RAM {}/{}", gib(*used), with_unit(*total / 1024, "GiB")));
  return fmt::to_string(fmt::join(parts, "  "));
}

}  // namespace

void draw_title_bar(const Pane& line, const Scene& scene) {
  const Model& model = scene.model;
  int end = line.width();
  const auto add_right = [&](const std::string& words, Style style) {
    end = line.write_before(end, 0, words, style) - 2;
  };
  if (model.frames() > 0) {
    const auto time = model.now().time;
    add_right(scene.playback && time ? format_local(*time, LocalTimeStyle::date_and_second) : time_of(model.now()), {});
  }
  if (scene.slowed_period > 0s) add_right("slow driver: every " + format_duration(scene.slowed_period), kBold);
  if (scene.fleet != nullptr && scene.fleet->free_gpus > 0 && !scene.overdue)
    add_right(fmt::format("{} free", scene.fleet->free_gpus), kFree);
  if (!scene.queue.empty()) add_right(fmt::format("{} waiting", scene.queue.size()), {Ink::reserved});
  if (!scene.findings.empty())
    add_right(count_of(scene.findings.size(), "finding"), {ink_of(scene.findings.front().severity), Face::bold});

  Pen pen(line.within({0, 0, end, 1}));
  pen.add("gpuvane", kHeading).add_whole(ellipsize(scene.host, 24), kBold);
  if (!model.phase().empty()) pen.add_whole("phase " + ellipsize(model.phase(), 24));
  pen.add_whole(host_load_words(model.frame().host), kFaint);
  const auto& gpus = model.frame().gpus;
  if (scene.fleet == nullptr && !gpus.empty() && !gpus.front().device->driver_version.empty())
    pen.add_whole(fmt::format("{} {}", gpus.front().device->driver, gpus.front().device->driver_version), kFaint);
}

void draw_playback_bar(const Pane& line, const Scene& scene) {
  const Playback& playback = *scene.playback;
  const auto label = [&](Duration time) {
    return scene.model.now().elapsed ? format_duration(time, DurationStyle::stopwatch) : std::to_string(time / 1s + 1);
  };
  const std::string length = label(playback.length);
  const bool has_ended = playback.is_paused && playback.position == playback.length;
  Pen pen(line);
  pen.add(has_ended ? "END   " : playback.is_paused ? "PAUSED" : "REPLAY", kHeading);
  pen.add(fmt::format(" {:>5}× {:>{}} ", format_number(playback.speed), label(playback.position), length.size()));
  const Pane track = line.within({pen.x(), 0, line.write_before(line.width(), 0, length) - 1 - pen.x(), 1});
  const auto column_of = [&](Duration position) {
    return static_cast<int>(to_seconds(position) / to_seconds(std::max(playback.length, 1us)) * (track.width() - 1));
  };
  const int head = column_of(playback.position);
  track.fill(0, 0, head, "━", {Ink::accent});
  track.fill(head, 0, track.width() - head, "─", kFaint);
  for (const Duration landmark : playback.landmarks) track.put(column_of(landmark), 0, "◆", {Ink::caution});
  track.put(head, 0, "●", kHeading);
}

void draw_key_bar(const Pane& line, const Scene& scene, const View& view) {
  if (view.is_typing) {
    Pen(draw_last_hints(line, {"Enter", "keep"}, {"Esc", "clear"}))
        .add("/", kHeading)
        .add(view.filter)
        .add(" ", kChosen);
  } else if (view.to_confirm) {
    draw_hints(line, std::array<Hint, 3>{{{"y", "send"}, {"n", "cancel"}, {"←→", "another signal"}}});
  } else if (view.reply) {
    line.write(0, 0, view.reply->text, {view.reply->is_refusal ? Ink::caution : Ink::plain, Face::bold});
  } else {
    const Hint leave = view.page == Page::main ? Hint{"q", "quit"} : Hint{"Esc", "back"};
    draw_hints(draw_last_hints(line, {"?", "help"}, leave), hints_for(scene, view));
  }
}

void draw_signal_question(const Pane& lines, const SignalOrder& order) {
  constexpr Style kAsking{Ink::caution, Face::bold};
  lines.fill(0, 0, lines.width(), "─", {Ink::caution});
  const std::size_t count = order.targets.size();
  const std::string whom =
      count == 1 ? fmt::format("pid {}", order.targets[0].pid) : fmt::format("all {} ranks", count);
  Pen(lines.line(1))
      .add(fmt::format("Send {} to {} of {}?", order.signal().name, whom, order.user), kAsking)
      .add("  ")
      .add_command(order.command);
  Pen pen(lines.line(2));
  for (const SignalChoice& choice : kSignalChoices)
    pen.add(fmt::format("[{}]", choice.name), &choice == &order.signal() ? kChosen : kFaint).add(" ");
  pen.add_whole(fmt::format("{} {}", order.signal().name, order.signal().effect), kFaint);
}

}  // namespace gpuvane::tui
