#include "analysis/death/last_error.h"

#include <algorithm>
#include <csignal>
#include <optional>
#include <ranges>
#include <span>
#include <utility>
#include <vector>

#include <fmt/format.h>

#include "analysis/death/error_line.h"
#include "analysis/death/signals.h"
#include "base/text.h"

namespace gpuvane {
namespace {

constexpr std::size_t kWidestError = 400;
constexpr std::size_t kRetryTailBytes = 16'384;

// How many ordinary lines may follow an exception that ended the job. Its message may have many lines, but one that
// names a cause is believed only if it is nearly the last.
constexpr int kMostLinesAfterException = 40;
constexpr int kMostLinesAfterCause = 2;

using OutputLines = std::span<const OutputLine>;

bool names_cause(std::string_view line) {
  return blames_gpu_memory(line) || blames_gpu_fault(line) || find_reported_signal(line);
}

// Whether it only passes on that a child has failed, whose own error comes before it.
bool passes_on_failure(std::string_view line) {
  const auto signal = find_reported_signal(line);
  return (signal && signal->number == SIGABRT) ||
         contains_any(line, {"ChildFailedError", "returned non-zero exit status", "terminated with exit code",
                             "See root cause above", "See stack trace for"});
}

// JAX raises these whenever it cannot start on a card, and only XLA's log before them says why.
bool hides_its_cause(std::string_view error) {
  return !names_cause(error) &&
         contains_any(error, {"no supported devices found for platform", "DNN library initialization failed"});
}

// This, shows_progress() and is_aftermath() take a line in lower case.
bool shows_recovery(std::string_view line) {
  return contains_any(line, {"retry", "trying again", "skipping", "skipped", "continuing", "recovered", "recovering",
                             "reducing batch", "reducing the batch", "halving", "falling back", "smaller batch"});
}

// Under `python -m`, and among ranks, what was printed to stdout before an exception may reach the file after it.
void mark_late_lines(std::vector<OutputLine>& lines) {
  const OutputLine* uncaught = nullptr;
  for (OutputLine& line : lines) {
    if (line.ends_traceback) {
      uncaught = line.is_uncaught ? &line : nullptr;
    } else if (uncaught != nullptr && !find_reported_signal(line.text)) {
      // TensorFlow and NCCL name the cause in a later line of the exception's message.
      line.is_late = !names_cause(line.text) || names_cause(uncaught->text) || !concerns_gpu(uncaught->text) ||
                     shows_recovery(lower_case(line.text));
    }
  }
}

bool shows_progress(std::string_view line) {
  return !contains_any(line, {"%|", "wandb"}) && contains_any(line, {"step", "epoch", "iter", "loss", "batch"}) &&
         std::ranges::any_of(line, is_digit);
}

// Whether it is the kind of line that libraries, loggers and launchers print while a job goes down.
bool is_aftermath(std::string_view line) {
  return std::ranges::none_of(line, [](char c) { return c >= 'a' && c <= 'z'; }) ||
         contains_any(line,
                      {"%|",      "wandb",   "warn",      "nccl",      "cuda",      "hip",        "alloc",    "memory",
                       "buffer",  "abort",   "exit",      "clean",     "shut",      "destroy",    "terminat", "debug",
                       "hint",    "srun",    "slurm",     "frame #",   "exception", "simplicity", "torch",    "to load",
                       "loading", "to init", "to create", "recommend", "coredump",  "core dump"});
}

// Goes through the output from its end, to the error from which the job did not recover.
class ErrorSearch {
 public:
  std::string run(OutputLines lines) {
    for (auto line = lines.rbegin(); line != lines.rend() && ordinary_ <= kMostLinesAfterException; ++line) {
      if (line->is_late) continue;
      if (line->is_exception || find_reported_signal(line->text)) {
        const std::string& error = with_direct_cause(*line, lines.first(lines.rend() - line - 1));
        if (went_on_ || (names_cause(error) && ordinary_ > kMostLinesAfterCause)) break;
        if (!passes_on_failure(error)) return error;
        if (fallback_.empty() || find_reported_signal(error)) fallback_ = error;
        ordinary_ = 0;
        has_later_error_ = false;
      } else if (is_final_message(*line)) {
        return line->text;
      }
    }
    return fallback_;
  }

 private:
  static const std::string& with_direct_cause(const OutputLine& error, OutputLines before) {
    bool is_linked = error.has_direct_cause && !names_cause(error.text);
    for (auto line = before.rbegin(); is_linked && line != before.rend(); ++line) {
      if (!line->is_exception || line->rank != error.rank) continue;
      if (names_cause(line->text)) return line->text;
      is_linked = line->has_direct_cause;
    }
    return error.text;
  }

  // Takes a line that is no exception. It may be a runtime's own message, or the rest of an exception's.
  bool is_final_message(const OutputLine& line) {
    // An indented line may be source code in a traceback, but TensorFlow indents its list of errors too.
    if (line.is_indented && !line.text.starts_with("(0) ")) return false;
    const std::string lower = lower_case(line.text);
    if (shows_recovery(lower)) went_on_ = true;
    if (names_cause(line.text)) {
      return !went_on_ && ordinary_ == 0 && !has_later_error_ && !contains_any(lower, {"warning"});
    }
    if (is_aftermath(lower)) return false;
    if (contains_any(lower, {"error:", "fatal", "error]", " error "})) {
      if (fallback_.empty() && !went_on_ && ordinary_ <= kMostLinesAfterCause) fallback_ = line.text;
      has_later_error_ = true;
    } else {
      ++ordinary_;
      went_on_ |= shows_progress(lower);
    }
    return false;
  }

