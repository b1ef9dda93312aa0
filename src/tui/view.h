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

// A process as it was shown.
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

// Stands in place of the key bar until the next key.
struct Reply {
  std::string text;
  bool is_refusal = false;
};

struct View {
  Page page = Page::main;
  int page_scroll = 0;

  // At most one is set. The cursor is on a thing, not on a line, so that it stays put when the rows change places.
  std::optional<int> gpu;
  std::optional<int> pid;
  std::size_t host = 0;  // whose GPU that is, as a position among the hosts on the screen
  int first_job = 0;     // the topmost row, as far as the cursor allows

  SortKey sort = SortKey::gpu;
  bool is_reversed = false;
  std::string filter;
  bool is_typing = false;
  bool only_mine = false;
  bool shows_ranks = false;

  int zoom = 0;
  bool charts_power = false;  // and temperature, in place of utilization and memory

  std::optional<SignalOrder> to_confirm;
  std::optional<Reply> reply;
};

struct Quit {};
struct Repaint {};
struct Save {};

struct Transport {
  enum class Kind { pause, step, seek, jump, speed, finding };

  Kind kind;
  // In samples, seconds, shares of the whole run, doublings or findings. All but `jump` count from the present.
  double amount = 0;
};

using Request = std::variant<Quit, Repaint, Save, SignalOrder, Transport>;

}  // namespace gpuvane::tui
