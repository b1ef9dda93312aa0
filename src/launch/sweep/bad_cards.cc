#include "launch/sweep/bad_cards.h"

#include <algorithm>

#include <fmt/ranges.h>

namespace gpuvane {
namespace {

constexpr std::size_t kSuspiciousStreak = 3;
constexpr std::size_t kChecksForVerdict = 2;

// The highest chance, for a card that is as good as the others, of the streak for which it is called bad.
constexpr double kMostChanceOfStreak = 0.005;

// The check can be hours away, so meanwhile a suspect gets one job after each such pause, or after a quarter of the
// time for which it has been suspected.
constexpr Duration kShortestPauseOfSuspect = 5s;

}  // namespace

std::string CardVerdict::describe_checks() const {
  const std::string jobs =
      to_check.size() == 1 ? fmt::format("job {}", to_check.front()) : fmt::format("{} jobs", to_check.size());
  return fmt::format("trying {} on another card, since several in a row failed on the same one", jobs);
}

std::string CardVerdict::describe_bad(std::span<const std::string> names) const {
  return fmt::format(
      "{} jobs in a row failed on {}, and {} of them have since succeeded on other cards. The sweep stops using {}, "
      "and those failures use none of --retries; see `gpuvane doctor`",
      failed, fmt::join(names, " and "), succeeded_elsewhere, names.size() == 1 ? "that card" : "those cards");
}

// A newer job that has run for much longer than any that failed speaks for the card, well before it succeeds.
bool BadCardWatch::Card::is_suspected(SteadyTime now) const {
  if (is_bad || streak.size() < enough) return false;
  const auto newer = running.upper_bound(last_failed_attempt);
  return newer == running.end() || now - newer->second < 2 * longest_failure + 1s;
}

// A card can go bad for new jobs while an old one runs on, so a success says nothing about later attempts.
void BadCardWatch::Card::note_success(std::uint64_t attempt) {
  ++successes;
  std::erase_if(streak, [&](const auto& entry) { return entry.second.attempt < attempt; });
  if (!streak.empty()) return;
  enough = kSuspiciousStreak;
  longest_failure = {};
}

BadCardWatch::BadCardWatch(std::span<const SlotKey> candidates, int count) : count_(count) {
  for (const SlotKey key : candidates) cards_[key].enough = kSuspiciousStreak;
}

template <typename Test>
bool BadCardWatch::has_enough_good_cards(const Test& test) const {
  const auto passes = [&](const auto& entry) { return entry.second.is_in_good_standing() && test(entry.second); };
  return std::ranges::count_if(cards_, passes) >= count_;
}

bool BadCardWatch::has_better_cards() const {
  return has_enough_good_cards([](const Card& card) { return card.successes > 0 || !card.running.empty(); });
}

void BadCardWatch::note_start(JobNumber job, std::span<const SlotKey> slots, SteadyTime now) {
  attempts_[job] = {++started_, now, {slots.begin(), slots.end()}};
  for (const SlotKey key : slots) {
    Card& card = cards_.try_emplace(key, Card{.enough = kSuspiciousStreak}).first->second;
    card.running[started_] = now;
    card.next_job = now + std::max(kShortestPauseOfSuspect, (now - card.suspected_since) / 4);
  }
}

CardVerdict BadCardWatch::note_end(JobNumber job, AttemptResult result, SteadyTime now) {
  CardVerdict verdict;
  const auto attempt = attempts_.extract(job);
  if (!attempt) return verdict;
  for (const SlotKey key : attempt.mapped().slots) cards_.at(key).running.erase(attempt.mapped().number);
  if (result == AttemptResult::no_evidence) return verdict;
  note_result(job, attempt.mapped(), result, now, verdict);
  if (!has_enough_good_cards([](const Card& card) { return card.successes > 0; })) return verdict;
  for (auto& [key, card] : cards_) {
    if (card.is_suspected(now)) judge(key, card, verdict);
  }
  std::ranges::sort(verdict.to_check);
  verdict.to_check.erase(std::unique(verdict.to_check.begin(), verdict.to_check.end()), verdict.to_check.end());
  return verdict;
}

void BadCardWatch::note_result(JobNumber job, const Attempt& attempt, AttemptResult result, SteadyTime now,
                               CardVerdict& verdict) {
  const bool has_succeeded = result == AttemptResult::succeeded;
  if (!has_succeeded && std::ranges::any_of(attempt.slots, [&](SlotKey key) { return cards_.at(key).is_bad; }))
    return verdict.excused.push_back(job);
  for (auto& [key, card] : cards_) {
    if (std::ranges::count(attempt.slots, key) == 0) {
      const auto earlier = card.streak.find(job);
      if (earlier != card.streak.end()) earlier->second.rerun = has_succeeded ? Rerun::succeeded : Rerun::failed;
    } else if (has_succeeded) {
      card.note_success(attempt.number);
    } else {
      if (card.is_in_good_standing()) {
        card.suspected_since = now;
        card.next_job = now + kShortestPauseOfSuspect;
      }
      Failure& failure = card.streak[job];
      failure.attempt = attempt.number;
      ++failure.unexcused;
      if (failure.rerun != Rerun::failed) failure.rerun = result == AttemptResult::failed ? Rerun::due : Rerun::none;
      ++card.failures;
      card.last_failed_attempt = std::max(card.last_failed_attempt, attempt.number);
      card.longest_failure = std::max(card.longest_failure, now - attempt.started);
    }
  }
}

// Jobs that fail at random make streaks too, and each success on the card was another chance to begin one. Squaring
// their number keeps the risk of blaming a good card from growing with the length of the sweep.
bool BadCardWatch::is_past_chance(const Card& card) const {
  double failures = 0;
  double successes = 0;
  for (const auto& [key, other] : cards_) {
    if (!other.is_in_good_standing()) continue;
    failures += static_cast<double>(other.failures);
    successes += static_cast<double>(other.successes);
  }
  // The rate of failure is known only roughly at first, so each failure of the streak makes the next more likely.
  const auto chances = static_cast<double>(card.successes + 1);
  double chance = chances * chances;
  for (std::size_t i = 0; i < card.streak.size() && chance > kMostChanceOfStreak; ++i, ++failures)
    chance *= (failures + 0.5) / (failures + successes + 1);
  return chance <= kMostChanceOfStreak;
}

void BadCardWatch::judge(SlotKey key, Card& card, CardVerdict& verdict) const {
  const auto count = [&](Rerun rerun) -> std::size_t {
    return std::ranges::count(card.streak, rerun, [](const auto& entry) { return entry.second.rerun; });
  };
  // One failure of a job on several cards is in the streak of each.
  const auto excuse = [&](JobNumber job, int failures) {
    for (auto given = std::ranges::count(verdict.excused, job); given < failures; ++given)
      verdict.excused.push_back(job);
  };
  const std::size_t cleared = count(Rerun::succeeded);
  const std::size_t settled = cleared + count(Rerun::failed);
  if (cleared >= kChecksForVerdict && is_past_chance(card)) {
    card.is_bad = true;
    verdict.bad.push_back(key);
    verdict.failed = card.streak.size();
    verdict.succeeded_elsewhere = cleared;
    for (const auto& [job, failure] : std::exchange(card.streak, {})) {
      if (failure.rerun != Rerun::succeeded) excuse(job, failure.unexcused);
    }
  } else if (cleared == 0 && settled >= kChecksForVerdict) {
    card.enough = 2 * card.streak.size();
  } else if (settled == card.streak.size()) {
    card.enough = card.streak.size() + 1;
  } else {
    // Neighbours in a sweep often fail for the same reason, so the first and the last are checked before the rest.
    const std::size_t checked = settled + count(Rerun::due);
    std::vector<JobNumber> open;
    for (const auto& [job, failure] : card.streak) {
      if (failure.rerun == Rerun::none) open.push_back(job);
    }
    if (open.size() > 2) std::swap(open[1], open.back());
    if (cleared == 0) open.resize(std::min(open.size(), kChecksForVerdict - std::min(checked, kChecksForVerdict)));
    for (const JobNumber job : open) {
      Failure& failure = card.streak.at(job);
      failure.rerun = Rerun::due;
      --failure.unexcused;
      excuse(job, 1);
      verdict.to_check.push_back(job);
    }
  }
}

std::vector<SlotKey> BadCardWatch::left_out(JobNumber job, SteadyTime now) const {
  const bool has_choice = has_enough_good_cards([](const Card& /*card*/) { return true; });
  std::vector<SlotKey> keys;
  for (const auto& [key, card] : cards_) {
    const auto must_wait = [&, &card = card] {
      return now < card.next_job || (card.streak.contains(job) && has_better_cards());
    };
    if (card.is_bad || (has_choice && card.is_suspected(now) && must_wait())) keys.push_back(key);
  }
  return keys;
}

bool BadCardWatch::give_way(SteadyTime now) {
  if (has_better_cards()) return false;
  bool has_given_way = false;
  for (auto& [key, card] : cards_) {
    if (!card.is_suspected(now) || card.next_job <= now) continue;
    card.next_job = now;
    has_given_way = true;
  }
  return has_given_way;
}

}  // namespace gpuvane
