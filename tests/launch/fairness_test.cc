// Plays seeded arrivals through the rules of the queue. The jobs, and the account of who overtook whom, are the
// test's own.

#include <algorithm>
#include <list>
#include <random>
#include <set>

#include <gmock/gmock.h>

#include "launch/ledger/turns.h"
#include "launch/placement/kept_slots.h"
#include "launch/placement/placement.h"

namespace gpuvane {
namespace {

// A server on which time goes in steps of a second, and every waiting job tries to start at each step.
class SharedServer {
 public:
  static constexpr double kMib = 24'000;
  static constexpr int kForever = 1 << 30;

  struct Job {
    unsigned user = 0;
    Need need;
    int length = 0;
    int arrived = 0;
    std::optional<int> started;
    std::vector<std::size_t> cards;
    QueueEntry entry;
    PassCounter passes;
    KeptSlots kept;
  };

  explicit SharedServer(std::size_t cards) : unreserved_mib(cards), busy_until_(cards) {}

  const Job& submit(unsigned user, Need need, int length) {
    Job& job = jobs_.emplace_back(Job{user, need, length, now_});
    job.entry = {{.id = ++arrivals_, .uid = user, .since = WallTime(now_ * 1s)}, arrivals_, need};
    for (const GpuSlot& slot : slots()) job.entry.shares.push_back({slot.key, need.mib});
    waiting_.push_back(&job);
    return job;
  }

  // Returns the jobs that started. The latest arrivals try first, so that only the rules can keep the order.
  std::vector<const Job*> step() {
    ++now_;
    std::erase_if(running_, [&](const Job* job) { return now_ - *job->started >= job->length; });
    std::vector<const Job*> started;
    for (Job* job : std::vector(waiting_.rbegin(), waiting_.rend())) {
      if (try_to_start(*job)) started.push_back(job);
    }
    return started;
  }

  int now() const { return now_; }
  long waiting(unsigned user) const { return std::ranges::count(waiting_, user, &Job::user); }

  long cards_held_by(unsigned user) const {
    std::set<std::size_t> cards;
    for (const Job* job : running_) {
      if (job->user == user) cards.insert(job->cards.begin(), job->cards.end());
    }
    return std::ssize(cards);
  }

  std::vector<double> unreserved_mib;  // by card
  // If set, a card shows this load until a second after its last job, and has a small process that hides the reason.
  std::optional<double> trailing_load;

 private:
  std::vector<ReservationEntry> reservations() const {
    std::vector<ReservationEntry> all;
    for (const Job* job : running_) {
      all.push_back({{.id = job->entry.id, .uid = job->user, .since = WallTime(*job->started * 1s)}});
      for (const std::size_t card : job->cards) all.back().shares.push_back({keys_.at(card), job->need.mib});
    }
    return all;
  }

  std::vector<GpuSlot> slots() {
    Frame frame;
    for (std::size_t card = 0; card < unreserved_mib.size(); ++card) {
      const double load = now_ <= busy_until_[card] ? trailing_load.value_or(0) : 0;
      frame.gpus.push_back({.device = std::make_shared<Device>(Device{static_cast<int>(card), std::to_string(card)}),
                            .metrics = {{Field::utilization_percent, Value::known(load)},
                                        {Field::memory_used_mib, Value::known(unreserved_mib[card])},
                                        {Field::memory_total_mib, Value::known(kMib)}}});
    }
    std::vector<GpuSlot> all = SlotMapper(ProcFs("")).map(frame, reservations());
    for (std::size_t card = keys_.size(); card < all.size(); ++card) keys_.push_back(all[card].key);
    return all;
  }

  // By the steps of Admission.
  bool try_to_start(Job& job) {
    std::vector<QueueEntry> queue;
    queue.reserve(waiting_.size());
    for (const Job* other : waiting_) queue.push_back(other->entry);
    job.passes.observe(job.entry, queue, reservations());
    job.entry.is_overdue = job.passes.is_overdue();
    sort_by_turn(queue, reservations());
    queue.erase(std::ranges::find(queue, job.entry.id, &QueueEntry::id), queue.end());

    std::vector<GpuSlot> cards = slots();
    serve_queue(cards, queue);
    job.kept.prolong(cards, queue, SteadyTime(now_ * 1s));
    job.cards = choose_slots(cards, keys_, job.need).chosen;
    if (job.cards.empty()) return false;
    job.started = now_;
    for (const std::size_t card : job.cards) busy_until_[card] = std::max(busy_until_[card], now_ + job.length);
    std::erase(waiting_, &job);
    running_.push_back(&job);
    return true;
  }

  int now_ = 0;
  std::uint32_t arrivals_ = 0;
  std::list<Job> jobs_;
  std::vector<Job*> waiting_;
  std::vector<const Job*> running_;
  std::vector<SlotKey> keys_;
  std::vector<int> busy_until_;
};

class Fairness : public testing::TestWithParam<unsigned> {
 protected:
  static constexpr int kLongestShortJob = 10;

