#include <algorithm>
#include <map>
#include <random>

#include <fmt/format.h>
#include <gmock/gmock.h>

#include "recording/byte_sources.h"
#include "recording/compressed_frames.h"
#include "recording/decoder.h"
#include "recording/encoder.h"
#include "recording/recording.h"

namespace gpuvane {
namespace {

using ::testing::IsEmpty;

std::string show_metrics(const Metrics& metrics) {
  std::string text;
  for (const Field field : metrics.fields()) {
    text += fmt::format("{}={}/{} ", info(field).name, metrics.number(field).value_or(-1),
                        status_name(metrics[field].status()));
  }
  return text;
}

std::string show_job(const JobSample& job) {
  std::string text = fmt::format("{} '{}' {} {}", job.is_truncated, job.why_no_stacks,
                                 job.hang_after.value_or(-1us).count(), show_metrics(job.metrics));
  for (const JobProcess& process : job.processes) {
    const ProcessIdentity& who = *process.identity;
    text += fmt::format("\n{} {} {} {} {} {} {} {} {} {} {} {}", process.pid, process.parent, who.user, who.name,
                        who.command, who.container, who.slurm_job, who.of_command, role_name(process.role),
                        process.rank ? std::to_string(*process.rank) : "none", activity_name(process.activity),
                        show_metrics(process.metrics));
    if (!process.stack) continue;
    text += "stack";
    for (const StackFrame& frame : *process.stack)
      text += fmt::format(" {}:{}:{}", frame.file, frame.line, frame.function);
  }
  return text;
}

// Writes down each frame's job, and whether it is a new reading.
struct JobLog final : FrameSink {
  void add(const Frame& frame) override {
    if (frame.job) {
      lines.push_back((std::exchange(last, frame.job) == frame.job ? "again " : "new ") + show_job(*frame.job));
    } else {
      lines.emplace_back("none");
    }
  }

  std::shared_ptr<const JobSample> last;
  std::vector<std::string> lines;
};

class RandomJobs {
 public:
  explicit RandomJobs(unsigned seed) : random_(seed) {}

  std::vector<Frame> frames(int count, Duration period) {
    std::vector<Frame> made;
    std::shared_ptr<const JobSample> last = job();
    for (int n = 0; n < count; ++n) {
      if (below(2) == 0) last = job();
      made.push_back({.time = WallTime(n * period), .elapsed = n * period, .job = below(8) == 0 ? nullptr : last});
    }
    return made;
  }

 private:
  int below(int limit) { return static_cast<int>(random_() % limit); }
  std::string text(std::string_view prefix) { return below(4) == 0 ? "" : fmt::format("{}é{}", prefix, below(3)); }

  Metrics metrics(std::span<const Field> fields) {
    Metrics made;
    for (const Field field : fields) {
      const auto status = static_cast<Status>(below(2) * below(9));
      const std::array divisors{1.0, 100.0, 1000.0, 1e6, 1e9, 1024.0, 1048576.0, 7.0, 1e-9, -1.0};
      const double number = below(1 << 30) / divisors.at(below(divisors.size()));
      if (below(4) > 0) made.set(field, has_number(status) ? Value::known(number, status) : Value::unknown(status));
    }
    // A field that turns up only in the middle of a run.
    if (below(300) == 0) made.set(static_cast<Field>(below(kFieldCount)), Value::known(3));
    return made;
  }

  std::shared_ptr<const JobSample> job() {
    JobSample made{.metrics = metrics(kJobFields), .is_truncated = below(2) == 0, .why_no_stacks = text("why")};
    if (below(2) == 0) made.hang_after = below(3) * 1500ms;
    for (int pid = 100 + below(3); pid < 108; pid += 1 + below(3)) {
      JobProcess process{.pid = pid,
                         .parent = below(100),
                         .identity = std::make_shared<ProcessIdentity>(ProcessIdentity{
                             "u", text("name"), text("command"), text("box"), text("job"), below(2) == 0}),
                         .role = static_cast<ProcessRole>(below(4)),
                         .rank = below(2) == 0 ? std::optional(below(3) - 1) : std::nullopt,
                         .activity = static_cast<Activity>(below(9)),
                         .metrics = metrics(kJobProcessFields)};
      Stack stack(below(4));
      for (StackFrame& frame : stack) frame = {text("/home/u/"), below(3) - 1, text("step")};
      if (below(2) == 0) process.stack = std::make_shared<Stack>(stack);
      made.processes.push_back(process);
    }
    return std::make_shared<JobSample>(made);
  }

