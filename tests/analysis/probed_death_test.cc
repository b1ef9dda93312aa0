#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "analysis/probed_run.h"

namespace gpuvane {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

constexpr const char* kOutOfMemory = "torch.OutOfMemoryError: CUDA out of memory. Tried to allocate 2.00 GiB.";

// A launcher (pid 1) with two ranks (pids 100 and 200), each on the card of its number.
class ProbedDeath : public testing::Test {
 protected:
  ProbedDeath() {
    job_.add(1, 0, ProcessRole::launcher).add_rank(0).add_rank(1);
    go_on(5);
  }

  // What is in `pending_` comes with the first of these samples.
  void go_on(int seconds) {
    job_.sample(seconds, [&](int /*i*/) {
      for (const int rank : {0, 1}) {
        if (job_.processes.contains(100 * (rank + 1))) pending_.allocators.push_back({100 * (rank + 1), rank});
      }
      job_.run.frame.probe = std::make_shared<ProbeReports>(std::exchange(pending_, {}));
    });
  }

  void fail_on_rank_1(double requested_mib, double fragmented_mib) {
    pending_.failures.push_back({.allocator = {.pid = 200,
                                               .gpu = 1,
                                               .allocated_mib = 79'000 - fragmented_mib,
                                               .reserved_mib = 79'000,
                                               .fragmented_mib = fragmented_mib,
                                               .lines = listing_of({at_line(7, 900), at_line(30, 40'000, 12)})},
                                 .requested_mib = requested_mib,
                                 .free_mib = 10,
                                 .where = in_script(50)});
  }

  void grow_cache_of_rank_1() {
    job_.sample(300, [&](int i) {
      const AllocatorReading reading{.pid = 200, .gpu = 1, .allocated_mib = 900, .reserved_mib = 9000 + 230.0 * i};
      job_.run.processes({process_of("me", 200, *reading.reserved_mib + 500, 90)}, 1);
      job_.run.frame.probe = std::make_shared<ProbeReports>(ProbeReports{.allocators = {reading}});
    });
  }

  void raise(int pid, const std::string& text, int line) { pending_.errors.push_back({pid, text, in_script(line)}); }

  // Returns the cause, or "none" if there is no finding.
  std::string end(int status, const std::string& printed = "") {
    summary_ = job_.run.summarizer.finish(
        job_.run.start, {.exit = CommandExit{status, *job_.run.frame.elapsed + 500ms},
                         .ends_with_command = true,
                         .job = {.last_error = printed, .probe = std::make_shared<ProbeReports>(pending_)}});
    const auto deaths = findings_of(summary_, FindingKind::died);
    if (deaths.empty()) return "none";
    death_ = deaths.front();
    return word_of(death_, "cause");
  }

  SyntheticJob job_{1s, 2};
  ProbeReports pending_;
  Summary summary_;
  Finding death_{};
};

TEST_F(ProbedDeath, SaysWhatWasAskedForWhereAndWhoHeldTheMost) {
  fail_on_rank_1(2048, 300);
  raise(200, kOutOfMemory, 50);
  raise(100, "RuntimeError: Connection closed by peer", 60);
  raise(1, "torch.distributed.elastic.multiprocessing.errors.ChildFailedError:", 1);
  ASSERT_EQ(end(1), "gpu_oom");
  EXPECT_EQ(death_.message, "The job ran out of memory on GPU 1 when it asked for 2048 MiB at train.py:50 in main");
  EXPECT_EQ(word_of(death_, "last_error"), kOutOfMemory);
  EXPECT_THAT(death_.suspect_ranks, ElementsAre(1));
  EXPECT_EQ(death_.memory_lines.at(0).memory, at_line(30, 40'000, 12));
  EXPECT_EQ(death_.is_fragmentation, false);
  EXPECT_THAT(death_.advice, Not(HasSubstr("expandable_segments")));
}

TEST_F(ProbedDeath, BlamesFragmentationWhereTheRequestWouldHaveFitted) {
  fail_on_rank_1(2048, 17'000);
  ASSERT_EQ(end(1, std::string("[rank1]: ") + kOutOfMemory), "gpu_oom");
  EXPECT_EQ(death_.is_fragmentation, true);
  EXPECT_THAT(death_.advice, HasSubstr("PYTORCH_CUDA_ALLOC_CONF=expandable_segments:True"));
}

TEST_F(ProbedDeath, TheUsualLittleFragmentationIsNotTheCauseOfAFullCard) {
  fail_on_rank_1(20, 300);
  ASSERT_EQ(end(1, kOutOfMemory), "gpu_oom");
  EXPECT_EQ(death_.is_fragmentation, false);
}

TEST_F(ProbedDeath, NorIsMuchOfItWhereTheRequestIsLargerStill) {
  fail_on_rank_1(30'000, 17'000);
  ASSERT_EQ(end(1, kOutOfMemory), "gpu_oom");
  EXPECT_EQ(death_.is_fragmentation, false);
}

TEST_F(ProbedDeath, NorInAJobThatLeaks) {
  job_.sample(300, [&](int i) { job_.run.processes({process_of("me", 200, 9000 + 230.0 * i, 90)}, 1); });
  fail_on_rank_1(2048, 9000);
  ASSERT_EQ(end(1, kOutOfMemory), "gpu_oom");
  EXPECT_EQ(death_.cause, "Its memory leaked until too little was free. Fragmentation was not the cause.");
}

TEST_F(ProbedDeath, ARequestLargerThanTheCardIsBlamedEvenInAJobThatLeaks) {
  job_.sample(300, [&](int i) { job_.run.processes({process_of("me", 200, 9000 + 230.0 * i, 90)}, 1); });
  fail_on_rank_1(90'000, 300);
  ASSERT_EQ(end(1, kOutOfMemory), "gpu_oom");
  EXPECT_EQ(death_.cause, "That one request is larger than all 80000 MiB of the memory.");
  EXPECT_THAT(death_.advice, HasSubstr("shapes"));
}

TEST_F(ProbedDeath, SaysHowMuchMemoryHasNoLine) {
  fail_on_rank_1(2048, 100);
  ASSERT_EQ(end(1, kOutOfMemory), "gpu_oom");
  EXPECT_THAT(death_.evidence, HasSubstr("No line is known for 38000 MiB"));
}

TEST_F(ProbedDeath, ALeakThatEndsAJobIsWhatToFixAlsoWhereNoAllocationWasSeenToFail) {
  job_.sample(300, [&](int i) { job_.run.processes({process_of("me", 200, 9000 + 230.0 * i, 90)}, 1); });
  ASSERT_EQ(end(1, kOutOfMemory), "gpu_oom");
  EXPECT_EQ(death_.advice, "Fix the leak, which has a finding of its own.");
}

TEST_F(ProbedDeath, ASmallLeakIsNotTheCauseOfAHugeRequestThatFails) {
  job_.sample(300, [&](int i) { job_.run.processes({process_of("me", 200, 70'000 + i, 90)}, 1); });
  fail_on_rank_1(30'000, 300);
  ASSERT_EQ(end(1, kOutOfMemory), "gpu_oom");
  ASSERT_EQ(summary_.gpus[1].leak_verdict, LeakVerdict::leak);
  EXPECT_EQ(death_.cause, "It asked for more than was free. Fragmentation was not the cause.");
}

TEST_F(ProbedDeath, NorIsACacheThatGrew) {
  grow_cache_of_rank_1();
  fail_on_rank_1(2048, 300);
  ASSERT_EQ(end(1, kOutOfMemory), "gpu_oom");
  ASSERT_EQ(word_of(findings_of(summary_, FindingKind::memory_leak).at(0), "layer"), "cache");
  EXPECT_EQ(death_.cause, "It asked for more than was free. Fragmentation was not the cause.");
}

TEST_F(ProbedDeath, NotEvenWhereNoAllocationWasSeenToFail) {
  grow_cache_of_rank_1();
  ASSERT_EQ(end(1, kOutOfMemory), "gpu_oom");
  EXPECT_EQ(death_.gpu, 1);
  EXPECT_EQ(death_.cause, "It asked for more than was free.");
}

TEST_F(ProbedDeath, ACaughtErrorIsCountedButIsNoDeath) {
  fail_on_rank_1(2048, 300);
  EXPECT_EQ(end(0), "none");
  EXPECT_EQ(summary_.probe->allocators.at(1).failures, 1U);
}

TEST_F(ProbedDeath, NorDoesItExplainALaterFailure) {
  fail_on_rank_1(2048, 300);
  go_on(4);
  EXPECT_EQ(end(1), "unknown");
}

TEST_F(ProbedDeath, NorAnotherExceptionRightAfterIt) {
  fail_on_rank_1(2048, 300);
  raise(200, "KeyError: 'label'", 61);
  EXPECT_EQ(end(1), "unknown");
  EXPECT_EQ(word_of(death_, "last_error"), "KeyError: 'label'");
  EXPECT_EQ(death_.where, in_script(61));
}

TEST_F(ProbedDeath, NorALaterShortageInAnotherLibrary) {
  fail_on_rank_1(2048, 300);
  go_on(10);
  raise(200, "RuntimeError: CUDA error: CUBLAS_STATUS_ALLOC_FAILED", 61);
  EXPECT_EQ(end(1), "gpu_oom");
  EXPECT_EQ(death_.where, in_script(61));
  EXPECT_FALSE(figure(death_, "requested_mib"));
}

TEST_F(ProbedDeath, AJobThatCatchesItOnlyToExitProbablyDiedOfIt) {
  fail_on_rank_1(2048, 300);
  EXPECT_EQ(end(1), "gpu_oom");
  EXPECT_THAT(death_.message, HasSubstr("probably"));
}

TEST_F(ProbedDeath, TheExceptionOfAHelperThatTheJobOutlivedIsNotItsError) {
  raise(777, "ImportError: no module named optional", 3);
  go_on(10);
  EXPECT_EQ(end(2), "unknown");
  EXPECT_EQ(word_of(death_, "last_error"), "");
  EXPECT_FALSE(death_.where);
}

TEST_F(ProbedDeath, NorIsThatOfARankWhichWasRestarted) {
  raise(200, "ValueError: first try", 3);
  go_on(1);
  job_.processes.erase(200);
  go_on(4);
  job_.add(300, 1, ProcessRole::rank, 1);
  go_on(4);
  raise(300, "KeyError: 'second try'", 4);
  end(1);
  EXPECT_EQ(word_of(death_, "last_error"), "KeyError: 'second try'");
}

TEST_F(ProbedDeath, ASignalThatTheLauncherReportsComesBeforeWhatOtherRanksRaise) {
  raise(100, "RuntimeError: NCCL communicator was aborted", 60);
  EXPECT_EQ(end(1, "traceback : Signal 11 (SIGSEGV) received by PID 200"), "signal");
  EXPECT_FALSE(death_.where);
}

TEST_F(ProbedDeath, AnInterruptionIsNoDeath) {
  raise(100, "KeyboardInterrupt", 60);
  EXPECT_EQ(end(1), "none");
}

}  // namespace
}  // namespace gpuvane
