#include "tui/jobs.h"
#include "tui/stage.h"

namespace gpuvane::tui {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

Stage three_jobs() {
  Stage stage(2);
  stage.start(0, 30, {.user = "ml", .command = "python Train.py"}, 2000, 10);
  stage.start(1, 10, {.user = "zed", .command = "blender", .container = "render"}, 1000, 90);
  stage.start(1, 20, {.user = "abe", .command = "python 实验.py"}, 3000, 50);
  stage.run(1);
  return stage;
}

std::vector<int> order_after(Stage& stage, std::string_view keys) {
  stage.type(keys);
  std::vector<int> pids;
  for (const Job& job : listed_jobs(all_jobs(stage.scene(), true), stage.scene(), stage.view))
    pids.push_back(job.pids[0]);
  return pids;
}

TEST(Controls, SortGoesThroughTheColumns) {
  Stage stage = three_jobs();
  EXPECT_THAT(order_after(stage, ""), ElementsAre(30, 10, 20));
  EXPECT_THAT(order_after(stage, "s"), ElementsAre(10, 20, 30));
  EXPECT_THAT(order_after(stage, "s"), ElementsAre(20, 30, 10));
  EXPECT_THAT(order_after(stage, "sS"), ElementsAre(10, 30, 20));
  EXPECT_THAT(stage.screen(), HasSubstr("MiB▲"));
  EXPECT_THAT(order_after(stage, "sss"), ElementsAre(10, 20, 30));
  EXPECT_THAT(stage.screen(), HasSubstr("GPU%▼"));
}

TEST(Controls, TheFilterTakesWordsInAnyCaseAndEscapeClearsIt) {
  Stage stage = three_jobs();
  EXPECT_THAT(order_after(stage, "/PYTHON"), ElementsAre(30, 20));
  EXPECT_THAT(order_after(stage, " 实"), ElementsAre(20));
  EXPECT_THAT(order_after(stage, "\x7ftrain\r"), ElementsAre(30));
  EXPECT_THAT(order_after(stage, "\x1b/render\r"), ElementsAre(10));
  EXPECT_THAT(order_after(stage, "m"), IsEmpty());
  EXPECT_THAT(stage.screen(), HasSubstr("No process matches"));
  EXPECT_THAT(order_after(stage, "\x1b"), ElementsAre(30));
}

TEST(Controls, BackspaceErasesOneCharacterOrOneStrayByte) {
  Stage stage = three_jobs();
  stage.type("/\xe9x实\xe5\x7f");
  EXPECT_EQ(stage.view.filter, "\xe9x实");
  stage.type("\x7f\x7f");
  EXPECT_EQ(stage.view.filter, "\xe9");
}

TEST(Controls, ArrowsViKeysTheWheelAndClicksMoveTheCursor) {
  for (const char* keys : {"jjjjk", "\x1b[B\x1b[B\x1bOB", "Gkk", "j\t", "\x1b[<65;5;20M", "\x1b[<0;5;21M"}) {
    Stage stage = three_jobs();
    stage.type(keys);
    EXPECT_EQ(stage.view.pid, 30) << printable(keys) << '\n' << stage.screen();
  }
}

TEST(Controls, TheCursorStaysOnItsProcessWhenRowsChangePlaces) {
  Stage stage = three_jobs();
  stage.type("Gsss\r");
  EXPECT_THAT(stage.lines_with(" of "), ElementsAre("python of abe"));
}

TEST(Controls, QuitLeavesAPageFirstAndIsNoCommandInTextOrAPaste) {
  Stage stage = three_jobs();
  EXPECT_FALSE(stage.type("?q"));
  EXPECT_FALSE(stage.type("/q"));
  EXPECT_FALSE(stage.type("\r\x1b[200~q"));
  EXPECT_TRUE(std::holds_alternative<Quit>(stage.type("q").value()));
}

TEST(Controls, OnlyYConfirmsASignal) {
  Stage stage = three_jobs();
  for (const char* keys : {"Gx", "\r", "x", "\x1b[200~y", "ny", "x\x1by"})
    EXPECT_FALSE(stage.type(keys)) << printable(keys);
  const auto order = std::get<SignalOrder>(stage.type("xlly").value());
  EXPECT_EQ(order.signal().number, SIGKILL);
  EXPECT_THAT(order.targets, ElementsAre(::testing::FieldsAre(20, 7, "python")));
}

TEST(Controls, ASignalIsRefusedWithAReason) {
  Stage stage = three_jobs();
  const auto refusal = [&](std::string_view keys) {
    stage.type(keys);
    EXPECT_FALSE(stage.view.to_confirm);
    return stage.view.reply.value_or(StatusMessage()).text;
  };
  EXPECT_THAT(refusal("x"), HasSubstr("choose a process"));
  stage.vitals.erase(20);
  EXPECT_THAT(refusal("Gx"), HasSubstr("pid 20 has ended"));
  stage.may_signal = false;
  EXPECT_THAT(refusal("kx"), HasSubstr("--readonly"));
}

}  // namespace
}  // namespace gpuvane::tui