  int short_length() { return 2 + static_cast<int>(random_() % (kLongestShortJob - 1)); }

  // Like a sweep, the user always has one more short job waiting.
  void feed(SharedServer& server, unsigned user, Need need, long waiting = 1) {
    while (server.waiting(user) < waiting) server.submit(user, need, short_length());
  }

  // How long `large` waits beside a sweep of small jobs of user 1, up to `most` seconds.
  int wait_of(SharedServer& server, const SharedServer::Job& large, int most) {
    const int began = server.now();
    while (!large.started && server.now() - began < most) {
      feed(server, 1, {.mib = 5000}, 2);
      server.step();
    }
    return server.now() - began;
  }

  void run_small_jobs(SharedServer& server, int seconds) {
    for (int second = 0; second < seconds; ++second) {
      feed(server, 1, {.mib = 5000}, 2);
      server.step();
    }
  }

  std::mt19937 random_{GetParam()};
};

// The jobs that run must end, and at worst the two that were already waiting then run one after the other.
constexpr int kLongestFairWait = 3 * 10 + 3;

TEST_P(Fairness, ALargeJobDoesNotWaitForTheCardOfALongJob) {
  for (const int count : {1, 2}) {
    SharedServer server(4);
    server.submit(2, {}, SharedServer::kForever);
    server.submit(2, {}, SharedServer::kForever);
    run_small_jobs(server, 30);
    EXPECT_LE(wait_of(server, server.submit(3, {.count = count}, 1), 200), kLongestFairWait) << count;
  }
}

TEST_P(Fairness, ALargeJobNeedsOnlyItsOwnRoomBesideALongJob) {
  SharedServer server(2);
  server.submit(2, {}, SharedServer::kForever);
  server.submit(2, {.mib = 4000}, SharedServer::kForever);
  run_small_jobs(server, 30);
  EXPECT_LE(wait_of(server, server.submit(3, {.mib = 20'000}, 1), 200), kLongestFairWait);
}

TEST_P(Fairness, ALargeJobKeepsItsTurnBehindAnUnreservedProcess) {
  SharedServer server(1);
  server.unreserved_mib[0] = 10'000;
  const auto& large = server.submit(3, {.mib = 20'000}, 1);
  const auto& small = server.submit(1, {.mib = 5000}, 3);
  run_small_jobs(server, 60);
  EXPECT_EQ(small.started, 1) << "the card is not kept for a job that may never fit";
  server.unreserved_mib[0] = 0;
  EXPECT_LE(wait_of(server, large, 200), kLongestShortJob + 1);
}

TEST_P(Fairness, ALargeJobKeepsItsTurnWhileTheLoadOfAnEndedJobStillShows) {
  SharedServer server(1);
  server.trailing_load = 50;
  run_small_jobs(server, 30);
  EXPECT_LE(wait_of(server, server.submit(3, {}, 1), 200), kLongestFairWait);
}

TEST_P(Fairness, AUserWithManyJobsWaitingGetsNoMoreCardsThanOthers) {
  SharedServer server(6);
  std::array<long, 3> card_seconds{};
  for (int second = 0; second < 150; ++second) {
    feed(server, 0, {}, 10);
    feed(server, 1, {}, 2);
    feed(server, 2, {}, 2);
    server.step();
    for (unsigned user = 0; user < card_seconds.size(); ++user) card_seconds.at(user) += server.cards_held_by(user);
  }
  // In the order of arrival, the first user would get five times the share of each of the others.
  EXPECT_LT(card_seconds[0], 1.25 * static_cast<double>(std::min(card_seconds[1], card_seconds[2])));
}

TEST_P(Fairness, TheUserWhoHoldsFewerCardsGoesFirstButNotForEver) {
  SharedServer server(3);
  server.submit(1, {}, SharedServer::kForever);
  server.submit(1, {}, SharedServer::kForever);
  server.submit(2, {}, 5);
  for (int second = 0; second < 3; ++second) server.step();
  const auto& third = server.submit(1, {}, 1);
  int passes = 0;
  while (!third.started && server.now() < 1000) {
    feed(server, 2, {});
    for (const auto* job : server.step()) passes += job->user == 2 ? 1 : 0;
  }
  EXPECT_TRUE(third.started);
  EXPECT_EQ(passes, 16);
}

INSTANTIATE_TEST_SUITE_P(Seeds, Fairness, testing::Range(1U, 5U));

TEST(Turns, BesideALauncherOfTheFirstReleaseTheOrderIsThatOfArrival) {
  const std::vector<ReservationEntry> reservations{{{.uid = 1, .shares = {{7}}}}};
  std::vector<QueueEntry> queue{{{.uid = 1}, 0}, {{.uid = 2}, 1}};
  sort_by_turn(queue, reservations);
  EXPECT_EQ(queue.front().uid, 2);
  queue.front().knows_user_order = false;
  sort_by_turn(queue, reservations);
  EXPECT_EQ(queue.front().uid, 1);
}

}  // namespace
}  // namespace gpuvane
