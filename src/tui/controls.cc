#include "tui/controls.h"

#include <utf8.h>

#include <algorithm>
#include <array>
#include <utility>

#include "base/text.h"
#include "tui/draw/overview.h"
#include "tui/draw/screen.h"

namespace gpuvane::tui {
namespace {

constexpr std::size_t kLongestFilter = 200;
constexpr int kAllTheWay = 1 << 20;  // more lines than any page has
constexpr int kSlotsPerSeek = 10;

// Replaces a key that is an alias, such as `j` for the down arrow, with the key that it stands for.
Key canonical(const Key& key) {
  using enum Key::Kind;
  constexpr auto kAliases = std::to_array<std::pair<char, Key::Kind>>({{'k', up},
                                                                       {'j', down},
                                                                       {'h', left},
                                                                       {'l', right},
                                                                       {'g', home},
                                                                       {'G', end},
                                                                       {control('b'), page_up},
                                                                       {control('u'), page_up},
                                                                       {control('f'), page_down},
                                                                       {control('d'), page_down}});
  for (const auto& [letter, kind] : kAliases) {
    if (key.is(letter)) return {kind};
  }
  if (key.kind == f1) return {character, '?'};
  if (key.kind == f9) return {character, 'x'};
  if (key.kind == f10) return {character, 'q'};
  return key.is('=') ? Key{character, '+'} : key;
}

// The number of lines by which the key moves, negative for up. It is 0 for all the keys that do not move.
int stride_of(const Key& key, int page) {
  switch (key.kind) {
    case Key::Kind::up:
    case Key::Kind::wheel_up:
      return -1;
    case Key::Kind::down:
    case Key::Kind::wheel_down:
      return 1;
    case Key::Kind::page_up:
      return -std::max(page, 1);
    case Key::Kind::page_down:
      return std::max(page, 1);
    case Key::Kind::home:
      return -kAllTheWay;
    case Key::Kind::end:
      return kAllTheWay;
    default:
      return 0;
  }
}

void zoom_by(int levels, View& view) { view.zoom = std::clamp(view.zoom + levels, 0, kZoomLevels - 1); }

void turn_to(Page page, View& view) {
  view.page = view.page == page ? Page::main : page;
  view.page_scroll = 0;
}

// The text is raw input, and need not be UTF-8. If it does not end in a valid character, one byte is erased.
void erase_last_character(std::string& text) {
  constexpr std::ptrdiff_t kLongestCharacter = 4;
  for (std::ptrdiff_t bytes = 1; bytes <= std::min(kLongestCharacter, std::ssize(text)); ++bytes) {
    if (!utf8::is_valid(text.end() - bytes, text.end())) continue;
    text.erase(text.end() - bytes, text.end());
    return;
  }
  if (!text.empty()) text.pop_back();
}

void type_filter(const Key& key, View& view) {
  std::string& filter = view.filter;
  view.first_job = 0;
  if (key.kind == Key::Kind::escape || key.is(control('u'))) filter.clear();
  if (key.kind == Key::Kind::escape || key.kind == Key::Kind::enter) view.is_typing = false;
  if (key.kind == Key::Kind::backspace) erase_last_character(filter);
  const bool is_text = static_cast<unsigned char>(key.byte) >= ' ';
  if (is_text && filter.size() < kLongestFilter) filter += key.byte;
}

// Only `y` confirms, so that neither a repeated key nor a habitual Enter can.
std::optional<Request> answer_prompt(const Key& key, View& view) {
  std::size_t& choice = view.to_confirm->choice;
  if (key.is('y')) return *std::exchange(view.to_confirm, std::nullopt);
  if (key.kind == Key::Kind::right || key.kind == Key::Kind::tab) choice = (choice + 1) % kSignalChoices.size();
  if (key.kind == Key::Kind::left) choice = (choice + kSignalChoices.size() - 1) % kSignalChoices.size();
  if (key.kind == Key::Kind::escape || key.is('n') || key.is('q')) view.to_confirm.reset();
  return std::nullopt;
}

Result<SignalOrder> order_for(const Scene& scene, const View& view) {
  if (scene.playback) return failure("a replay's processes cannot be signalled");
  if (scene.fleet != nullptr) return failure("another host's processes cannot be signalled");
  if (!scene.may_signal) return failure("signals are turned off (--readonly)");
  const std::vector<Job> jobs = listed_jobs(all_jobs(scene, !view.shows_ranks), scene, view);
  const auto row = row_of(jobs, view);
  if (!row || (view.page != Page::main && view.page != Page::job)) return failure("first choose a process");

  const Job& job = jobs[*row];
  SignalOrder order;
  for (const ProcessTrack* track : job.tracks) {
    const Process& process = track->latest();
    const Vitals* const vitals = scene.vitals_of(process.pid);
    if (vitals == nullptr || !process.identity)
      return failure("pid {} has ended, is hidden, or is in another pid namespace", process.pid);
    if (std::ranges::count(order.targets, process.pid, &Target::pid) == 0)
      order.targets.push_back({process.pid, vitals->start_ticks, process.identity->name});
  }
  order.user = job.identity->user;
  order.command = brief_command(*job.identity);
  return order;
}

std::optional<PlaybackCommand> playback_command_for(const Key& key, const Scene& scene, const View& view) {
  using enum PlaybackCommand::Kind;
  const double leap = kSlotsPerSeek * to_seconds(scene.model.time().slot_width(view.zoom));
  if (key.kind == Key::Kind::left || key.kind == Key::Kind::right)
    return PlaybackCommand{seek, key.kind == Key::Kind::left ? -leap : leap};
  if (key.kind != Key::Kind::character) return std::nullopt;
  if (is_digit(key.byte)) return PlaybackCommand{jump, (key.byte - '0') / 10.0};
  constexpr auto kLetters = std::to_array<std::pair<char, PlaybackCommand>>({{' ', {pause}},
                                                                             {',', {step, -1}},
                                                                             {'.', {step, 1}},
                                                                             {'[', {speed, -1}},
                                                                             {']', {speed, 1}},
                                                                             {'N', {finding, -1}},
                                                                             {'n', {finding, 1}},
                                                                             {'$', {jump, 1}}});
  const auto found = std::ranges::find(kLetters, key.byte, &std::pair<char, PlaybackCommand>::first);
  return found == kLetters.end() ? std::nullopt : std::optional(found->second);
}

// The main page's cursor. Its rows are numbered from the first GPU down to the last, and then on through the processes.
class Cursor {
 public:
  Cursor(const Scene& scene, Size size, View& view)
      : view_(view), overview_(plan_overview(body_of(size, scene), scene, view)) {
    view_.first_job = overview_.first_job;
  }

