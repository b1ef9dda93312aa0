#include "cli/read_options.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/text.h"
#include "base/units.h"
#include "cli/console.h"
#include "cli/gpu_access.h"
#include "cli/progress.h"
#include "importers/runs/stored_run.h"
#include "model/stored_limits.h"

namespace gpuvane {
namespace {

// Makes each file's `elapsed` carry on from the file before, across the real time between them where that is known.
class Joiner final : public FrameSink {
 public:
  explicit Joiner(FrameSink& sink) : sink_(sink) {}

  void start_next_file() { is_at_start_ = true; }
  bool went_back_in_time() const { return went_back_; }

  void add(const Frame& frame) override {
    if (std::exchange(is_at_start_, false)) {
      const Duration between = frame.time && last_time_ ? *frame.time - *last_time_ : 0s;
      went_back_ = between < 0s;
      offset_ = last_elapsed_ + std::max<Duration>(between, 0s);
    }
    last_time_ = frame.time;
    last_elapsed_ = std::min(offset_ + frame.elapsed.value_or(0s), kLongestRun);
    if (offset_ == 0s) return sink_.add(frame);
    shifted_ = frame;
    shifted_.elapsed = last_elapsed_;
    for (Mark& mark : shifted_.marks) mark.elapsed = std::min(offset_ + mark.elapsed, kLongestRun);
    sink_.add(shifted_);
  }

 private:
  FrameSink& sink_;
  bool is_at_start_ = true;
  bool went_back_ = false;
  Duration offset_{};
  Duration last_elapsed_{};
  std::optional<WallTime> last_time_;
  Frame shifted_;
};

std::uint64_t size_of(int fd) {
  struct stat file{};
  return fstat(fd, &file) == 0 && S_ISREG(file.st_mode) ? file.st_size : 0;
}

Result<RecordedRun> read_stream(int fd, const std::string& label, const ReadOptions& options, FrameSink& sink) {
  Progress progress(label, size_of(fd));
  const ByteSource source = [&](std::span<char> buffer) -> Result<std::size_t> {
    if (options.should_stop && options.should_stop()) return failure("stopped");
    const auto count = read_some(fd, buffer);
    if (!count) return bad_input("{}", errno_text(count.error()));
    progress.advance(*count);
    return *count;
  };
  return read_recording_or_log(source, options.import, sink);
}

}  // namespace

std::vector<Option> with_read_options(std::vector<Option> own) {
  own.insert(own.end(), {kGpusOption,
                         {"from", "TIME", "Start there: 5m (into the run), 10:03:00 or '2026-03-01 10:03:00'"},
                         {"to", "TIME", "End there"},
                         {"columns", "LIST", "What each column of a log holds, when the log does not say"},
                         {"interval", "TIME", "The time between samples, for a log without times"}});
  return own;
}

ReadOptions read_options(OptionReader& options) {
  ReadOptions reading;
  options.read("gpus", reading.selection.gpus, GpuSelection::parse);
  options.read("from", reading.selection.from, TimeBound::parse);
  options.read("to", reading.selection.to, TimeBound::parse);
  options.read("columns", reading.import.columns, [](const std::string& text) { return Result<std::string>(text); });
  options.read("interval", reading.import.interval, parse_interval);
  return reading;
}

Result<StoredRun> read_run(std::span<const std::string> paths, const ReadOptions& options, FrameSink& sink) {
  StoredRun run;
  RunFilter filter(options.selection, sink);
  Joiner joiner(filter);
  for (const std::string& path : paths) {
    const auto file = path == "-" ? Fd(dup(STDIN_FILENO)) : open_file(path, O_RDONLY);
    if (!file) return propagate(file);
    const std::string label = path == "-" ? "stdin" : printable(path);

    joiner.start_next_file();
    const auto read = read_stream(file->get(), label, options, joiner);
    if (!read) return tl::unexpected(Error{read.error().kind, fmt::format("{}: {}", label, read.error().message)});
    for (const std::string& warning : read->warnings) options.on_warning(fmt::format("{}: {}", label, warning));
    if (joiner.went_back_in_time()) {
      options.on_warning(
          fmt::format("{} starts before the file before it ends; their durations and samples are added up", label));
    }
    if (&path == paths.data()) {
      run = {read->start, read->end};
    } else {
      // No one command or ending belongs to several files.
      run = {{.host = run.start.host}, {.missed_ticks = run.end.missed_ticks + read->end.missed_ticks}};
    }
  }
  return filter.finish(run.start, run.end).map([&] { return run; });
}

}  // namespace gpuvane
