#include "recording/probe_records.h"

#include <fmt/format.h>
#include <gmock/gmock.h>

#include "recording/decoder.h"
#include "recording/encoder.h"

namespace gpuvane::recording {
namespace {

using testing::ElementsAre;

std::string show_place(const std::optional<StackFrame>& where) {
  return where ? fmt::format("{}:{}:{}", where->file, where->line, where->function) : "nowhere";
}

std::string show_reading(const AllocatorReading& reading) {
  std::string text =
      fmt::format("{} {} {} {} {} {} {}", reading.pid, reading.gpu.value_or(-1), static_cast<int>(reading.framework),
                  reading.allocated_mib, reading.reserved_mib.value_or(-1), reading.fragmented_mib.value_or(-1),
                  reading.retries.value_or(999));
  if (!reading.lines) return text + " unlisted;";
  for (const LineMemory& line : *reading.lines)
    text += fmt::format(" {} {} {}", show_place(line.where), line.mib, line.blocks);
  return text + ';';
}

std::string show_reports(const std::shared_ptr<const ProbeReports>& reports) {
  if (!reports) return "none";
  std::string text;
  for (const AllocatorReading& reading : reports->allocators) text += show_reading(reading);
  for (const FailedAllocation& failure : reports->failures) {
    text += fmt::format("{} {} {} {};", show_reading(failure.allocator), failure.requested_mib,
                        failure.free_mib.value_or(-1), show_place(failure.where));
  }
  for (const UncaughtError& error : reports->errors)
    text += fmt::format("{} {} {};", error.pid, error.text, show_place(error.where));
  for (const std::string& problem : reports->problems) text += problem + ';';
  return text;
}

struct ProbeLog final : FrameSink {
  void add(const Frame& frame) override { lines.push_back(show_reports(frame.probe)); }

  std::vector<std::string> lines;
};

std::shared_ptr<const ProbeReports> varied_reports() {
  const StackFrame step{"/home/é/train.py", 88, "step"};
  const auto lines = std::make_shared<std::vector<LineMemory>>(
      std::vector<LineMemory>{{step, 13'172'736 / 0x1p20, 402}, {{"<string>", 1, ""}, 1.0 / 3, 1}});
  const AllocatorReading full{41, 3, Framework::pytorch, 6556.5, 24'012, 0, 7, lines};
  const AllocatorReading bare{.pid = 42, .framework = Framework::jax};
  const AllocatorReading without_blocks{.pid = 43, .gpu = 0, .lines = std::make_shared<std::vector<LineMemory>>()};
  return std::make_shared<ProbeReports>(ProbeReports{{full, bare, without_blocks},
                                                     {{full, 2048, 10.25, step}, {bare, 0.5, {}, {}}},
                                                     {{41, "KeyError: 'é'", step}, {42, "", {}}},
                                                     {"python -I ignores the probe"}});
}

TEST(RecordedProbe, ComesBackExactlyInFramesAndAtTheEnd) {
  const auto reports = varied_reports();
  Encoder encoder;
  for (const auto& probe : {reports, {}, std::make_shared<const ProbeReports>()}) encoder.add(Frame{.probe = probe});
  encoder.add(RunEnd{.job = {.probe = reports}});
  ProbeLog log;
  Decoder decoder(log);
  ASSERT_TRUE(decoder.decode(encoder.take_payload()));
  EXPECT_THAT(log.lines, ElementsAre(show_reports(reports), "none", ""));
  EXPECT_EQ(show_reports(decoder.end()->job.probe), show_reports(reports));
}

TEST(RecordedProbe, KeepsItsNumbersButNoLinesWhenTheirNamesAreLost) {
  const auto reports = std::make_shared<ProbeReports>(ProbeReports{.allocators = {varied_reports()->allocators[0]}});
  Encoder encoder;
  encoder.add(Frame{.probe = reports});
  encoder.take_payload();
  encoder.add(Frame{.probe = reports});
  ProbeLog log;
  ASSERT_TRUE(Decoder(log).decode(encoder.take_payload()));
  EXPECT_THAT(log.lines, ElementsAre("41 3 0 6556.5 24012 0 7 unlisted;"));
}

TEST(RecordedProbe, ABodyThatIsCutShortIsMalformed) {
  RecordWriter out;
  const std::string body = encode_probe_reports(*varied_reports(), out);
  TextTable texts;
  for (std::size_t size = 0; size < body.size(); ++size)
    EXPECT_THROW(read_probe_reports(ByteReader(std::string_view(body).substr(0, size)), texts), Malformed) << size;
}

}  // namespace
}  // namespace gpuvane::recording
