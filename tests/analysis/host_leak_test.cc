#include <gmock/gmock.h>

#include "analysis/leak/host_holders.h"
#include "analysis/synthetic_gpu.h"

namespace gpuvane {
namespace {

using testing::HasSubstr;
using testing::IsEmpty;
using testing::SizeIs;

// A trainer with pid 10 and its forked workers, sized as the kernel would size them.
class HostLeak : public testing::Test {
 protected:
  static constexpr double kDatasetMib = 8000;

  HostLeak() {
    run_.start.command = "train";
    run_.processes({process_of("me", 10, 9000, 90)});
  }

  SyntheticRun& go(int samples, const std::function<void(int)>& change = {}) {
    return run_.sample(samples, [&](int i) {
      if (change) change(i);
      if (samples_++ % samples_per_reading_ == 0) run_.frame.job = std::make_shared<JobSample>(job());
    });
  }

  std::vector<Finding> leaks() { return findings_of(run_.finish(), FindingKind::host_memory_leak); }

  std::vector<Finding> present() const {
    std::vector<Finding> findings = run_.summarizer.present_findings(run_.start);
    std::erase_if(findings, [](const Finding& finding) { return finding.kind != FindingKind::host_memory_leak; });
    return findings;
  }

  // Each epoch has new workers, which copy 20 MiB of the dataset every second.
  SyntheticRun& go_through_epochs(int epochs) {
    workers_ = 4;
    return go(epochs * 300, [&](int i) {
      first_worker_ = 100 + i / 300 * 4;
      copied_mib_ = 20 * (i % 300);
    });
  }

  SyntheticRun run_;
  double own_mib_ = 1000;     // the trainer's
  double copied_mib_ = 0;     // by each worker, of the dataset
  double allocated_mib_ = 0;  // by each worker
  double limit_mib_ = 200'000;
  double shm_mib_ = 0;
  int workers_ = 0;
  int first_worker_ = 100;
  int samples_per_reading_ = 1;
  ProcessRole worker_role_ = ProcessRole::loader_worker;
  bool knows_proportional_ = true;

 private:
  JobSample job() const {
    JobSample job;
    double sum = 0;
    const auto add = [&](int pid, ProcessRole role, double private_mib) {
      const double proportional = private_mib + copied_mib_ + (kDatasetMib - copied_mib_) / (workers_ + 1);
      JobProcess& process = job.processes.emplace_back(JobProcess{
          .pid = pid, .identity = std::make_shared<ProcessIdentity>(ProcessIdentity{.name = "python"}), .role = role});
      process.metrics.set(Field::resident_mib, Value::known(private_mib + kDatasetMib));
      if (knows_proportional_) process.metrics.set(Field::proportional_mib, Value::known(proportional));
      sum += proportional;
    };
    add(10, ProcessRole::rank, own_mib_);
    for (int i = 0; i < workers_; ++i) add(first_worker_ + i, worker_role_, allocated_mib_);
    job.metrics = {{Field::memory_limit_mib, Value::known(limit_mib_)},
                   {Field::memory_left_mib, Value::known(limit_mib_ - sum)},
                   {Field::shm_used_mib, Value::known(shm_mib_)},
                   {Field::shm_total_mib, Value::known(8000)}};
    if (knows_proportional_) job.metrics.set(Field::proportional_mib, Value::known(sum));
    return job;
  }

