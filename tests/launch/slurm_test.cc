#include <gmock/gmock.h>

#include "base/text.h"
#include "launch/slurm/tracker.h"

namespace gpuvane::slurm {
namespace {

// A sweep of one submitted job, after what Slurm and the task's file say has been taken in.
SweepJob job_after(std::optional<TaskState> task_state, const std::vector<JournalRecord>& reported,
                   bool has_array_id = true) {
  SweepState state;
  std::vector<JournalRecord> journal{{"gpuvane-sweep", "1"}, {"shell", "true"}, {"jobs", "1"}, {"submit", "t", "1"}};
  if (has_array_id) journal.push_back({"array", "t", "77"});
  for (const JournalRecord& record : journal) state.apply(record).value();
  const ArrayTask task{"77", task_state.value_or(TaskState::queued)};
  const std::string records = records_for(1, state, task_state ? &task : nullptr, reported);
  for (const std::string_view line : split(records, '\n')) {
    if (const auto record = decode_message(line)) state.apply(*record).value();
  }
  EXPECT_EQ(state.submissions().empty(), !task_state || task.is_over());
  return state.job(1);
}

const JournalRecord started{"start", "1", "1800000000"};
const JournalRecord terminated{"end", "1", "exited", "143", "60"};
const JournalRecord succeeded{"end", "1", "exited", "0", "60"};

TEST(SlurmTracker, ATaskThatSlurmHasForgottenIsJudgedByItsFile) {
  EXPECT_EQ(job_after(std::nullopt, {started, succeeded}).state, JobState::done);
  EXPECT_EQ(job_after(std::nullopt, {started}).state, JobState::pending);
  EXPECT_EQ(job_after(std::nullopt, {}).state, JobState::cancelled);
  EXPECT_EQ(job_after(std::nullopt, {}, /*has_array_id=*/false).state, JobState::pending);
}

TEST(SlurmTracker, SlurmSaysWhyItEndedATask) {
  EXPECT_EQ(job_after(TaskState::timed_out, {started, terminated}).end->ending, Ending::timed_out);
  EXPECT_EQ(job_after(TaskState::lost, {started, terminated}).state, JobState::pending);
  EXPECT_EQ(job_after(TaskState::cancelled, {started, succeeded}).state, JobState::done);
  EXPECT_EQ(job_after(TaskState::failed, {}).state, JobState::failed);
}

TEST(SlurmTracker, OfARequeuedTaskOnlyTheLastRunCounts) {
  EXPECT_EQ(job_after(TaskState::queued, {started, terminated}).state, JobState::running);
  EXPECT_EQ(job_after(TaskState::completed, {started, terminated, started, succeeded}).state, JobState::done);
}

TEST(SlurmClient, AnArrayIsBoundByTheLowerOfTwoSettings) {
  EXPECT_EQ(parse_largest_array("MailProg = x\nMaxArraySize            = 1001\n"), 1001);
  EXPECT_EQ(parse_largest_array("\nMaxArraySize = 1001\nSchedulerParameters = defer,max_array_tasks=200,bf_continue\n"),
            200);
}

TEST(SlurmClient, TheUsersOwnRequestForGpusStandsAlone) {
  using testing::AllOf, testing::Contains, testing::Not;
  EXPECT_THAT(sbatch_command({.size = 9, .gpus = 2, .max_parallel = 3}),
              AllOf(Contains("--gres=gpu:2"), Contains("--array=0-8%3")));
  EXPECT_THAT(sbatch_command({.size = 9, .user_arguments = {"--gpus=a100:1"}}), Not(Contains("--gres=gpu:1")));
  EXPECT_THAT(sbatch_command({.size = 9, .user_arguments = {"--tres-per-task=gres/gpu:1"}}),
              Not(Contains("--gres=gpu:1")));
  EXPECT_THAT(sbatch_command({.size = 9, .user_arguments = {"--gres=tmp:10G"}}), Contains("--gres=tmp:10G,gpu:1"));
}

TEST(SlurmClient, AChainAddsToTheUsersOwnDependency) {
  using testing::Contains;
  const auto command = [](std::vector<std::string> arguments) {
    return sbatch_command({.size = 1, .after = "9", .user_arguments = std::move(arguments)});
  };
  EXPECT_THAT(command({}), Contains("--dependency=afterany:9"));
  EXPECT_THAT(command({"--dependency=afterok:5"}), Contains("--dependency=afterok:5,afterany:9"));
  EXPECT_THAT(command({"-d", "afterok:5"}), Contains("afterok:5,afterany:9"));
}

// The names are those of Slurm's job_state_string().
TEST(SlurmClient, AHeldTaskIsQueuedAndOneThatIsEndingStillRuns) {
  const auto state = [](const std::string& name) { return parse_queue("7|0|" + name + "|a.t").at({"t", 0}).state; };
  for (const char* held : {"SPECIAL_EXIT", "RESV_DEL_HOLD", "REQUEUE_HOLD", "EXPEDITING"}) {
    EXPECT_EQ(state(held), TaskState::queued) << held;
  }
  EXPECT_EQ(state("COMPLETING"), TaskState::running);
}

}  // namespace
}  // namespace gpuvane::slurm
