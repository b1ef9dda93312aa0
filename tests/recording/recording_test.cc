#include "recording/recording.h"

#include <random>

#include <fmt/ranges.h>
#include <gmock/gmock.h>

#include "recording/container.h"
#include "recording/encoder.h"

namespace gpuvane {
namespace {

using ::testing::Contains;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

std::string show(Value value) {
  return fmt::format("{}/{} ", value.number().value_or(-1), status_name(value.status()));
}

// Formats everything in a frame, so that a failed comparison shows what differs.
std::string show(const Frame& frame) {
  std::string text = fmt::format("{} {} ", frame.time->time_since_epoch().count(), frame.elapsed->count());
  text += show(frame.host.metrics[Field::utilization_percent]) + show(frame.host.metrics[Field::io_wait_percent]) +
          show(frame.host.metrics[Field::memory_used_mib]) + show(frame.host.metrics[Field::memory_total_mib]);
  for (const Mark& mark : frame.marks) text += fmt::format("mark {} {} ", mark.name, mark.elapsed.count());
  for (const DeviceSample& gpu : frame.gpus) {
    const Device& d = *gpu.device;
    text += fmt::format("\n{} {} {} {} {} {} {} {} {} {} {} ", d.index, d.uuid, d.name, d.vendor, d.driver,
                        d.driver_version, d.pci, state_name(gpu.state), gpu.error, status_name(gpu.process_status),
                        gpu.xids);
    for (const Field field : gpu.metrics.fields())
      text += fmt::format("{}={}", info(field).name, show(gpu.metrics[field]));
    for (const Instance& i : gpu.instances) {
      text += fmt::format("{} {} {} {} ", i.uuid, i.profile, i.gpu_instance, i.compute_instance) +
              show(i.metrics[Field::memory_used_mib]) + show(i.metrics[Field::memory_total_mib]) +
              show(i.metrics[Field::sm_active_percent]);
    }
    for (const Process& p : gpu.processes) {
      text += fmt::format("pid {} {} ", p.pid, p.instance) + show(p.metrics[Field::memory_used_mib]) +
              show(p.metrics[Field::utilization_percent]);
      if (const auto& who = p.identity) {
        text += fmt::format("{} {} {} {} {} {} ", who->user, who->name, who->command, who->container, who->slurm_job,
                            who->of_command);
      }
    }
  }
  return text;
}

class RandomFrames {
 public:
  explicit RandomFrames(unsigned seed) : random_(seed) {}

