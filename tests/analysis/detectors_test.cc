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
  EXPECT_THAT(events(bursts), IsEmpty());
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

TEST(NearOom, GivesTheLastSecondsOfACommandThatDied) {
  const Summary summary = wrap(SyntheticRun()).grow(3, 70'000, 2000).finish(1);
  ASSERT_THAT(messages(summary), ElementsAre(HasSubstr("died with status 1")));
  EXPECT_EQ(summary.findings[0].severity, Severity::critical);
  EXPECT_THAT(summary.findings[0].evidence, HasSubstr("70000, 72000, 74000 MiB"));
}

TEST(NearOom, IsNotBlamedForAnInterruptOrALaterDeath) {
  EXPECT_THAT(events(wrap(SyntheticRun()).memory(74'000).sample(3), 130), IsEmpty());
  EXPECT_THAT(events(wrap(SyntheticRun()).memory(74'000).sample(3).memory(50'000).sample(20), 1), IsEmpty());
  EXPECT_THAT(events(wrap(SyntheticRun()).memory(74'000).sample(3).skip(1min), 1), IsEmpty());
}

TEST(Imbalance, IsACardThatLagsItsPeers) {
  SyntheticRun run(1s, 3);
  for (const int gpu : {0, 1, 2}) run.memory(30'000, gpu).load(gpu == 1 ? 40 : 95, gpu);
  EXPECT_THAT(events(run.sample(60)),
              ElementsAre("GPU 1 lagged behind its job: 40% utilization against 95% on GPUs 0, 2"));
}

TEST(Imbalance, IsNotBetweenUnrelatedJobs) {
  EXPECT_THAT(events(SyntheticRun(1s, 2).memory(30'000).load(95).memory(0, 1).load(0, 1).sample(60)), IsEmpty());
  EXPECT_THAT(events(SyntheticRun(1s, 2).memory(30'000).load(95).memory(9000, 1).load(9, 1).sample(60)), IsEmpty());
  SyntheticRun two_users(1s, 2);
  two_users.processes({process_of("al", 1, 9000, 95)}).processes({process_of("eve", 2, 9000, 9)}, 1);
  EXPECT_THAT(events(two_users.sample(60)), IsEmpty());
}

TEST(Throttled, TellsHeatFromAnOrdinaryPowerCap) {
  constexpr Field kMask = Field::throttle_reasons;
  SyntheticRun run;
  run.load(0).set(kMask, 0x5).sample(50).load(99).set(kMask, 0x4).sample(30).set(kMask, 0x48).sample(10);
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
