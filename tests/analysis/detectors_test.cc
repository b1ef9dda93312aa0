#include <gmock/gmock.h>

#include "analysis/synthetic_gpu.h"

namespace gpuvane {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

std::vector<std::string> events(SyntheticRun& run, std::optional<int> exit_status = {}) {
  return messages(run.finish(exit_status));
}

SyntheticRun& train(SyntheticRun&& run) { return run.memory(20'000).load(90).sample(30); }

SyntheticRun& wrap(SyntheticRun&& run) {
  run.start.command = "train";
  return run;
}

TEST(Spike, IsAJumpThatComesBack) {
  EXPECT_THAT(events(train(SyntheticRun()).memory(45'000).sample(1).memory(50'000).sample(1).memory(20'000).sample(9)),
              ElementsAre("Memory spike to 50000 MiB on GPU 0"));
}

TEST(Spike, IsNotAStepAJobOrFlicker) {
  EXPECT_THAT(events(train(SyntheticRun()).memory(50'000).sample(40)), IsEmpty());
  EXPECT_THAT(events(SyntheticRun().memory(0).sample(30).memory(50'000).sample(3).memory(0).sample(9)), IsEmpty());
  SyntheticRun flicker;
  EXPECT_THAT(events(flicker.sample(60, [&](int i) { flicker.memory(20'000 + i % 2 * 15'000); })), IsEmpty());
}

TEST(Spike, IsNotAJobBesideANotebook) {
  SyntheticRun run;
  for (const int samples : {40, 6, 3}) run.memory(9000).load(90).sample(samples).memory(700).load(0).sample(200);
  EXPECT_THAT(events(run), IsEmpty());
}

TEST(Spike, MustStandOutFromRestlessMemory) {
  const auto swap_models = [](double then_mib) {
    SyntheticRun run;
    for (int i = 0; i < 9; ++i) run.memory(25'000).sample(4).memory(15'000).sample(3);
    return events(run.memory(then_mib).sample(1).memory(15'000).sample(9));
  };
  EXPECT_THAT(swap_models(27'000), IsEmpty());
  EXPECT_THAT(swap_models(60'000), ElementsAre("Memory spike to 60000 MiB on GPU 0"));
}

TEST(Spike, RepeatsFoldIntoTheWorst) {
  SyntheticRun run;
  for (int i = 0; i < 50; ++i) run.memory(20'000).sample(9).memory(i == 17 ? 60'000 : 40'000).sample(1);
  const Summary summary = run.memory(20'000).sample(1).finish();
  ASSERT_THAT(messages(summary), ElementsAre("Memory spike to 60000 MiB on GPU 0"));
  EXPECT_EQ(summary.findings[0].count, 50);
  EXPECT_EQ(summary.findings[0].repeats.duration(), 490s);
}

TEST(Xid, CodesPastTheFirst32FoldIntoOneFinding) {
  SyntheticRun run;
  const Summary summary = run.sample(100, [&](int i) { run.frame.gpus[0].xids = {1000 + i}; }).finish();
  ASSERT_EQ(summary.findings.size(), 33);
  EXPECT_EQ(summary.findings.back().count, 68);
}

TEST(Idle, HasItsLengthEvenWithABlipInIt) {
  EXPECT_THAT(events(train(SyntheticRun()).load(0).sample(20).load(3).sample(1).load(0).sample(21).load(90).sample(5)),
              ElementsAre("Utilization dropped to 0% on GPU 0 for 42 s"));
  EXPECT_THAT(events(train(SyntheticRun()).load(0).sample(60)), ElementsAre(HasSubstr("did not resume")));
}

TEST(Idle, IsNotStartUpShutDownFlickerOrUnknown) {
  EXPECT_THAT(events(SyntheticRun().memory(20'000).load(0).sample(40).load(90).sample(9)), IsEmpty());
  EXPECT_THAT(events(train(SyntheticRun()).load(0).sample(5).memory(0).sample(60)), IsEmpty());
  EXPECT_THAT(events(train(SyntheticRun()).load(0).sample(2).load(90).sample(9)), IsEmpty());
  EXPECT_THAT(events(train(SyntheticRun()).set(Field::utilization_percent, {}).sample(40).load(90).sample(5)),
              IsEmpty());
  SyntheticRun bursts;
  for (const int pause : {1, 2, 9, 1, 1, 14, 2, 1, 6}) bursts.memory(9000).load(60).sample(1).load(0).sample(pause);
  EXPECT_THAT(findings_of(bursts.finish(), FindingKind::idle), IsEmpty());
}

TEST(Idle, MustStandOutFromAJobThatOftenReadsZero) {
  const auto pause_after_flicker = [](int samples) {
    SyntheticRun run(30min);
    for (const int zeros : {1, 2, 1, 2, 2, 1, 2}) run.memory(9000).load(40).sample(3).load(0).sample(zeros);
    return findings_of(run.load(40).sample(4).load(0).sample(samples).load(40).sample(3).finish(), FindingKind::idle);
  };
  EXPECT_THAT(pause_after_flicker(4), IsEmpty());
  EXPECT_EQ(pause_after_flicker(30).size(), 1);
}

TEST(Idle, IsNotTheFirstOfManyZeros) {
  SyntheticRun run(30min);
  run.memory(9000).load(40).sample(40);
  for (const int zeros : {4, 2, 3, 1, 2, 3}) run.load(0).sample(zeros).load(40).sample(1);
  EXPECT_THAT(findings_of(run.finish(), FindingKind::idle), IsEmpty());
}

TEST(Idle, IsEachCheckpointOfASteadyJob) {
  SyntheticRun run;
  for (int i = 0; i < 8; ++i) run.memory(9000).load(90).sample(60 + 9 * i).load(0).sample(6);
  EXPECT_EQ(findings_of(run.load(90).sample(3).finish(), FindingKind::idle).at(0).count, 8);
}

TEST(Health, PutsTheMostSeriousFirst) {
  SyntheticRun run;
  DeviceSample& gpu = run.frame.gpus[0];
  run.memory(9000).load(90).sample(9).load(0).sample(5).load(90).sample(5);
  run.sample(5, [&](int i) { gpu.state = i < 4 ? DeviceState::unresponsive : DeviceState::ok; });
  run.sample(2, [&](int i) { gpu.xids = i == 0 ? std::vector{79} : std::vector<int>(); });
  gpu.state = DeviceState::lost;
  EXPECT_THAT(events(run.sample(3)),
              ElementsAre("GPU 0 was lost", "Xid 79 on GPU 0: the GPU has fallen off the bus",
                          "GPU 0 was unresponsive for 4 s", "Utilization dropped to 0% on GPU 0 for 5 s"));
}

TEST(NearOom, NamesWhoHeldTheMost) {
  EXPECT_THAT(events(SyntheticRun().memory(75'000).sample(9)), IsEmpty());
  const Summary summary =
      SyntheticRun().processes({process_of("al", 1, 7000), process_of("eve", 2, 70'000)}).sample(9).finish();
  ASSERT_THAT(messages(summary), ElementsAre("GPU 0 was nearly out of memory: 77000 of 80000 MiB"));
  EXPECT_EQ(summary.findings[0].process->pid, 2);
}

TEST(NearOom, GoesByUsedPlusFree) {
  SyntheticRun run;
  run.set(Field::memory_total_mib, 8192).memory(7775).set(Field::memory_free_mib, 18);
  const Summary summary = run.sample(3).finish();
  ASSERT_THAT(messages(summary), ElementsAre("GPU 0 was nearly out of memory: 7775 of 7793 MiB"));
  EXPECT_EQ(figure(summary.findings[0], "total_mib"), 8192);
}

TEST(NearOom, MakesNoGuessAboutADeath) {
  const auto near_oom = [](SyntheticRun& run) { return findings_of(run.finish(1), FindingKind::near_oom); };
  EXPECT_THAT(near_oom(wrap(SyntheticRun()).memory(74'000).sample(3)), IsEmpty());
  const auto full = near_oom(wrap(SyntheticRun()).grow(10, 70'000, 1000));
  ASSERT_EQ(full.size(), 1);
  EXPECT_EQ(full[0].severity, Severity::warning);
  EXPECT_EQ(figure(full[0], "exit_status"), 1);
}

TEST(NearOom, IsOnlyInfoIfTheMemoryWasTakenInAdvance) {
  const auto severity = [](SyntheticRun& run) {
    return findings_of(run.finish(), FindingKind::near_oom).at(0).severity;
  };
  const auto start = [](SyntheticRun&& run) -> SyntheticRun& { return run.memory(0).load(0).sample(2).load(90); };
  EXPECT_EQ(severity(start(SyntheticRun()).memory(77'600).sample(3).memory(0).sample(2)), Severity::info);
  EXPECT_EQ(severity(SyntheticRun().memory(77'600).sample(60)), Severity::info);
  EXPECT_EQ(severity(start(SyntheticRun()).grow(30, 48'000, 1000).sample(600)), Severity::warning);
  EXPECT_EQ(severity(start(SyntheticRun()).memory(72'000).sample(60).memory(78'000).sample(60)), Severity::warning);
  EXPECT_EQ(severity(start(SyntheticRun()).memory(40'000).sample(300).memory(78'000).sample(900)), Severity::warning);
  EXPECT_EQ(severity(start(SyntheticRun()).memory(50'000).sample(1).memory(78'000).sample(3).memory(50'000).sample(9)),
            Severity::warning);
}

SyntheticRun& profile(SyntheticRun& run, double sms_percent) {
  return run.set(Field::sm_active_percent, sms_percent).set(Field::dram_active_percent, 4);
}

TEST(FewSms, IsABusyCardThatIsMostlyEmpty) {
  SyntheticRun run;
  const Summary summary = profile(run.load(100), 12).sample(9).finish();
  ASSERT_THAT(messages(summary), ElementsAre("GPU 0 looked 100% busy but used 12% of its SMs (tensor cores unknown, "
                                             "memory bandwidth 4%; the thresholds are uncalibrated)"));
  EXPECT_EQ(summary.findings[0].severity, Severity::info);
}

TEST(FewSms, IsNotAFullCardAQuietOneOrAHang) {
  const auto few_sms = [](SyntheticRun& run) { return findings_of(run.finish(), FindingKind::few_sms); };
  EXPECT_THAT(few_sms(profile(SyntheticRun().load(100), 85).sample(9)), IsEmpty());
  EXPECT_THAT(few_sms(profile(SyntheticRun().load(20), 12).sample(9)), IsEmpty());
  EXPECT_THAT(few_sms(profile(profile(SyntheticRun().load(100), 85).sample(9), 3).sample(99)), IsEmpty());
}

std::vector<Finding> imbalances(SyntheticRun& run) { return findings_of(run.finish(), FindingKind::imbalance); }

SyntheticRun& train_on_two(SyntheticRun&& run) {
  for (const int gpu : {0, 1}) run.memory(30'000, gpu).load(95, gpu);
  return run;
}

TEST(Imbalance, IsNotAHang) {
  const auto stall = [](Field sensor, double before, double after) {
    return imbalances(train_on_two(SyntheticRun(1s, 2))
                          .set(sensor, before)
                          .sample(30)
                          .load(100)
                          .load(0, 1)
                          .set(sensor, after)
                          .sample(300));
  };
  EXPECT_THAT(stall(Field::power_w, 600, 110), IsEmpty());
  EXPECT_THAT(stall(Field::memory_busy_percent, 40, 0), IsEmpty());
  EXPECT_THAT(stall(Field::temperature_c, 70, 70), IsEmpty());
  // Here one card has run out of work, and the other goes on with its own.
  EXPECT_EQ(stall(Field::power_w, 600, 590).size(), 1);
  EXPECT_EQ(stall(Field::memory_busy_percent, 40, 40).size(), 1);
}

TEST(Imbalance, ComparesEachJobByItself) {
  const auto visit = [](SyntheticRun& run) -> SyntheticRun& {
    return run.memory(30'000, 1).load(90, 1).sample(25).memory(0, 1).load(0, 1);
  };
  EXPECT_THAT(imbalances(visit(visit(SyntheticRun(1s, 2).memory(30'000).load(30)).sample(50))), IsEmpty());

  const auto second_job = imbalances(
      visit(train_on_two(SyntheticRun(1s, 2)).sample(200).memory(0).memory(0, 1).sample(5).memory(30'000).load(30)));
  ASSERT_EQ(second_job.size(), 1);
  EXPECT_EQ(second_job[0].message, "GPU 0 lagged behind its job: 30% utilization against 90% on GPU 1");
}

TEST(Imbalance, IsNotBetweenJobsThatWereAlreadyFillingTheirCards) {
  EXPECT_THAT(imbalances(SyntheticRun(1s, 2).memory(79'000).load(95).memory(79'000, 1).load(30, 1).sample(60)),
              IsEmpty());
}

TEST(Imbalance, IsACardThatLagsItsPeers) {
  SyntheticRun run(1s, 3);
  for (const int gpu : {0, 1, 2}) run.memory(30'000, gpu).load(gpu == 1 ? 40 : 95, gpu);
  EXPECT_THAT(imbalances(run.sample(60)),
              ElementsAre(testing::Field(&Finding::message,
                                         "GPU 1 lagged behind its job: 40% utilization against 95% on GPUs 0, 2")));
}

TEST(Imbalance, IsNotBetweenUnrelatedJobs) {
  EXPECT_THAT(imbalances(SyntheticRun(1s, 2).memory(30'000).load(95).memory(0, 1).load(0, 1).sample(60)), IsEmpty());
  EXPECT_THAT(imbalances(SyntheticRun(1s, 2).memory(30'000).load(95).memory(9000, 1).load(9, 1).sample(60)), IsEmpty());
  SyntheticRun two_users(1s, 2);
  two_users.processes({process_of("al", 1, 9000, 95)}).processes({process_of("eve", 2, 9000, 9)}, 1);
  EXPECT_THAT(imbalances(two_users.sample(60)), IsEmpty());
}

TEST(Throttled, TellsHeatFromAnOrdinaryPowerCap) {
  constexpr Field kMask = Field::throttle_reasons;
  SyntheticRun run;
  run.load(0).set(kMask, 0x5).sample(50).load(99).set(kMask, 0x4).sample(30).set(kMask, 0x20).sample(10);
  const Summary summary = run.set(kMask, 0x2).sample(10).finish();
  ASSERT_THAT(messages(summary),
              ElementsAre("GPU 0 was throttled by heat (thermal slowdown) for 20% of its working time",
                          "GPU 0 ran at its power cap for 60% of its working time"));
  EXPECT_EQ(summary.findings[1].severity, Severity::info);
}

TEST(Neighbour, ComputesOrTakesMemoryWhileTheCommandIsThere) {
  const Process mine = process_of("me", 1, 9000, 50);
  const std::string used = "Someone else used GPU 0 during the command: python (pid 2, user eve)";
  EXPECT_THAT(events(wrap(SyntheticRun()).processes({mine, process_of("eve", 2, 400, 40)}).sample(9)),
              ElementsAre(used));
  EXPECT_THAT(
      events(wrap(SyntheticRun()).processes({mine}).sample(9).processes({mine, process_of("eve", 2, 900)}).sample(9)),
      ElementsAre(used));
}

TEST(Neighbour, IsNotADesktopOrAJobThatLeftBefore) {
  const Process mine = process_of("me", 1, 9000, 50);
  EXPECT_THAT(events(wrap(SyntheticRun()).processes({mine, process_of("gdm", 2, 1500, 2)}).sample(9)), IsEmpty());
  EXPECT_THAT(
      events(wrap(SyntheticRun()).processes({process_of("eve", 2, 9000, 90)}).sample(9).processes({mine}).sample(9)),
      IsEmpty());
}

TEST(Findings, LeaveOutCardsThatTheCommandDidNotUse) {
  EXPECT_THAT(events(wrap(SyntheticRun(1s, 2))
                         .processes({process_of("me", 1, 9000, 90)})
                         .processes({process_of("eve", 2, 79'000)}, 1)
                         .sample(30)),
              IsEmpty());
}

}  // namespace
}  // namespace gpuvane
