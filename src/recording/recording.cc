#include "recording/recording.h"

#include "base/text.h"
#include "recording/container.h"
#include "recording/decoder.h"
#include "recording/encoder.h"
#include "recording/size_cap.h"

namespace gpuvane {
namespace {

// This is a little under one second, which is the most that a killed writer may lose.
constexpr Duration kLongestChunk = 950ms;
constexpr std::size_t kFullChunkBytes = std::size_t{64} << 10;

// Damage to a chunk can leave devices and processes nameless, and frames without their job, until the texts are written
// again.
constexpr std::uint64_t kChunksBetweenTexts = 60;

}  // namespace

struct RecordingWriter::State {
  void open_chunk() {
    // The texts are written in both of the first two chunks, so that even a short recording has a spare copy.
    if (chunks % kChunksBetweenTexts == 0 || chunks == 1 || last_was_lost) {
      encoder.forget_texts();
      encoder.add(start);
    }
  }

  void close_chunk() {
    const std::string chunk = packer.pack(encoder.take_payload());
    last_was_lost = chunk.empty() || !append(has_signature ? chunk : std::string(recording::kSignature) + chunk);
    has_signature |= !last_was_lost;
    bytes += chunk.size();
    ++chunks;
    chunk_began.reset();
  }

  Append append;
  RunStart start;
  Duration period;
  std::optional<SizeCap> cap;
  recording::Encoder encoder;
  recording::ChunkPacker packer;
  std::uint64_t chunks = 0;
  std::uint64_t bytes = 0;
  std::optional<Duration> chunk_began;
  bool has_signature = false;
  bool last_was_lost = false;
  bool fills_chunks = false;
};

RecordingWriter::RecordingWriter(Append append, const RunStart& start, Duration period,
                                 std::optional<std::uint64_t> most_bytes)
    : state_(new State{.append = std::move(append), .start = start, .period = period, .encoder{}, .packer{}}) {
  if (most_bytes) state_->cap.emplace(*most_bytes);
}

RecordingWriter::~RecordingWriter() = default;

void RecordingWriter::continue_after(const ByteSource& earlier) {
  const ByteSource counted = [&](std::span<char> buffer) {
    auto count = earlier(buffer);
    state_->bytes += count.value_or(0);
    return count;
  };
  recording::ChunkScanner scanner(counted);
  while (const auto payload = scanner.next().value_or(std::nullopt)) {
    state_->encoder.continue_after(*payload);
    state_->has_signature = true;
  }
}

void RecordingWriter::fill_chunks() { state_->fills_chunks = true; }

void RecordingWriter::add(const Frame& frame) {
  State& state = *state_;
  if (state.cap && !state.cap->admits(frame, state.bytes)) return flush();
  const Duration now = frame.elapsed.value_or(0s);
  if (!state.chunk_began) {
    state.open_chunk();
    state.chunk_began = now;
  }
  state.encoder.add(frame);
  // The first frame is written at once, so that the file can be read as soon as it exists.
  const bool next_comes_too_late = !state.fills_chunks && now + state.period - *state.chunk_began >= kLongestChunk;
  if (state.chunks == 0 || next_comes_too_late || state.encoder.size() >= kFullChunkBytes) state.close_chunk();
}

void RecordingWriter::flush() {
  if (state_->chunk_began) state_->close_chunk();
}

void RecordingWriter::finish(const RunEnd& end) {
  if (!state_->chunk_began) state_->open_chunk();
  state_->encoder.add(end);
  state_->close_chunk();
}

bool is_recording(std::string_view first_bytes) {
  if (first_bytes.empty()) return false;
  if (first_bytes.size() > 2 && recording::kSignature.starts_with(first_bytes.substr(0, recording::kSignature.size())))
    return true;
  // Without the signature, a chunk's magic number identifies a damaged recording: it is not valid UTF-8, so no text log
  // contains it. But a file that starts with the magic number is an ordinary file compressed with zstd.
  return !first_bytes.starts_with(recording::kChunkMagic) &&
         first_bytes.find(recording::kChunkMagic) != std::string_view::npos;
}

bool has_intact_chunk(const ByteSource& source) {
  return recording::ChunkScanner(source).next().value_or(std::nullopt).has_value();
}

Result<RecordedRun> read_recording(const ByteSource& source, FrameSink& sink) {
  recording::ChunkScanner scanner(source);
  recording::Decoder decoder(sink);
  for (;;) {
    const auto payload = scanner.next();
    if (!payload) return propagate(payload);
    if (!*payload) break;
    if (const auto decoded = decoder.decode(**payload); !decoded) return propagate(decoded);
  }
  if (decoder.frames() == 0) return bad_input("the recording is cut short or damaged, and has no intact sample");

  RecordedRun run{decoder.start().value_or(RunStart()), decoder.end().value_or(RunEnd())};
  run.is_damaged = scanner.damaged_bytes() > 0 || decoder.lost_chunks() > 0;
  run.lacks_end = !decoder.end();
  if (run.is_damaged) {
    run.warnings.push_back(fmt::format("the recording is damaged: skipped {}, and lost {} of up to a second each",
                                       count_of(scanner.damaged_bytes(), "byte"),
                                       count_of(decoder.lost_chunks(), "chunk")));
  }
  if (scanner.trailing_bytes() > 0) {
    run.warnings.push_back(fmt::format("the recording is cut short or damaged: skipped its last {}",
                                       count_of(scanner.trailing_bytes(), "byte")));
  } else if (run.lacks_end) {
    run.warnings.emplace_back("the recording is incomplete: it is still being written, or its monitor was killed");
  }
  return run;
}

}  // namespace gpuvane
