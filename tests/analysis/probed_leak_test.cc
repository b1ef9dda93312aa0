#include <random>

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "analysis/probed_run.h"

namespace gpuvane {
namespace {

using testing::HasSubstr;
using testing::IsEmpty;

// A process (pid 10) on GPU 0, sampled once a second. Its lines are listed in every other sample.
class ProbedLeak : public testing::Test {
 protected:
  struct State {
    std::vector<LineMemory> lines;  // all live tensors
    double reserved_mib = 30'000;
    double fragmented_mib = 100;
    double outside_mib = 500;
  };

  ProbedLeak() { run_.start.command = "train"; }

  void sample(int count, const std::function<State(int)>& state_at) {
    run_.sample(count, [&](int i) {
      const State state = state_at(i);
      AllocatorReading reading{.pid = 10,
                               .gpu = gpu_,
                               .framework = framework_,
                               .reserved_mib = state.reserved_mib,
                               .fragmented_mib = state.fragmented_mib};
      for (const LineMemory& line : state.lines) reading.allocated_mib += line.mib;
      if (is_listed_(i) && framework_ == Framework::pytorch) reading.lines = listing_of(state.lines);
      Process process = process_of("me", in_container_ ? 9999 : 10, state.reserved_mib + state.outside_mib, 90);
      if (in_container_) process.identity = nullptr;
      run_.processes({process});
      run_.frame.probe = std::make_shared<ProbeReports>(ProbeReports{.allocators = {reading}});
    });
  }

  // What a step holds at a random moment.
  double activations(double most_mib) {
    return random_() % 8 == 0 ? 0 : most_mib * static_cast<double>(random_() % 1000) / 1000;
  }

  std::vector<Finding> leaks() {
    summary_ = run_.finish(0);
    return findings_of(summary_, FindingKind::memory_leak);
  }

  Finding only_leak() {
    const std::vector<Finding> found = leaks();
    EXPECT_EQ(found.size(), 1U);
    return found.at(0);
  }