  Frame at(Duration elapsed) {
    Frame frame{WallTime(490'000h + elapsed + below(3) * 1h), elapsed, {}};
    for (const Field field :
         {Field::utilization_percent, Field::io_wait_percent, Field::memory_used_mib, Field::memory_total_mib}) {
      frame.host.metrics.set(field, value());
    }
    if (below(8) == 0) frame.marks.push_back({text("phase "), elapsed});
    for (int index = below(2); index < 4; index += 1 + below(2)) frame.gpus.push_back(gpu(index));
    return frame;
  }

 private:
  int below(int limit) { return static_cast<int>(random_() % limit); }
  std::string text(std::string_view prefix) { return below(4) == 0 ? "" : fmt::format("{}é{}", prefix, below(3)); }

  Value value() {
    const auto status = static_cast<Status>(below(9));
    const std::array numbers{
        1.0 * below(100), -1.0 - below(9), below(700'000) / 1000.0, below(1000) / 7.0, 1e18, 0x1p64};
    return has_number(status) ? Value::known(numbers.at(below(numbers.size())), status) : Value::unknown(status);
  }

  DeviceSample gpu(int index) {
    DeviceSample sample{
        .device = std::make_shared<Device>(Device{index, text("GPU-"), text("card"), "v", "d", "1.2", text("pci")}),
        .state = static_cast<DeviceState>(below(4)),
        .error = text("error"),
        .process_status = static_cast<Status>(below(9))};
    for (int n = below(4); n > 0; --n) sample.metrics.set(static_cast<Field>(below(kGpuFieldCount)), value());
    for (int n = below(3); n > 0; --n) {
      const ProcessIdentity who{"u", text("name"), text("command"), text("box"), text("job"), below(2) == 0};
      sample.processes.push_back({below(1 << 22),
                                  {{Field::memory_used_mib, value()}, {Field::utilization_percent, value()}},
                                  text("MIG-"),
                                  below(3) == 0 ? nullptr : std::make_shared<ProcessIdentity>(who)});
    }
    if (below(5) == 0)
      sample.instances.push_back({text("MIG-"),
                                  text("1g"),
                                  below(9),
                                  below(3),
                                  {{Field::memory_used_mib, value()},
                                   {Field::memory_total_mib, value()},
                                   {Field::sm_active_percent, value()}}});
    if (below(5) == 0) sample.xids = {below(150), 31};
    return sample;
  }

  std::mt19937 random_;
};

struct Written {
  std::string bytes;
  std::vector<std::string> frames;
  std::vector<std::size_t> chunk_of_frame;
  std::vector<std::size_t> chunk_ends;
};

Written record(unsigned seed, int frames, Duration period,
               const std::function<bool(std::size_t chunk)>& has_room = {}) {
  Written written;
  const auto append = [&](std::string_view bytes) {
    const bool fits = !has_room || has_room(written.chunk_ends.size());
    written.bytes += bytes.substr(0, fits ? bytes.size() : bytes.size() / 2);
    written.chunk_ends.push_back(written.bytes.size());
    return fits;
  };
  RecordingWriter writer(append, {"node1", "train --fast", {1, 3}}, period);
  RandomFrames random(seed);
  for (int n = 0; n < frames; ++n) {
    const Frame frame = random.at(n * period);
    written.frames.push_back(show(frame));
    written.chunk_of_frame.push_back(written.chunk_ends.size());
    writer.add(frame);
  }
  writer.finish({CommandExit{137, 9s}, 2, 10s, {{"last", 9500ms}}});
  return written;
}

struct Read : FrameSink {
  explicit Read(std::string_view bytes, std::size_t piece = 1 << 20) {
    result = read_recording(
        [&](std::span<char> buffer) -> Result<std::size_t> {
          const std::size_t count = bytes.copy(buffer.data(), std::min(piece, buffer.size()));
          bytes.remove_prefix(count);
          return count;
        },
        *this);
  }
  void add(const Frame& frame) override {
    frames.push_back(show(frame));
    times.push_back(*frame.elapsed);
  }

  std::vector<std::string> frames;
  std::vector<Duration> times;
  Result<RecordedRun> result;
};

TEST(Recording, GivesBackExactlyWhatWasWritten) {
  for (unsigned seed = 0; seed < 4; ++seed) {
    const Written written = record(seed, 200, 400ms);
    const Read read(written.bytes, 97 + 5000 * seed);
    ASSERT_EQ(read.frames, written.frames);
    EXPECT_THAT(read.result->warnings, IsEmpty());
    EXPECT_EQ(read.result->start.command, "train --fast");
    EXPECT_EQ(read.result->start.expected_gpus, (std::vector{1, 3}));
    EXPECT_EQ(read.result->end.exit->status, 137);
    EXPECT_EQ(read.result->end.missed_ticks, 2);
    EXPECT_EQ(read.result->end.marks, (std::vector<Mark>{{"last", 9500ms}}));
  }
}

TEST(Recording, NoFrameWaitsASecondToBeWritten) {
  for (const Duration period : {10ms, 300ms, 990ms, 60'000ms}) {
    const Written written = record(1, 120, period);
    for (std::size_t chunk = 0; chunk < written.chunk_ends.size(); ++chunk) {
      EXPECT_LT((std::ranges::count(written.chunk_of_frame, chunk) - 1) * period, 1s);
    }
  }
}

std::vector<Duration> times_of(const Written& written, Duration period,
                               const std::function<bool(std::size_t chunk)>& is_intact) {
  std::vector<Duration> times;
  for (std::size_t n = 0; n < written.frames.size(); ++n) {
    if (is_intact(written.chunk_of_frame[n])) times.push_back(static_cast<long>(n) * period);
  }
  return times;
}

TEST(Recording, CutAtAnyByteItYieldsItsWholeChunksAndAWarning) {
  const Written written = record(2, 5, 500ms);
  for (std::size_t length = 3; length < written.bytes.size(); ++length) {
    const std::string_view cut = std::string_view(written.bytes).substr(0, length);
    const Read read(cut);
    ASSERT_TRUE(is_recording(cut));
    ASSERT_EQ(read.times,
              times_of(written, 500ms, [&](std::size_t chunk) { return written.chunk_ends[chunk] <= length; }));
    ASSERT_TRUE(read.result ? !read.result->warnings.empty() : read.times.empty()) << length;
  }
}

TEST(Recording, DamageAtAnyByteCostsOnlyItsChunk) {
  const Written written = record(3, 5, 500ms);
  for (std::size_t at = 0; at < written.bytes.size(); ++at) {
    std::string damaged = written.bytes;
    damaged[at] = static_cast<char>(damaged[at] ^ 1 << at % 8);
    const Read read(damaged);
    ASSERT_TRUE(is_recording(damaged));
    ASSERT_TRUE(read.result) << at;
    if (read.frames == written.frames) continue;  // the signature, the end, or a bit that zstd does not use
    const auto hit =
        static_cast<std::size_t>(std::ranges::upper_bound(written.chunk_ends, at) - written.chunk_ends.begin());
    ASSERT_EQ(read.times, times_of(written, 500ms, [&](std::size_t chunk) { return chunk != hit; })) << at;
    ASSERT_FALSE(read.result->warnings.empty()) << at;
    ASSERT_EQ(read.result->start.command, "train --fast");
  }
}

TEST(Recording, CarriesOnWholeAfterAFullDisk) {
  const auto has_room = [](std::size_t chunk) { return chunk < 3 || chunk > 5; };
  Written written = record(4, 10, 1s, has_room);
  const Read read(written.bytes);
  written.frames.erase(written.frames.begin() + 3, written.frames.begin() + 6);
  EXPECT_EQ(read.frames, written.frames);
  EXPECT_THAT(read.result->warnings, Contains(HasSubstr("lost 3 chunks")));
}

TEST(Recording, ANewerFormatIsRefusedByName) {
  std::string payload;
  recording::put_integer(payload, 2);
  payload += "whatever that format holds";
  EXPECT_THAT(Read(recording::ChunkPacker().pack(payload)).result.error().message, HasSubstr("format 2"));
}

Read read_back(const Frame& frame) {
  recording::Encoder encoder;
  encoder.add(frame);
  return Read(recording::ChunkPacker().pack(encoder.take_payload()));
}

TEST(Recording, KeepsATimeJustBefore1970) {
  const Frame frame{WallTime(-1h), 0s};
  EXPECT_EQ(read_back(frame).frames, std::vector{show(frame)});
}

TEST(Recording, CutsTextsThatEveryProcessCouldGetACopyOf) {
  const std::string huge(1 << 20, 'x');
  const auto who = std::make_shared<ProcessIdentity>(ProcessIdentity{.command = huge});
  const DeviceSample gpu{.device = std::make_shared<Device>(Device{.name = huge}),
                         .error = huge,
                         .processes = {{.instance = huge, .identity = who}},
                         .instances = {{huge, huge}}};
  EXPECT_LT(read_back({WallTime(), 0s, {gpu}, {}, {{huge}}}).frames.at(0).size(), 40'000);
}

TEST(Recording, RefusesRowsThatAddUpToMoreThanAnyMachineHas) {
  const auto frames_read = [](int gpus) {
    std::string body;
    recording::put_integer(body, 11);
    body += '\x04';  // of the frame's row, only the number of GPUs is not zero
    recording::put_integer(body, gpus);
    body += '\0';
    for (int index = 0; index < gpus; ++index) {
      recording::put_integer(body, 1'000'000);
      body += '\x01';
      recording::put_integer(body, index);
      body.append(1'000'000 / 8 - 1, '\0');
    }
    std::string payload;
    for (const int integer : {1, 0, 5}) recording::put_integer(payload, integer);  // version, number, a frame
    recording::put_bytes(payload, body + '\0');
    return Read(recording::ChunkPacker().pack(payload)).frames.size();
  };
  EXPECT_EQ(frames_read(2), 1);
  EXPECT_EQ(frames_read(3), 0);
}

TEST(Recording, NonsenseUnderAGoodChecksumYieldsOnlySoundFrames) {
  recording::Encoder encoder;
  RandomFrames frames(5);
  for (int n = 0; n < 3; ++n) encoder.add(frames.at(n * 1s));
  const std::string payload = encoder.take_payload();
  recording::ChunkPacker packer;
  std::mt19937 random(6);  // NOLINT(bugprone-random-generator-seed): tests repeat
  int refused = 0;
  for (int round = 0; round < 1000; ++round) {
    std::string changed = payload;
    changed[random() % changed.size()] = static_cast<char>(random());
    const Read read(packer.pack(changed));
    refused += read.times.size() < 3 ? 1 : 0;
    ASSERT_TRUE(std::ranges::is_sorted(read.times));
    for (const std::string& frame : read.frames) ASSERT_EQ(frame.find('\x1b'), std::string::npos);
  }
  EXPECT_GT(refused, 100);
}

}  // namespace
}  // namespace gpuvane
