#include "support/made_up_job.h"
#include "tui/stage.h"

namespace gpuvane::tui {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Not;

// The page of a recorded rank. `prepare` may change each sample.
Stage recorded_job(int workers, const std::function<void(JobSample&, int)>& prepare = {}) {
  Stage stage(1);
  stage.start(0, 200, {.user = "ml", .command = "python train.py", .of_command = true}, 1024, 50);
  stage.run(10, [&](int second) {
    JobSample job{.metrics = known_metrics({{Field::cpu_limit_cores, 1.5}, {Field::throttled_s, 12}})};
    job.metrics.set(Field::memory_limit_mib, Value::unknown(Status::not_supported));
    for (int i = 0; i < workers; ++i) {
      job.processes.push_back(made_up_process(
          10 + i, 200, ProcessRole::loader_worker, 0,
          {{Field::running_s, 0.25 * second}, {Field::queued_s, 0.75 * second}, {Field::read_mib, 8 * second}}));
    }
    job.processes.push_back(made_up_process(100, 1, ProcessRole::launcher, std::nullopt, {}));
    job.processes.push_back(made_up_process(200, 100, ProcessRole::rank, 0, {{Field::resident_mib, 900}}));
    if (prepare) prepare(job, second);
    stage.frame.job = std::make_shared<const JobSample>(std::move(job));
  });
  stage.view = {.page = Page::job, .pid = 200};
  stage.size = {80, 50};
  return stage;
}

TEST(ProcessTree, ListsEachProcessUnderItsParent) {
  const Stage stage = recorded_job(2);
  EXPECT_THAT(stage.lines_with(" poll "), ElementsAre("100 launcher n/a n/a poll n/a n/a n/a n/a python",
                                                      "200 rank 0 n/a n/a poll n/a n/a 900 n/a python",
                                                      "10 worker 25 75 poll 8 n/a n/a n/a pt_data_worker",
                                                      "11 worker 25 75 poll 8 n/a n/a n/a pt_data_worker"));
  EXPECT_THAT(stage.lines_with("Quota"), ElementsAre("Quota, in cores 1.5 Limit none"));
  EXPECT_THAT(stage.lines_with("Throttled"), ElementsAre("Throttled so far 12 s Left n/a"));
}

TEST(ProcessTree, ManyWorkersShareARow) {
  EXPECT_THAT(recorded_job(20).lines_with("worker"),
              ElementsAre("10 worker 25 75 poll 160 n/a n/a n/a 20× pt_data_worker"));
}

TEST(ProcessTree, AnOldStackSaysWhenItWasReadAndStaysText) {
  const Stage stage = recorded_job(0, [](JobSample& job, int second) {
    if (second != 2) return;
    Stack frames(30, {"/lib/python3.12/queue.py", 5, "get"});
    frames[20] = {"/work/\x1b[2Jtrain.py", 88, "step\a"};
    job.processes.back().stack = std::make_shared<const Stack>(std::move(frames));
  });
  EXPECT_THAT(stage.screen(), AllOf(HasSubstr("Python stack at 10:00:02"), HasSubstr("Rank 0 (pid 200)"),
                                    HasSubstr("14 more frames\n  �[2Jtrain.py:88 in step�"), Not(HasSubstr("\x1b"))));
}

TEST(ProcessTree, SaysWhyThereIsNoStack) {
  const Stage stage = recorded_job(0, [](JobSample& job, int second) {
    if (second == 2) job.why_no_stacks = "it belongs to another user";
  });
  EXPECT_THAT(stage.lines_with("Not read"), ElementsAre("Not read: it belongs to another user"));
}

TEST(ProcessTree, IsNotShownForAnotherUsersProcess) {
  Stage stage = recorded_job(1);
  stage.start(0, 300, {.user = "other", .command = "blender"}, 1024, 50);
  stage.run(1);
  stage.view.pid = 300;
  EXPECT_THAT(stage.screen(), HasSubstr("blender"));
  EXPECT_THAT(stage.lines_with("worker"), IsEmpty());
}

}  // namespace
}  // namespace gpuvane::tui