  void press(const Key& key) {
    const Layout& layout = overview_.layout;
    const int y = key.y - kTitleLines;
    const bool is_wheel = key.kind == Key::Kind::wheel_up || key.kind == Key::Kind::wheel_down;
    const int stride = stride_of(key, layout.jobs.height - 1);
    if (is_wheel && layout.charts.contains(key.x, y)) return zoom_by(stride, view_);
    if (stride != 0) return move(stride, is_wheel && layout.jobs.contains(key.x, y));
    if (key.kind == Key::Kind::click) return click(key.x, y);
    if (key.kind == Key::Kind::tab) return go_to(row() && view_.pid ? 0 : top_job_row());
    if (key.kind == Key::Kind::enter) {
      if (!row()) move(1, false);
      if (view_.gpu || view_.pid) turn_to(view_.gpu ? Page::gpu : Page::job, view_);
    }
  }

 private:
  int gpu_count() const { return static_cast<int>(overview_.gpus.size()); }
  int job_count() const { return static_cast<int>(overview_.jobs.size()); }

  // The row of the topmost process that is in sight.
  int top_job_row() const { return gpu_count() + overview_.first_job; }

  // Nothing if no row is chosen, or if the chosen GPU or process is no longer listed.
  std::optional<int> row() const {
    if (overview_.job_row) return gpu_count() + *overview_.job_row;
    return overview_.gpu_row;
  }

  // `only_jobs` keeps the cursor within the process table, as when the wheel is turned over it.
  void move(int stride, bool only_jobs) {
    const int first_allowed = only_jobs && job_count() > 0 ? gpu_count() : 0;
    if (row() >= first_allowed) return go_to(std::max(*row() + stride, first_allowed));

    // The cursor is not on an allowed row, so this move only puts it on one. End goes to the last row all the same.
    if (stride == kAllTheWay) return go_to(kAllTheWay);
    const bool was_on_ended_process = view_.pid.has_value();
    go_to(first_allowed > 0 || was_on_ended_process ? top_job_row() : 0);
  }