  int samples_ = 0;
};

TEST_F(HostLeak, NamesTheProcessTheRateAndTheTimeToTheLimit) {
  workers_ = 2;
  limit_mib_ = 30'000;
  go(601, [&](int i) { own_mib_ = 1000 + 2 * i; });
  const auto found = leaks();
  ASSERT_THAT(found, SizeIs(1));
  EXPECT_EQ(
      found[0].message,
      "Host memory leak: python (pid 10) grew by 120 MiB/min, which fills the job's limit of 30000 MiB in 2 h 45 min");
  EXPECT_NEAR(*figure(found[0], "seconds_to_full"), (30'000 - 10'200) / 2.0, 10);
  EXPECT_EQ(found[0].severity, Severity::warning);
  EXPECT_EQ(found[0].gpu, std::nullopt);
}

TEST_F(HostLeak, IsCriticalWhileTheJobRunsThoughReadingsAreRare) {
  samples_per_reading_ = 20;
  limit_mib_ = 20'000;
  go(400, [&](int i) { own_mib_ = 1000 + 5 * i; });
  const auto found = present();
  ASSERT_THAT(found, SizeIs(1));
  EXPECT_EQ(found[0].severity, Severity::critical);
  EXPECT_NEAR(*figure(found[0], "rate_mib_per_min"), 300, 15);
  EXPECT_THAT(found[0].brief, HasSubstr("host memory leaking"));
}

TEST_F(HostLeak, IsFoundInUnderAMinuteIfItIsLargeAndRegular) {
  go(45, [&](int i) { own_mib_ = 1000 + 30 * i; });
  EXPECT_THAT(leaks(), SizeIs(1));
}

TEST_F(HostLeak, FallsBackOnResidentSize) {
  knows_proportional_ = false;
  go(300, [&](int i) { own_mib_ = 1000 + 2 * i; });
  EXPECT_THAT(leaks().at(0).evidence, HasSubstr("by resident size"));
}

TEST_F(HostLeak, PutsCopiedPagesDownToTheWorkers) {
  go_through_epochs(1);
  const auto found = leaks();
  ASSERT_THAT(found, SizeIs(1));
  EXPECT_THAT(found[0].message, HasSubstr("4 loader workers, such as python (pid 100), grew by 4800 MiB/min"));
  EXPECT_THAT(found[0].cause, HasSubstr("copy-on-write"));
}

TEST(HostHolders, CountsTheWorkersThatUsuallyRun) {
  HostHolders holders;
  for (std::uint64_t sample = 0; sample <= 30; ++sample) {
    JobSample job;
    for (const int pid : {100, 101}) {
      const Value mib = Value::known(100.0 * static_cast<double>(sample));
      job.processes.push_back(
          {.pid = pid, .role = ProcessRole::loader_worker, .metrics = {{Field::resident_mib, mib}}});
    }
    if (sample == 15) job.processes.push_back(job.processes.back());
    if (sample == 30) job.processes.pop_back();
    holders.add({.sample = sample}, job);
  }
  EXPECT_EQ(holders.culprit({.start = {.sample = 0}, .end = {.sample = 30}}).count, 2U);
}

TEST_F(HostLeak, DoesNotBlameTheParentForWhatOneUnknownChildCopies) {
  workers_ = 1;
  worker_role_ = ProcessRole::other;
  go(300, [&](int i) { copied_mib_ = 10 * i; });
  const Finding found = leaks().at(0);
  EXPECT_EQ(found.process->pid, 100);
  EXPECT_THAT(found.cause, HasSubstr("copy-on-write"));
}

TEST_F(HostLeak, TellsWorkersThatAllocateFromWorkersThatCopy) {
  workers_ = 4;
  go(300, [&](int i) { allocated_mib_ = 3 * i; });
  EXPECT_THAT(leaks().at(0).cause, HasSubstr("keep memory"));
}

TEST_F(HostLeak, IsNotWorkersThatStartAfreshFarFromTheLimit) {
  go_through_epochs(3);
  EXPECT_THAT(present(), IsEmpty());
  EXPECT_THAT(leaks(), IsEmpty());
}

TEST_F(HostLeak, IsWorkersThatGetNearTheLimitInEachEpoch) {
  limit_mib_ = 36'000;
  go_through_epochs(3);
  EXPECT_THAT(present(), SizeIs(1));
  const auto found = leaks();
  ASSERT_THAT(found, SizeIs(1));
  EXPECT_THAT(found[0].evidence, HasSubstr("falls when the workers are restarted"));
  EXPECT_THAT(found[0].cause, HasSubstr("copy-on-write"));
}

TEST_F(HostLeak, IsNotLoading) {
  run_.load(0);
  go(300, [&](int i) { own_mib_ = 100 * i; });
  EXPECT_THAT(present(), IsEmpty());
  run_.load(90);
  go(10);
  EXPECT_THAT(leaks(), IsEmpty());
}

TEST_F(HostLeak, IsNotACacheThatLevelsOff) {
  go(600, [&](int i) { own_mib_ = 1000 + 20 * std::min(i, 350); });
  EXPECT_THAT(leaks(), IsEmpty());
}

TEST_F(HostLeak, IsNotCreep) {
  go(600, [&](int i) { own_mib_ = 1000 + i / 5.0; });
  EXPECT_THAT(leaks(), IsEmpty());
}

TEST_F(HostLeak, IsNotProcessesThatStartInTurn) {
  worker_role_ = ProcessRole::other;
  allocated_mib_ = 2000;
  go(400, [&](int i) { workers_ = i / 20; });
  EXPECT_THAT(leaks(), IsEmpty());
}

TEST_F(HostLeak, IsAlsoSharedMemoryThatIsAboutToFill) {
  go(300, [&](int i) { shm_mib_ = 1000 + 10 * i; });
  const Finding found = leaks().at(0);
  EXPECT_THAT(found.message, HasSubstr("fills /dev/shm in 6 min"));
  EXPECT_EQ(found.severity, Severity::critical);
}

}  // namespace
}  // namespace gpuvane
