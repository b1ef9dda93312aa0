#include "base/command_text.h"

#include <set>

#include <fmt/format.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include "base/text.h"

namespace gpuvane {
namespace {

using testing::ElementsAre;

TEST(ShortenCommand, KeepsTheScriptAndTheLastArguments) {
  const std::string command = "/opt/conda/bin/python /home/ml/project/train.py --epochs 90 --batch 256 --seed 7";
  EXPECT_EQ(shorten_command(command, 80), command);
  EXPECT_EQ(shorten_command(command, 45), "…/python …/train.py … --batch 256 --seed 7");
  EXPECT_EQ(shorten_command("python -m torch.distributed.run --nproc 8 train.py --lr 1", 26),
            "python … train.py --lr 1");
  EXPECT_EQ(shorten_command("python -m vllm.serve --host 0.0.0.0 --port 8000", 35),
            "python -m vllm.serve … --port 8000");
  EXPECT_EQ(shorten_command("8× [job 812] python train.py --a 1 --b 2", 37), "8× [job 812] python train.py … --b 2");
  EXPECT_EQ(shorten_command("python run.py --name=llama-7b-alpaca-seed3", 27), "python run.py …alpaca-seed3");
  EXPECT_EQ(shorten_command("averyveryverylongprogram", 5), "aver…");
}

TEST(ShortenCommands, KeepWhatTheOthersLack) {
  const auto job = [](std::string_view middle) {
    return fmt::format("python train.py --model resnet50 {} --epochs 90 --output /scratch/results", middle);
  };
  EXPECT_THAT(shorten_commands(std::vector<std::string>{job("--lr 0.1"), job("--lr 0.3"), job("--lr 0.3"), "top"}, 30),
              ElementsAre("python train.py … --lr 0.1 …", "python train.py … --lr 0.3 …",
                          "python train.py … --lr 0.3 …", "top"));
  EXPECT_THAT(shorten_commands(std::vector{job("/runs/first/config.yaml"), job("/runs/second/config.yaml")}, 27),
              ElementsAre("python train.py …/first/…", "python train.py …/second/…"));
}

TEST(ShortenCommands, TheJobsOfAGridAllLookDifferent) {
  std::vector<std::string> commands;
  for (const int rate : {1, 2, 3}) {
    for (const int seed : {4, 5, 6, 7})
      commands.push_back(
          fmt::format("python train.py --lr {} --data /data/imagenet --seed {} --amp --log all", rate, seed));
  }
  const auto shortened = shorten_commands(commands, 30);
  EXPECT_EQ(std::set(shortened.begin(), shortened.end()).size(), commands.size());
}

RC_GTEST_PROP(ShortenCommands, FitAndStayPrintable, ()) {
  const auto part =
      rc::gen::element<std::string>(" ", "/", ",", "-", "--lr", "a.py", "研究", "(", ") ", "8× ", "longword");
  std::vector<std::string> commands;
  for (int i = 0; i < 3; ++i) {
    commands.emplace_back();
    for (const std::string& text : *rc::gen::container<std::vector<std::string>>(part)) commands.back() += text;
  }
  const auto width = *rc::gen::inRange<std::size_t>(0, 50);
  for (const std::string& shortened : shorten_commands(commands, width)) {
    RC_ASSERT(display_width(shortened) <= width);
    RC_ASSERT(printable(shortened) == shortened);
  }
}

}  // namespace
}  // namespace gpuvane
