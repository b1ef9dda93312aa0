#include "launch/ledger/queue.h"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <deque>
#include <filesystem>
#include <fstream>
#include <map>
#include <random>
#include <set>

#include <gmock/gmock.h>

#include "launch/placement/placement.h"
#include "support/manual_clock.h"

namespace gpuvane {
namespace {

// Launchers without processes: each is a set of descriptors on a ledger of the test's own, under a made-up /proc.
class Launchers : public testing::Test {
 protected:
  void SetUp() override {
    ASSERT_NE(mkdtemp(directory_.data()), nullptr);
    setenv("GPUVANE_LEASE_DIR", directory_.c_str(), 1);
  }
  void TearDown() override { std::filesystem::remove_all(directory_); }

  LaunchContext context() const { return {&clock_, directory_}; }
  static LedgerEntries ledger() { return Ledger::open().value().read().value(); }
  QueuePosition newcomer() const { return {open_ledger_handle().value(), context()}; }

  // Waiters are told apart by the MiB that they ask for.
  static std::vector<int> names_of(const std::vector<QueueEntry>& entries) {
    std::vector<int> names;
    names.reserve(entries.size());
    for (const QueueEntry& entry : entries) names.push_back(static_cast<int>(entry.need.mib.value()));
    return names;
  }
  std::vector<int> waiting() const { return names_of(live_entries(ledger(), context())); }

  // Renews the waiter's entry, and returns those who are ahead of it.
  static std::vector<int> renew(QueuePosition& position, int name, std::vector<SlotKey> candidates = {1}) {
    const LedgerEntries entries = ledger();
    const std::vector<QueueEntry> ahead = position.ahead(entries);
    EXPECT_TRUE(position.stay({.mib = name}, candidates, entries.queue));
    return names_of(ahead);
  }

  void set_process_state(char state) const {
    const std::string folder = fmt::format("{}/proc/{}", directory_, getpid());
    std::filesystem::create_directories(folder);
    std::ofstream stat(folder + "/stat");
    stat << getpid() << " (gpuvane) " << state;
    for (int field = 4; field <= 52; ++field) stat << " 1";
  }

  std::string directory_ = testing::TempDir() + "ledger-XXXXXX";
  ManualClock clock_;
};

using testing::ElementsAre;

TEST_F(Launchers, AnEntryLastsFourSecondsAndItsOwnerThenGoesToTheBack) {
  QueuePosition first = newcomer();
  QueuePosition second = newcomer();
  renew(first, 1);
  renew(second, 2);
  clock_.advance(3999ms);
  EXPECT_THAT(renew(second, 2), ElementsAre(1));
  clock_.advance(1ms);
  EXPECT_THAT(renew(second, 2), ElementsAre());
  EXPECT_THAT(renew(first, 1), ElementsAre(2));
  EXPECT_THAT(waiting(), ElementsAre(2, 1));
}

TEST_F(Launchers, APauseBetweenReadingTheQueueAndRenewingIsNoticed) {
  QueuePosition first = newcomer();
  QueuePosition second = newcomer();
  renew(first, 1);
  first.ahead(ledger());
  clock_.advance(10s);
  renew(second, 2);
  ASSERT_TRUE(first.stay({.mib = 1}, std::array{SlotKey{1}}, ledger().queue));
  EXPECT_THAT(renew(first, 1), ElementsAre(2));
}

TEST_F(Launchers, AStoppedLauncherDoesNotCount) {
  QueuePosition position = newcomer();
  renew(position, 1);
  set_process_state('T');
  EXPECT_THAT(waiting(), ElementsAre());
  set_process_state('S');
  EXPECT_THAT(waiting(), ElementsAre(1));
}

// The reference is a plain list, from which a waiter drops 4 s after its last turn.
TEST_F(Launchers, TheQueueKeepsTheOrderOfArrival) {
  constexpr int kWaiters = 6;
  for (unsigned seed = 1; seed <= 20; ++seed) {
    SCOPED_TRACE(seed);
    std::mt19937 random(seed);
    std::map<int, QueuePosition> positions;
    std::map<int, SteadyTime> last_turn;
    std::vector<int> expected;
    for (int step = 0; step < 200; ++step) {
      if (random() % 4 == 0) clock_.advance(1s);
      std::erase_if(expected, [&](int name) { return clock_.steady() - last_turn[name] >= 4s; });
      const int name = 1 + static_cast<int>(random() % kWaiters);
      if (random() % 6 == 0) {
        positions.erase(name);  // as if it were killed
        std::erase(expected, name);
      } else {
        if (std::ranges::count(expected, name) == 0) expected.push_back(name);
        last_turn[name] = clock_.steady();
        // Other candidates make it write a new entry, which must keep its position.
        const auto ahead = renew(positions.try_emplace(name, newcomer()).first->second, name,
                                 {static_cast<SlotKey>(1 + random() % 2)});
        ASSERT_EQ(ahead, std::vector(expected.begin(), std::ranges::find(expected, name)));
      }
      ASSERT_EQ(waiting(), expected);
    }
  }
}

constexpr double kCardMib = 24'000;
constexpr int kCards = 4;

Frame empty_cards() {
  Frame frame;
  for (int index = 0; index < kCards; ++index) {
    DeviceSample gpu{.device = std::make_shared<Device>(Device{.index = index, .uuid = fmt::format("GPU-{}", index)})};
    gpu.metrics.set(Field::utilization_percent, Value::known(0));
    gpu.metrics.set(Field::memory_used_mib, Value::known(0));
    gpu.metrics.set(Field::memory_total_mib, Value::known(kCardMib));
    frame.gpus.push_back(gpu);
  }
  return frame;
}

struct SimulatedJob {
  Need need;
  QueuePosition position;
  LedgerHandle reservation = open_ledger_handle().value();
  std::vector<std::size_t> cards;  // empty while it waits
  int rounds_waited = 0;

