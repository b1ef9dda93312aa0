#include "analysis/hang/suspects.h"

#include <algorithm>
#include <functional>
#include <iterator>
#include <string>
#include <vector>

#include <fmt/format.h>

#include "analysis/job/known_frames.h"
#include "base/text.h"

namespace gpuvane {
namespace {

using Ranks = std::vector<HungRank>;

// Keeps the ranks that pass the test, unless none does.
void narrow(Ranks& ranks, const std::function<bool(const HungRank&)>& test) {
  if (std::ranges::any_of(ranks, test)) std::erase_if(ranks, std::not_fn(test));
}

// The ranks that the others wait for. The result is empty if there are several ranks and nothing tells them apart.
Ranks find_suspects(std::span<const HungRank> all, const ProgressWatch& progress,
                    std::span<const ProcessStack> stacks) {
  Ranks ranks(all.begin(), all.end());
  narrow(ranks, [](const HungRank& rank) { return rank.process->activity == Activity::stopped; });
  narrow(ranks, [](const HungRank& rank) { return rank.card == HungRank::Card::idle; });
  const bool is_certain = ranks.size() < all.size();
  const auto is_at_own_work = [&](const HungRank& rank) {
    const Stack* const stack = progress.stack_of(rank.process->pid);
    return stack == nullptr ? rank.process->activity != Activity::running : !waits_for_others(*stack);
  };
  if (all.size() == 1) {
    // The only rank here that waits for others is their victim. They have ended, or are on other machines.
    const HungRank& only = all.front();
    const bool is_victim = only.process->rank && (only.card == HungRank::Card::stuck || !is_at_own_work(only));
    return is_victim ? Ranks() : ranks;
  }
  // A rank whose card is stuck has joined a collective, wherever its main thread has got to since.
  narrow(ranks, [](const HungRank& rank) {
    return rank.card == HungRank::Card::either && rank.process->activity != Activity::running;
  });
  narrow(ranks, [&](const HungRank& rank) { return rank.card != HungRank::Card::stuck && is_at_own_work(rank); });
  if (is_certain || 2 * ranks.size() <= all.size()) return ranks;
  ranks.assign(all.begin(), all.end());

  // All of them wait, so they may have called different collectives. A clear minority is then the likelier to be wrong.
  const std::vector<StackGroup> groups = group_equal_stacks(stacks);
  if (groups.size() < 2 || groups[0].members.size() == groups[1].members.size()) return {};
  std::erase_if(ranks, [&](const HungRank& rank) {
    return std::ranges::find(groups[0].members, rank.process->pid, &ProcessStack::pid) == groups[0].members.end();
  });
  return ranks;
}

// If a rank waits for its loader, the fault lies with a worker that is in the middle of a batch.
const JobProcess* find_stuck_worker(const JobSample& job, const JobProcess& rank, const ProgressWatch& progress) {
  const Stack* const stack = progress.stack_of(rank.pid);
  if (stack == nullptr || !is_waiting_for_workers(*stack)) return nullptr;
  for (const JobProcess* worker : find_workers(job, rank)) {
    const Stack* const of_worker = progress.stack_of(worker->pid);
    if (worker->activity == Activity::stopped || (of_worker != nullptr && !is_idle_worker(*of_worker))) return worker;
  }
  return nullptr;
}

std::string_view describe_activity(const JobProcess& process, bool has_stuck_card) {
  switch (process.activity) {
    case Activity::sleep:
      return "sleeps";
    case Activity::lock:
      return "waits for a lock or another thread";
    case Activity::child:
      return "waits for a child process";
    case Activity::stopped:
      return "has been stopped by a signal or a debugger";
    case Activity::running:
      return has_stuck_card ? "waits for the GPU" : "keeps computing in the same place";
    case Activity::poll:
    case Activity::disk:
    case Activity::waiting:
    case Activity::unknown:
      break;
  }
  return "is blocked";
}

void add_stack(const JobProcess& process, const ProgressWatch& progress, Finding& finding) {
  const Stack* const stack = progress.stack_of(process.pid);
  // A worker has its rank's number in its environment, but is not that rank.
  const std::optional<int> rank = process.role == ProcessRole::loader_worker ? std::nullopt : process.rank;
  if (stack != nullptr) finding.stacks.push_back({process.pid, rank, *stack});
}

}  // namespace

void name_suspects(const JobSample& job, std::span<const HungRank> ranks, const ProgressWatch& progress,
                   Finding& finding) {
  for (const HungRank& rank : ranks) add_stack(*rank.process, progress, finding);
  const Ranks suspects = find_suspects(ranks, progress, finding.stacks);
  if (suspects.empty()) {
    if (ranks.empty()) return;
    finding.cause =
        ranks.size() == 1
            ? fmt::format("The only rank here, {}, waits for others that have ended or are on other machines.",
                          describe_job_process(*ranks.front().process))
            : "All ranks on this machine wait, and none stands out.";
    finding.advice =
        "Check that every rank calls the same collectives in the same order. If the job spans machines, look at the "
        "others; NCCL_DEBUG=INFO shows trouble with the network.";
    return;
  }

  for (const HungRank& suspect : suspects) {
    if (suspect.process->rank) finding.suspect_ranks.push_back(*suspect.process->rank);
  }
  std::ranges::sort(finding.suspect_ranks);
  const JobProcess& rank = *suspects.front().process;
  const JobProcess* const worker = find_stuck_worker(job, rank, progress);
  const JobProcess& at_fault = worker != nullptr ? *worker : rank;
  if (worker != nullptr) add_stack(at_fault, progress, finding);
  const Stack* const stack = progress.stack_of(at_fault.pid);
  if (const StackFrame* const frame = stack == nullptr ? nullptr : find_user_frame(*stack)) finding.where = *frame;
  finding.process = refer_to(at_fault);

  std::string who = describe_job_process(rank);
  if (worker != nullptr) who += fmt::format(" waits for {}, which", describe_job_process(at_fault));
  const bool is_in_other_collective =
      ranks.size() > 1 && at_fault.activity != Activity::stopped && stack != nullptr && is_in_collective(*stack);
  finding.cause =
      fmt::format("{}{} {}{}.", ranks.size() > 1 ? "The odd one out: " : "The process ", who,
                  is_in_other_collective ? "is in a collective that the others have not called"
                                         : describe_activity(at_fault, suspects.front().card == HungRank::Card::stuck),
                  finding.where ? ", at " + describe_frame(*finding.where) : "");
  if (suspects.size() > 1)
    finding.cause += fmt::format(" The same may go for {}.", count_of(suspects.size() - 1, "more rank"));
  if (at_fault.activity == Activity::stopped) {
    finding.advice = fmt::format("Let it go on with kill -CONT {}, or detach the debugger.", at_fault.pid);
    return;
  }
  finding.advice = fmt::format(
      "{}{}", finding.where ? "Find out why it never gets past that line." : "Find out what that process waits for.",
      ranks.size() > 1 ? " Every rank must call the same collectives in the same order, also after an error or at the "
                         "end of its data."
                       : "");
}

}  // namespace gpuvane
