#include "launch/sweep/bad_cards.h"

#include <functional>
#include <numeric>
#include <random>
#include <set>

#include <gmock/gmock.h>

namespace gpuvane {
namespace {

// Plays a sweep of whole-card jobs through, with a launcher that takes the lowest job and the first free card.
struct PlayedSweep {
  struct Run {
    JobNumber job;
    SlotKey card;
    bool fails;
  };

  std::size_t jobs = 30;
  SlotKey cards = 4;
  int retries = 0;
  std::size_t most_at_once = 100;
  Duration job_time = 60s;
  std::function<bool(JobNumber, SlotKey)> fails;

  std::set<SlotKey> blamed;
  std::set<JobNumber> done;
  std::map<SlotKey, int> runs_on;
  std::size_t runs = 0;
  SteadyTime now{1h};

  void play() {
    std::vector<SlotKey> keys(cards);
    std::iota(keys.begin(), keys.end(), 0);
    BadCardWatch watch(keys, 1);
    for (JobNumber job = 1; job <= jobs; ++job) due_.insert(job);
    while (!due_.empty() || !running_.empty()) {
      if (start_one(watch)) continue;
      now = running_.empty() ? now + 1s : std::min(now + 1s, running_.begin()->first);
      if (!running_.empty() && running_.begin()->first <= now) end(watch, running_.extract(running_.begin()).mapped());
    }
  }

 private:
  bool start_one(BadCardWatch& watch) {
    if (due_.empty() || running_.size() == most_at_once) return false;
    const JobNumber job = *due_.begin();
    const std::vector<SlotKey> left_out = watch.left_out(job, now);
    for (SlotKey card = 0; card < cards; ++card) {
      const auto is_on_it = [&](const auto& entry) { return entry.second.card == card; };
      if (std::ranges::count(left_out, card) > 0 || std::ranges::any_of(running_, is_on_it)) continue;
      const Run run{job, card, fails(job, card)};
      watch.note_start(job, std::array{card}, now);
      running_.emplace(now + (run.fails ? 10ms : job_time), run);
      due_.erase(job);
      ++runs_on[card];
      ++runs;
      return true;
    }
    return watch.give_way(now);
  }

  void end(BadCardWatch& watch, const Run& run) {
    AttemptResult result = AttemptResult::succeeded;
    if (run.fails) result = ++failures_[run.job] <= retries ? AttemptResult::failed : AttemptResult::failed_for_good;
    if (!run.fails) done.insert(run.job);
    if (result == AttemptResult::failed) due_.insert(run.job);
    const CardVerdict verdict = watch.note_end(run.job, result, now);
    blamed.insert(verdict.bad.begin(), verdict.bad.end());
    for (const JobNumber job : verdict.excused) {
      const auto is_it = [&](const auto& entry) { return entry.second.job == job; };
      if (--failures_[job] <= retries && !done.contains(job) && std::ranges::none_of(running_, is_it)) due_.insert(job);
    }
  }

  std::set<JobNumber> due_;
  std::map<JobNumber, int> failures_;
  std::multimap<SteadyTime, Run> running_;
};

PlayedSweep sweep_that_fails(std::function<bool(JobNumber, SlotKey)> when) {
  PlayedSweep sweep;
  sweep.fails = std::move(when);
  return sweep;
}

TEST(BadCardWatch, ACardThatFailsEveryJobIsFoundWhateverTheRetries) {
  for (const int retries : {0, 1, 2, 5}) {
    for (const SlotKey bad : {0, 3}) {
      for (const std::size_t at_once : {1, 2, 4}) {
        PlayedSweep sweep = sweep_that_fails([&](JobNumber /*job*/, SlotKey card) { return card == bad; });
        sweep.retries = retries;
        sweep.most_at_once = at_once;
        sweep.job_time = 2s;
        sweep.play();
        SCOPED_TRACE(fmt::format("{} retries, card {}, {} at once", retries, bad, at_once));
        EXPECT_EQ(sweep.done.size(), 30U);
        EXPECT_EQ(sweep.blamed, sweep.runs_on[bad] > 0 ? std::set{bad} : std::set<SlotKey>());
        EXPECT_LE(sweep.runs_on[bad], 5 * (retries + 1));
      }
    }
  }
}

TEST(BadCardWatch, ASuspectDoesNotUseUpTheBacklogWhileTheOthersTakeAnHour) {
  PlayedSweep sweep = sweep_that_fails([](JobNumber /*job*/, SlotKey card) { return card == 3; });
  sweep.jobs = 200;
  sweep.job_time = 1h;
  sweep.play();
  EXPECT_EQ(sweep.done.size(), 200U);
  EXPECT_LE(sweep.runs_on[3], 40);
}

TEST(BadCardWatch, FindsTwoBadCardsAndOneThatGoesBadLater) {
  PlayedSweep sweep =
      sweep_that_fails([](JobNumber job, SlotKey card) { return card == 1 || card == 2 || (card == 0 && job > 50); });
  sweep.jobs = 100;
  sweep.cards = 5;
  sweep.play();
  EXPECT_EQ(sweep.done.size(), 100U);
  EXPECT_THAT(sweep.blamed, testing::ElementsAre(0, 1, 2));
}

TEST(BadCardWatch, FindsTheCardAmongJobsThatFailByThemselves) {
  PlayedSweep sweep = sweep_that_fails([](JobNumber job, SlotKey card) { return card == 3 || job % 5 == 0; });
  sweep.jobs = 60;
  sweep.play();
  EXPECT_EQ(sweep.done.size(), 48U);
  EXPECT_THAT(sweep.blamed, testing::ElementsAre(3));
}

TEST(BadCardWatch, JobsThatFailEverywhereRunOnlyAsAskedAndWithoutDelay) {
  for (const SlotKey cards : {1, 4}) {
    PlayedSweep sweep = sweep_that_fails([](JobNumber /*job*/, SlotKey /*card*/) { return true; });
    sweep.cards = cards;
    sweep.retries = 1;
    const SteadyTime began = sweep.now;
    sweep.play();
    EXPECT_THAT(sweep.blamed, testing::IsEmpty());
    EXPECT_EQ(sweep.runs, 60U);
    EXPECT_LT(sweep.now - began, 1s);
  }
}

TEST(BadCardWatch, ARunOfBadParametersOnOneCardCostsAFewChecksAndNoBlame) {
  PlayedSweep sweep = sweep_that_fails([](JobNumber job, SlotKey /*card*/) { return job >= 4 && job < 44; });
  sweep.jobs = 60;
  sweep.play();
  EXPECT_THAT(sweep.blamed, testing::IsEmpty());
  EXPECT_EQ(sweep.done.size(), 20U);
  EXPECT_LE(sweep.runs, 60U + 20);
}

TEST(BadCardWatch, JobsThatFailAtRandomSeldomGetACardBlamed) {
  int wrong = 0;
  for (unsigned seed = 0; seed < 100; ++seed) {
    std::mt19937 random(seed);
    PlayedSweep sweep = sweep_that_fails([&](JobNumber, SlotKey) { return random() % 100 < 5 + seed % 5 * 10; });
    sweep.jobs = 100;
    sweep.job_time = 2s;
    sweep.retries = static_cast<int>(seed % 3);
    sweep.play();
    wrong += sweep.blamed.empty() ? 0 : 1;
  }
  EXPECT_LE(wrong, 1);
}

}  // namespace
}  // namespace gpuvane