  // One try, by the steps of Admission.
  void try_to_start(const LedgerEntries& entries, const LaunchContext& context) {
    std::vector<GpuSlot> slots = SlotMapper(context.processes()).map(empty_cards(), entries.reservations);
    std::vector<SlotKey> keys;
    keys.reserve(slots.size());
    for (const GpuSlot& slot : slots) keys.push_back(slot.key);
    serve_queue(slots, position.ahead(entries));
    cards = choose_slots(slots, keys, need).chosen;
    if (cards.empty()) {
      ++rounds_waited;
      ASSERT_TRUE(position.stay(need, keys, entries.queue));
      return;
    }
    std::vector<SlotShare> shares;
    shares.reserve(cards.size());
    for (const std::size_t card : cards) shares.push_back({keys[card], need.mib});
    ASSERT_TRUE(reservation.reserve(shares, context.wall()));
    position.leave();
  }
};

// The test's own account of the cards, from what the jobs were told.
struct CardTally {
  std::array<double, kCards> mib{};
  std::array<int, kCards> jobs{};

  explicit CardTally(const std::deque<SimulatedJob>& all) {
    for (const SimulatedJob& job : all) {
      for (const std::size_t card : job.cards) {
        mib.at(card) += job.need.mib.value_or(kCardMib);
        ++jobs.at(card);
      }
    }
  }

  bool has_room(std::size_t card, const Need& need) const {
    return mib.at(card) + need.mib.value_or(kCardMib) <= kCardMib && jobs.at(card) < need.max_jobs.value_or(1000);
  }

  bool could_start(const Need& need) const {
    int cards = 0;
    for (std::size_t card = 0; card < kCards; ++card) cards += has_room(card, need) ? 1 : 0;
    return cards >= need.count;
  }
};

Need random_need(std::mt19937& random) {
  Need need{.count = random() % 3 == 0 ? 1 + static_cast<int>(random() % kCards) : 1,
            .policy = static_cast<Policy>(random() % 3)};
  if (random() % 4 != 0) need.mib = 2000.0 * static_cast<double>(1 + random() % 12);
  if (random() % 4 == 0) need.max_jobs = 1 + static_cast<int>(random() % 3);
  return need;
}

// Tries the job at `index`, and checks the outcome against the tally. `jobs` are in the order of their arrival.
void try_and_check(std::deque<SimulatedJob>& jobs, std::size_t index, const LedgerEntries& entries,
                   const LaunchContext& context) {
  SimulatedJob& job = jobs[index];
  const auto first = std::ranges::find_if(jobs, [](const SimulatedJob& other) { return other.cards.empty(); });
  const CardTally before(jobs);
  job.try_to_start(entries, context);
  if (&*first == &job) {
    EXPECT_EQ(!job.cards.empty(), before.could_start(job.need)) << "the first in line starts exactly when it fits";
  } else if (first->cards.empty() && before.could_start(first->need)) {
    EXPECT_TRUE(CardTally(jobs).could_start(first->need)) << "a later job took the room of the first in line";
  }
  if (job.cards.empty()) return;
  EXPECT_EQ(std::ssize(std::set(job.cards.begin(), job.cards.end())), job.need.count) << "all cards or none";
  for (const std::size_t card : job.cards) EXPECT_TRUE(before.has_room(card, job.need)) << "overbooked";
}

TEST_F(Launchers, JobsGetAllTheirCardsInTurnAndNoCardIsOverbooked) {
  for (unsigned seed = 1; seed <= 10 && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    std::mt19937 random(seed);
    std::deque<SimulatedJob> jobs;
    int finished = 0;
    for (int round = 0; round < 150 && !HasFailure(); ++round) {
      clock_.advance(1s);
      finished += static_cast<int>(
          std::erase_if(jobs, [&](const SimulatedJob& job) { return !job.cards.empty() && random() % 3 == 0; }));
      if (jobs.size() < 10) {
        jobs.push_back({random_need(random), newcomer()});
        try_and_check(jobs, jobs.size() - 1, ledger(), context());
      }
      // The last to arrive try first, so that only the queue can keep the order.
      for (std::size_t index = jobs.size(); index-- > 0;) {
        if (jobs[index].cards.empty()) try_and_check(jobs, index, ledger(), context());
        ASSERT_LT(jobs[index].rounds_waited, 100) << "starved";
      }
    }
    EXPECT_GT(finished, 50);
  }
}

}  // namespace
}  // namespace gpuvane
