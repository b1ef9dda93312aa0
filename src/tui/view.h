#pragma once

// What the user has chosen to see, and what the user may ask of a source.

#include <array>
#include <csignal>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

namespace gpuvane::tui {

enum class Page { main, gpu, job, findings, reservations, help };

enum class SortKey { gpu, pid, user, memory, peak, growth, load, cpu, age, command };

struct SignalChoice {
  int number;
  std::string_view name;
  std::string_view effect;
};

inline constexpr auto kSignalChoices = std::to_array<SignalChoice>({
    {SIGTERM, "TERM", "asks it to end"},
    {SIGINT, "INT", "is like Ctrl-C"},
    {SIGKILL, "KILL", "ends it at once, with nothing saved"},
});

// A process as it was shown. The start time and the name tell it from a later process with the same pid.
struct Target {
  int pid = 0;
  std::uint64_t start_ticks = 0;
  std::string name;
};

struct SignalOrder {
  std::vector<Target> targets;
  std::string user;
  std::string command;
  std::size_t choice = 0;

  const SignalChoice& signal() const { return kSignalChoices.at(choice); }
};

// A message that replaces the key bar until the next key is pressed.
struct StatusMessage {
  std::string text;
  bool is_refusal = false;
};

struct View {
  Page page = Page::main;
  int page_scroll = 0;

  // The cursor, of which at most one is set. It names a GPU or a process, so that it follows its row when rows are
  // sorted.
  std::optional<int> gpu;
  std::optional<int> pid;
  std::size_t host = 0;  // whose GPU or process that is, as a position among the hosts on the screen
  int first_job = 0;     // the process table's topmost row, unless that would hide the cursor

  SortKey sort = SortKey::gpu;
  bool is_reversed = false;
  std::string filter;
  bool is_typing = false;
  bool only_mine = false;
  bool shows_ranks = false;

  int zoom = 0;
  bool charts_power = false;  // charts show power and temperature instead of utilization and memory

  std::optional<SignalOrder> to_confirm;
  std::optional<StatusMessage> reply;
};

struct Quit {};
struct Repaint {};
struct Save {};

struct PlaybackCommand {
  enum class Kind { pause, step, seek, jump, speed, finding };

  Kind kind;
  // Samples for `step`, seconds for `seek`, a share of the whole run for `jump`, doublings for `speed`, and findings
  // for `finding`. All but `jump` are relative to the present position.
  double amount = 0;
};

using Request = std::variant<Quit, Repaint, Save, SignalOrder, PlaybackCommand>;

}  // namespace gpuvane::tui