  std::string fallback_;  // the best line so far, in case no better one comes before it
  int ordinary_ = 0;
  bool went_on_ = false;
  bool has_later_error_ = false;
};

struct FailedRank {
  int rank = 0;
  int exit_code = 0;  // -N for signal N
  int pid = 0;
};

// Reads the table that follows torchrun's ChildFailedError. It ends with the first failure, which this puts first.
std::vector<FailedRank> read_failed_ranks(OutputLines table) {
  std::vector<FailedRank> ranks;
  for (const OutputLine& line : table) {
    const std::string_view text = line.text;
    if (text.starts_with("rank  ")) ranks.push_back({integer_after(text, ": ").value_or(0)});
    if (!text.starts_with("exitcode  ") || ranks.empty()) continue;
    ranks.back().exit_code = std::max(integer_after(text, ": ").value_or(0), -NSIG);
    ranks.back().pid = integer_after(text, "(pid: ").value_or(0);
  }
  if (!ranks.empty()) std::ranges::rotate(ranks, ranks.end() - 1);
  return ranks;
}

// `before` is the output up to the launcher's error.
std::string explain_rank(const FailedRank& failed, OutputLines before) {
  if (is_request_to_stop(-failed.exit_code)) return "";
  const FatalSignal* const signal = find_fatal_signal(-failed.exit_code);
  const auto search = [&](std::optional<int> rank) {
    std::vector<OutputLine> own;
    std::ranges::copy_if(before, std::back_inserter(own), [&](const OutputLine& line) { return line.rank == rank; });
    return ErrorSearch().run(own);
  };
  // PyTorch marks only an exception that nothing caught, so a crash after that is one of the teardown.
  const auto is_marked = [&](const OutputLine& line) { return line.rank == failed.rank && line.is_exception; };
  if (std::ranges::any_of(before, is_marked)) return search(failed.rank);
  std::string error = signal == nullptr || signal->number == SIGABRT ? search(std::nullopt) : "";
  if (signal == nullptr || names_cause(error)) return error;
  return fmt::format("[rank{}]: Signal {} ({}) received by PID {}{}{}", failed.rank, signal->number, signal->name,
                     failed.pid, error.empty() ? "" : ", after ", error);
}

// The failure that torchrun calls the first may only be a rank that noticed the loss of another.
std::string explain_ranks(OutputLines before, OutputLines table) {
  constexpr std::size_t kMostRanksTried = 64;
  const std::vector<FailedRank> ranks = read_failed_ranks(table);
  std::string consequence;
  for (const FailedRank& failed : ranks | std::views::take(kMostRanksTried)) {
    std::string error = explain_rank(failed, before);
    if (!error.empty() && !reports_lost_process(error)) return error;
    if (error.empty() && failed.exit_code > 0)
      error = fmt::format("[rank{}]: exit code {}", failed.rank, failed.exit_code);
    if (consequence.empty() || (reports_lost_process(consequence) && !error.empty())) consequence = std::move(error);
  }
  return consequence;
}

// Whether `later` is a failure of its own, and not what became of the error in `message`.
bool is_other_exception(const OutputLine& later, const OutputLine& message) {
  const bool is_of_other_rank = message.rank && later.rank && later.rank != message.rank;
  return later.is_exception && !is_of_other_rank && !later.has_direct_cause && !passes_on_failure(later.text) &&
         !reports_lost_process(later.text) && !concerns_gpu(later.text);
}

}  // namespace

std::string find_last_error(std::string_view output) {
  std::vector<OutputLine> all = read_output_lines(output);
  mark_late_lines(all);
  const OutputLines lines = all;
  // Launchers that are built on torchrun may add an exception of their own to its error.
  const auto last = std::ranges::find_if(lines.rbegin(), lines.rend(), [](const OutputLine& line) {
    return line.is_exception && !contains_any(line.text, {"returned non-zero exit status"});
  });
  std::string error;
  if (last != lines.rend() && contains_any(last->text, {"ChildFailedError"})) {
    const auto at = static_cast<std::size_t>(lines.rend() - last - 1);
    error = explain_ranks(lines.first(at), lines.subspan(at));
  }
  if (error.empty()) error = ErrorSearch().run(lines);
  if (hides_its_cause(error)) {
    const auto reason = std::ranges::find_if(lines.rbegin(), lines.rend(), blames_gpu_memory, &OutputLine::text);
    if (reason != lines.rend()) error = reason->text;
  }
  // A long line is cut at its start if the cause would otherwise be lost.
  std::string_view kept = error;
  const bool has_cause = names_cause(kept);
  while (has_cause && kept.size() > kWidestError && !names_cause(kept.substr(0, kWidestError - 1)))
    kept.remove_prefix(kWidestError / 2);
  return ellipsize(printable(kept.substr(0, 4 * kWidestError)), kWidestError);
}

std::string find_last_line(std::string_view output) {
  const auto lines = read_output_lines(output.substr(output.size() - std::min(output.size(), kRetryTailBytes)));
  return lines.empty() ? "" : ellipsize(printable(lines.back().text), kWidestError);
}

bool may_need_more_gpu_memory(std::string_view output) {
  if (blames_gpu_memory(find_last_error(output))) return true;
  const auto lines = read_output_lines(output.substr(output.size() - std::min(output.size(), kRetryTailBytes)));
  const auto message = std::ranges::find_if(lines.rbegin(), lines.rend(), blames_gpu_memory, &OutputLine::text);
  return message != lines.rend() && std::none_of(lines.rbegin(), message, [&](const OutputLine& line) {
           return is_other_exception(line, *message);
         });
}

}  // namespace gpuvane