  SyntheticRun run_;
  Summary summary_;
  std::optional<int> gpu_ = 0;
  Framework framework_ = Framework::pytorch;
  std::function<bool(int)> is_listed_ = [](int i) { return i % 2 == 0; };
  bool in_container_ = false;
  std::mt19937 random_{1};  // NOLINT(bugprone-random-generator-seed): tests repeat
};

TEST_F(ProbedLeak, NamesTheLineWhileTheCacheHidesItFromTheDriver) {
  sample(301, [](int i) { return State{{at_line(5, 8000), at_line(88, 10.0 * i, 2 * i)}}; });
  ASSERT_EQ(run_.urgent_leaks().size(), 0U);  // 69,000 MiB are left
  ASSERT_EQ(run_.summarizer.present_findings(run_.start).at(0).where, in_script(88));
  const Finding leak = only_leak();
  EXPECT_EQ(word_of(leak, "layer"), "tensors");
  EXPECT_EQ(leak.where, in_script(88));
  EXPECT_THAT(leak.message, HasSubstr("GPU 0 at train.py:88 in main: the live tensors of python (pid 10"));
  ASSERT_EQ(leak.memory_lines.size(), 1U);
  EXPECT_EQ(leak.memory_lines[0].memory, at_line(88, 3000, 600));
  EXPECT_NEAR(*leak.memory_lines[0].mib_per_min, 600, 6);
  EXPECT_NEAR(*figure(leak, "seconds_to_full"), (80'000 - 500 - 11'000) / 10.0, 20);
}

TEST_F(ProbedLeak, ALeakThatTheDriverSeesTooIsOneFinding) {
  sample(300, [](int i) { return State{{at_line(88, 20.0 * i)}, 1000 + 20.0 * i}; });
  EXPECT_EQ(run_.summarizer.present_findings(run_.start).size(), 1U);
  EXPECT_EQ(only_leak().where, in_script(88));
}

TEST_F(ProbedLeak, FindsALineThatTheActivationsDrownInTheSum) {
  sample(300, [&](int i) { return State{{at_line(20, 200 + activations(20'000)), at_line(88, i)}}; });
  const Finding leak = only_leak();
  EXPECT_EQ(leak.where, in_script(88));
  EXPECT_NEAR(*figure(leak, "rate_mib_per_min"), 60, 2);
}

TEST_F(ProbedLeak, ABufferThatFilledBesideItIsNotNamedAlthoughItGrewMore) {
  sample(300, [](int i) {
    return State{{at_line(5, 25.0 * std::min(i, 200)), at_line(87, 18.0 * i), at_line(88, 19.0 * i)}};
  });
  const Finding leak = only_leak();
  EXPECT_EQ(leak.where, in_script(88));
  EXPECT_EQ(leak.memory_lines.size(), 2U);
  EXPECT_NEAR(*figure(leak, "rate_mib_per_min"), 37 * 60, 30);
}

TEST_F(ProbedLeak, FindsItWhenListingsGrowRare) {
  is_listed_ = [](int i) { return i < 40 || i % 60 == 0; };
  sample(295, [&](int i) { return State{{at_line(20, 200 + activations(20'000)), at_line(88, i)}}; });
  EXPECT_EQ(only_leak().where, in_script(88));
}

TEST_F(ProbedLeak, ABufferThatFilledAfterTheLastListingIsNoLeak) {
  is_listed_ = [](int i) { return i < 300; };
  sample(600, [](int i) { return State{{at_line(88, 10.0 * std::min(i, 310))}}; });
  EXPECT_THAT(leaks(), IsEmpty());
}

TEST_F(ProbedLeak, GivesTheBlocksAsTheyWereBeforeTheJobFreedThemAtItsEnd) {
  sample(303, [](int i) { return State{{at_line(88, i <= 300 ? 10.0 * i : 0, i)}}; });
  EXPECT_EQ(only_leak().memory_lines.at(0).memory, at_line(88, 3000, 300));
}

TEST_F(ProbedLeak, TellsTheCache) {
  sample(300, [](int i) { return State{{at_line(5, 900)}, 1000 + 100.0 * i}; });
  const Finding leak = only_leak();
  EXPECT_EQ(word_of(leak, "layer"), "cache");
  EXPECT_EQ(leak.severity, Severity::warning);
  EXPECT_FALSE(leak.where);
}

TEST_F(ProbedLeak, TellsFragmentationAlsoInAContainer) {
  in_container_ = true;
  sample(300, [](int i) { return State{{at_line(5, 900)}, 1000 + 20.0 * i, 18.0 * i}; });
  const Finding leak = only_leak();
  EXPECT_EQ(word_of(leak, "layer"), "fragmentation");
  EXPECT_EQ(leak.process->pid, 10);
  EXPECT_THAT(leak.advice, HasSubstr("expandable_segments:True"));
}

TEST_F(ProbedLeak, TellsMemoryOutsideTheAllocator) {
  sample(300, [](int i) { return State{{at_line(5, 900)}, 1000, 0, 500 + 20.0 * i}; });
  EXPECT_EQ(word_of(only_leak(), "layer"), "outside");
}

TEST_F(ProbedLeak, InAContainerGrowthOutsideTheAllocatorMayBeAnyones) {
  in_container_ = true;
  sample(300, [](int i) { return State{{at_line(5, 900)}, 1000, 0, 500 + 20.0 * i}; });
  EXPECT_EQ(word_of(only_leak(), "layer"), "null");
}

TEST_F(ProbedLeak, FindsALeakInThePoolOfJaxOnTheCardThatListsIt) {
  framework_ = Framework::jax;
  gpu_.reset();
  sample(301, [](int i) { return State{{at_line(0, 100.0 * i)}, 60'000}; });
  const Finding leak = only_leak();
  EXPECT_EQ(word_of(leak, "layer"), "tensors");
  EXPECT_FALSE(leak.where);
  EXPECT_NEAR(*figure(leak, "seconds_to_full"), 300, 5);
}

TEST_F(ProbedLeak, APoolHidesNothingOnceItsTensorsAreSeen) {
  sample(300, [](int /*i*/) { return State{{at_line(5, 9000)}, 60'000}; });
  EXPECT_THAT(leaks(), IsEmpty());
  EXPECT_EQ(summary_.gpus[0].leak_verdict, LeakVerdict::none);
}

TEST_F(ProbedLeak, APoolThatIsOneTensorStillHides) {
  sample(300, [](int /*i*/) { return State{{at_line(5, 60'000)}, 60'000}; });
  EXPECT_THAT(leaks(), IsEmpty());
  EXPECT_EQ(summary_.gpus[0].leak_verdict, LeakVerdict::hidden);
}

TEST_F(ProbedLeak, ALineThatTakesThePlaceOfAnotherIsNoLeak) {
  sample(300, [&](int i) {
    return State{{at_line(5, 3000 - 10.0 * i), at_line(88, 10.0 * i), at_line(20, activations(20'000))}};
  });
  EXPECT_THAT(leaks(), IsEmpty());
}

TEST_F(ProbedLeak, AnEvaluationThatGathersItsOutputsIsNoLeak) {
  sample(600, [](int i) { return State{{at_line(88, i % 200 < 100 ? 0 : 50.0 * (i % 100))}}; });
  EXPECT_THAT(leaks(), IsEmpty());
}

TEST_F(ProbedLeak, NorIsOneAtTheEndOfTheJob) {
  sample(600, [](int i) { return State{{at_line(5, 900), at_line(88, std::max(0.0, 50.0 * (i - 520)))}}; });
  EXPECT_THAT(leaks(), IsEmpty());
}

}  // namespace
}  // namespace gpuvane