  std::mt19937 random_;
};

std::vector<std::string> log_of(const std::vector<Frame>& frames) {
  JobLog log;
  for (const Frame& frame : frames) log.add(frame);
  return log.lines;
}

std::vector<std::string> chunks_of(const std::vector<Frame>& frames, Duration period, const RunEnd& end = {}) {
  std::vector<std::string> chunks;
  const auto append = [&](std::string_view bytes) {
    chunks.emplace_back(bytes);
    return true;
  };
  RecordingWriter writer(append, {"node1", "train"}, period);
  for (const Frame& frame : frames) writer.add(frame);
  writer.finish(end);
  return chunks;
}

RecordedRun read_chunks(const std::vector<std::string>& chunks, FrameSink& sink) {
  std::string file;
  for (const std::string& chunk : chunks) file += chunk;
  return read_recording(bytes_of(file), sink).value();
}

TEST(RecordedJob, ComesBackExactlyWithItsRepeatedReadings) {
  for (unsigned seed = 0; seed < 4; ++seed) {
    const Duration period = seed % 2 == 0 ? 1000ms : 400ms;
    const auto frames = RandomJobs(seed).frames(250, period);
    JobLog read;
    EXPECT_THAT(read_chunks(chunks_of(frames, period), read).warnings, IsEmpty());
    ASSERT_EQ(read.lines, log_of(frames));
  }
}

TEST(RecordedJob, KeepsItsOutcome) {
  RunEnd end;
  end.job = {{{Field::oom_kills, Value::known(2)}, {Field::host_oom_kills, Value::unknown(Status::no_permission)}},
             "KeyError: 'é'",
             true};
  JobLog read;
  const JobOutcome outcome = read_chunks(chunks_of(RandomJobs(1).frames(1, 1s), 1s, end), read).end.job;
  EXPECT_EQ(show_metrics(outcome.metrics), "oom_kills=2/ok host_oom_kills=-1/no_permission ");
  EXPECT_EQ(outcome.last_error, "KeyError: 'é'");
  EXPECT_TRUE(outcome.was_ended_as_hung);
}

std::vector<Frame> frames_with_a_new_reading_each_minute() {
  auto frames = RandomJobs(7).frames(125, 1s);
  // A reading that is only repeated would stay as incomplete as it was first read.
  for (const int second : {60, 120}) {
    for (int earlier = second; !frames[second].job; --earlier) frames[second].job = frames.at(earlier).job;
    const auto old = frames[second].job;
    const auto fresh = std::make_shared<const JobSample>(*old);
    for (Frame& frame : std::span(frames).subspan(second)) frame.job = frame.job == old ? fresh : frame.job;
  }
  return frames;
}

TEST(RecordedJob, IsNeverWrongAfterALostChunkAndIsBackWithinAMinute) {
  const auto frames = frames_with_a_new_reading_each_minute();
  const auto chunks = chunks_of(frames, 1s);
  const auto numbers_of = [](const std::shared_ptr<const JobSample>& job) {
    std::string text = show_metrics(job->metrics);
    for (const JobProcess& process : job->processes)
      text += std::to_string(process.pid) + show_metrics(process.metrics);
    return text;
  };
  struct : FrameSink {
    void add(const Frame& frame) override { jobs[*frame.elapsed / 1s] = frame.job; }
    std::map<std::size_t, std::shared_ptr<const JobSample>> jobs;
  } read;

  for (const std::size_t lost : {0, 1, 2, 3, 10, 31, 59, 60, 61}) {
    auto rest = chunks;
    rest.erase(rest.begin() + static_cast<long>(lost));
    read.jobs.clear();
    read_chunks(rest, read);
    ASSERT_EQ(read.jobs.size(), frames.size() - 1);
    for (const auto& [second, job] : read.jobs) {
      const auto& written = frames[second].job;
      if (!written) {
        ASSERT_EQ(job, nullptr);
      } else if (second < lost || second / 60 > lost / 60) {
        ASSERT_NE(job, nullptr) << lost << " " << second;
        ASSERT_EQ(show_job(*job), show_job(*written));
      } else if (job) {
        ASSERT_EQ(numbers_of(job), numbers_of(written));
        for (std::size_t i = 0; i < job->processes.size(); ++i) {
          if (!job->processes[i].stack) continue;
          ASSERT_EQ(*job->processes[i].stack, *written->processes[i].stack);
        }
      }
    }
  }
}

// A week has 604,800 readings, so each 100 bytes of one are 60 MB.
TEST(RecordedJob, OfBusyProcessesWithStacksTakesAFewBytesForEach) {
  std::mt19937 random(3);  // NOLINT(bugprone-random-generator-seed): tests repeat
  const auto who = std::make_shared<ProcessIdentity>(ProcessIdentity{"u", "pt_data_worker", "python train.py"});
  Stack stack;
  for (int depth = 0; depth < 30; ++depth)
    stack.push_back({fmt::format("/opt/env/site-packages/torch/{}.py", random()), depth, std::to_string(random())});
  std::vector<double> milliseconds(64, 500'000'000);  // as late in the week
  std::vector<Frame> frames;
  for (int second = 0; second < 120; ++second) {
    JobSample job;
    for (int pid = 0; pid < 64; ++pid) {
      const double ran = milliseconds[pid] += static_cast<double>(random() % 1000);
      stack[0].line = static_cast<int>(random() % 20);
      job.processes.push_back({.pid = 4'000'000 + pid,
                               .identity = who,
                               .metrics = {{Field::running_s, Value::known(ran / 1000)},
                                           {Field::read_mib, Value::known(ran / 1024)},
                                           {Field::resident_mib, Value::known(1234.5 + pid)}},
                               .stack = std::make_shared<Stack>(stack)});
    }
    frames.push_back({.elapsed = second * 1s, .job = std::make_shared<JobSample>(job)});
  }
  std::size_t bytes = 0;
  for (const std::string& chunk : chunks_of(frames, 1s)) bytes += chunk.size();
  EXPECT_LT(bytes, 120 * 64 * 10);
}

TEST(RecordedJob, CannotFillTheMemoryWithStacks) {
  // Each process stands on a line of its own, on top of the same 255 frames with long names: 8 GiB in all.
  recording::RecordWriter out;
  const std::int64_t name = out.text_id(std::string(4096, 'x'));
  for (int id = 1; id < 256 + 4096; ++id) {
    std::string body;
    for (const std::int64_t part :
         {std::int64_t{id}, std::int64_t{std::min(id - 1, 255)}, name, std::int64_t{id}, name})
      recording::put_integer(body, part);
    out.put(recording::Record::stack_frame, body);
  }
  std::string body;
  for (const int integer : {1, 1, 0, 0}) recording::put_integer(body, integer);  // the first, whole, and no fields
  const auto put = [&](recording::Row row) {
    recording::Row previous;
    recording::put_row(body, row, previous);
  };
  put({4096, 0, 0, -1});
  for (int n = 0; n < 4096; ++n) {
    recording::put_integer(body, 1);
    put({0, 256 + n, 0, 0, 0, 0, 0, 0});
  }
  out.put(recording::Record::job, body);
  recording::Encoder encoder;
  encoder.add(Frame());
  const std::string payload = encoder.take_payload().insert(2, out.records());

  struct : FrameSink {
    void add(const Frame& frame) override { job = frame.job; }
    std::shared_ptr<const JobSample> job;
  } read;
  ASSERT_TRUE(recording::Decoder(read).decode(payload));
  ASSERT_EQ(read.job->processes.size(), 4096);
  EXPECT_EQ(read.job->processes[0].stack->size(), 256);
  EXPECT_LT(std::ranges::count_if(read.job->processes, [](const JobProcess& one) { return one.stack != nullptr; }), 40);
}

TEST(RecordedJob, NonsenseUnderAGoodChecksumYieldsOnlySoundJobs) {
  struct : FrameSink {
    void add(const Frame& frame) override {
      if (!frame.job) return;
      ++jobs;
      EXPECT_EQ(show_job(*frame.job).find('\x1b'), std::string::npos);
      EXPECT_TRUE(std::ranges::is_sorted(frame.job->processes, {}, &JobProcess::pid));
    }
    int jobs = 0;
  } read;
  recording::Encoder encoder;
  for (const Frame& frame : RandomJobs(5).frames(4, 1s)) encoder.add(frame);
  const std::string payload = encoder.take_payload();
  std::mt19937 random(6);  // NOLINT(bugprone-random-generator-seed): tests repeat
  std::uint64_t refused = 0;
  for (int round = 0; round < 1000; ++round) {
    std::string changed = payload;
    changed[random() % changed.size()] = static_cast<char>(round % 4 == 0 ? 0x1b : random());
    recording::Decoder decoder(read);
    std::ignore = decoder.decode(changed);
    refused += decoder.lost_chunks();
  }
  EXPECT_GT(refused, 100);
  EXPECT_GT(read.jobs, 100);
}

TEST(RecordedJob, KeepsItsRepeatedReadingsInACompressedBuffer) {
  auto frames = RandomJobs(2).frames(400, 10ms);
  for (int n = 120; n < 270; ++n) frames[n].job = n == 127 ? nullptr : frames[119].job;
  ASSERT_NE(frames[119].job, nullptr);
  CompressedFrameBuffer buffer(1 << 24, 1h);
  for (const Frame& frame : frames) buffer.add(frame);

  JobLog played;
  buffer.play(played);
  EXPECT_EQ(played.lines, log_of(frames));

  JobLog stepped;
  for (std::uint64_t next = 0; next < buffer.end(); next += 10) {
    for (std::uint64_t at = next; at < next + 10;) {
      for (const Frame& frame : buffer.read_from(at)) {
        if (at++ < next + 10) stepped.add(frame);
      }
    }
  }
  EXPECT_EQ(stepped.lines, log_of(frames));
}

}  // namespace
}  // namespace gpuvane