  void go_to(int wanted) {
    view_.gpu = view_.pid = std::nullopt;
    wanted = std::min(wanted, gpu_count() + job_count() - 1);
    if (wanted >= gpu_count()) {
      view_.host = overview_.jobs[wanted - gpu_count()].host_position;
      view_.pid = overview_.jobs[wanted - gpu_count()].pids.front();
      view_.first_job =
          scroll_to_show(wanted - gpu_count(), view_.first_job, overview_.layout.jobs.height - 1, job_count());
    } else if (wanted >= 0) {
      view_.host = overview_.gpus[wanted].host_position;
      view_.gpu = overview_.gpus[wanted].index();
    }
  }

  void click(int x, int y) {
    const Layout& layout = overview_.layout;
    for (int i = 0; i < layout.gpus_shown() && overview_.first_gpu + i < gpu_count(); ++i) {
      if (layout.gpu_line(i).contains(x, y)) go_to(overview_.first_gpu + i);
    }
    const int job = overview_.first_job + y - layout.jobs.y - 1;
    if (layout.jobs.contains(x, y) && y > layout.jobs.y && job < job_count()) go_to(gpu_count() + job);
  }

  View& view_;
  Overview overview_;
};

void navigate(const Key& key, const Scene& scene, Size size, View& view) {
  if (view.page == Page::main && key.kind == Key::Kind::escape) {
    view.filter.clear();
    view.gpu = view.pid = std::nullopt;
  } else if (view.page == Page::main) {
    Cursor(scene, size, view).press(key);
  } else if (key.kind == Key::Kind::escape || key.kind == Key::Kind::enter || key.kind == Key::Kind::backspace) {
    turn_to(Page::main, view);
  } else {
    const int most = most_scroll(size, scene, view);
    const int stride = stride_of(key, body_of(size, scene).height - 1);
    view.page_scroll = std::clamp(std::min(view.page_scroll, most) + stride, 0, most);
  }
}

void sort_by_next(const Scene& scene, View& view) {
  view.sort = view.sort == SortKey::command ? SortKey::gpu : static_cast<SortKey>(static_cast<int>(view.sort) + 1);
  if (view.sort == SortKey::cpu && scene.vitals == nullptr) view.sort = SortKey::age;
  view.is_reversed = false;
}

std::optional<Request> run_letter_command(char letter, const Scene& scene, View& view) {
  switch (letter) {
    case 'q':
      if (view.page == Page::main) return Quit();
      turn_to(Page::main, view);
      break;
    case control('l'):
      return Repaint();
    case 'w':
      if (!scene.playback) return Save();
      view.reply = {"a replay is already saved"};
      break;
    case 'x':
      if (auto order = order_for(scene, view)) {
        view.to_confirm = std::move(*order);
      } else {
        view.reply = {order.error().message, /*is_refusal=*/true};
      }
      break;
    case '?':
      turn_to(Page::help, view);
      break;
    case 'f':
      turn_to(Page::findings, view);
      break;
    case 'r':
      turn_to(Page::reservations, view);
      break;
    case '/':
      view.page = Page::main;
      view.is_typing = true;
      break;
    case 's':
      sort_by_next(scene, view);
      break;
    case 'S':
      view.is_reversed = !view.is_reversed;
      break;
    case 'm':
      view.only_mine = !view.only_mine;
      break;
    case 't':
      view.shows_ranks = !view.shows_ranks;
      break;
    case 'c':
      view.charts_power = !view.charts_power;
      break;
    case '+':
    case '-':
      zoom_by(letter == '+' ? -1 : 1, view);
      break;
    default:
      break;
  }
  return std::nullopt;
}

}  // namespace

std::optional<Request> press(const Key& pressed, const Scene& scene, Size size, View& view) {
  view.reply.reset();
  if (view.is_typing) {
    type_filter(pressed, view);
    return std::nullopt;
  }
  const Key key = canonical(pressed);
  if (key.kind == Key::Kind::pasted) return std::nullopt;
  if (view.to_confirm) return answer_prompt(key, view);
  if (scene.playback) {
    if (const auto command = playback_command_for(key, scene, view)) return *command;
  }
  if (key.kind == Key::Kind::character) return run_letter_command(key.byte, scene, view);
  navigate(key, scene, size, view);
  return std::nullopt;
}

}  // namespace gpuvane::tui
