#include "importers/runs/run_reader.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <deque>
#include <optional>
#include <utility>

#include "base/text.h"
#include "importers/runs/file_joiner.h"
#include "importers/runs/probe_joining.h"
#include "importers/runs/stored_run.h"
#include "recording/writer_lock.h"

namespace gpuvane {
namespace {

std::string label_of_file(const std::string& path) { return path == "-" ? "stdin" : printable(path); }

tl::unexpected<Error> error_about(const std::string& subject, const Error& error) {
  return tl::unexpected(Error{error.kind, fmt::format("{}: {}", subject, error.message)});
}

std::uint64_t size_if_regular(int fd) {
  struct stat file{};
  return fstat(fd, &file) == 0 && S_ISREG(file.st_mode) ? file.st_size : 0;
}

// "gpu.csv and 2 more files". The directory is left out, because a report that is sent on need not give it away.
std::string describe_files(std::span<const std::string> paths) {
  const std::string first = label_of_file(paths[0].substr(paths[0].rfind('/') + 1));
  return paths.size() == 1 ? first : fmt::format("{} and {}", first, count_of(paths.size() - 1, "more file"));
}

// A command and its exit status describe one file, so a run that is joined from several has neither.
RunEnd join_ends(const RunEnd& earlier, const RunEnd& later) {
  RunEnd joined{.missed_ticks = earlier.missed_ticks + later.missed_ticks};
  if (!earlier.job.probe && !later.job.probe) return joined;
  const auto reports = std::make_shared<ProbeReports>();
  for (const RunEnd* end : {&earlier, &later}) {
    if (end->job.probe) append_reports(*reports, *end->job.probe);
  }
  joined.job.probe = reports;
  return joined;
}

StoredRun::State state_of(const RecordedRun& run, bool is_growing) {
  if (run.lacks_end) return is_growing ? StoredRun::State::still_going : StoredRun::State::cut_short;
  return run.is_damaged ? StoredRun::State::damaged : StoredRun::State::whole;
}

// One reading of some files.
class FileSequence {
 public:
  struct HostRun {
    HostOrigin origin;
    StoredRun run;
  };

  FileSequence(const ReadOptions& options, HostRouter::MakeSink make_sink, StopRequest should_stop = {})
      : options_(options),
        make_sink_(std::move(make_sink)),
        should_stop_(std::move(should_stop)),
        router_([this](const std::string& name) { return add_host(name); }) {}

  // Returns the hosts in the order in which their sinks were made.
  Result<std::vector<HostRun>> read(std::span<const std::string> paths) {
    for (const std::string& path : paths) {
      const auto file = path == "-" ? Fd(dup(STDIN_FILENO)) : open_file(path, O_RDONLY);
      if (!file) return propagate(file);
      const std::string label = label_of_file(path);
      const bool is_growing = is_being_written(file->get());
      if (is_growing && size_if_regular(file->get()) == 0)
        return failure("{}: the run is still going, but has no sample yet; try again in a moment", label);
      auto stored = read_stream(file->get(), label);
      if (!stored) return error_about(label, stored.error());
      const StoredRun::State state = state_of(*stored, is_growing);
      if (state == StoredRun::State::still_going)
        stored->warnings.back() = "the run is still going, and its recording is still being written";
      if (stored->lacks_end && options_.expects_unfinished) stored->warnings.pop_back();
      end_file(label, *stored, state);
    }
    return finish();
  }

 private:
  struct HostPipeline {
    HostPipeline(const ReadOptions& options, FrameSink& sink)
        : filter(options.selection, sink), joiner(filter, options.import.interval) {}

    RunFilter filter;
    FileJoiner joiner;
    std::optional<StoredRun> run;           // once a file has ended
    std::vector<std::string> failed_files;  // whose commands failed, and of which nobody has been warned
  };

  Result<FrameSink*> add_host(const std::string& name) {
    const auto sink = make_sink_(name);
    if (!sink) return propagate(sink);
    return &hosts_.emplace_back(options_, **sink).joiner;
  }

  Result<RecordedRun> read_stream(int fd, const std::string& label) {
    const auto on_read = options_.on_file ? options_.on_file(label, size_if_regular(fd)) : ReadOptions::OnBytesRead();
    const ByteSource source = [&](std::span<char> buffer) -> Result<std::size_t> {
      if (should_stop_ && should_stop_()) return failure("stopped");
      const auto count = read_some(fd, buffer);
      if (!count) return bad_input("{}", errno_text(count.error()));
      if (on_read) on_read(*count);
      return *count;
    };
    router_.begin_file(label);
    return route_recording_or_log(source, options_.import, router_);
  }

  void end_file(const std::string& label, const RecordedRun& stored, StoredRun::State state) {
    bool went_back = false;
    for (HostPipeline& host : hosts_) {
      if (!host.joiner.end_file()) continue;
      went_back |= host.joiner.went_back_in_time();
      if (stored.end.exit && stored.end.exit->status != 0) host.failed_files.push_back(label);
      if (host.run) warn_of_dropped_failures(std::exchange(host.failed_files, {}));
      host.run = host.run ? StoredRun{.end = join_ends(host.run->end, stored.end)}
                          : StoredRun{stored.start, stored.end, state, stored.end.exit};
    }
    if (!options_.on_warning) return;
    for (const std::string& warning : stored.warnings) options_.on_warning(fmt::format("{}: {}", label, warning));
    if (went_back) {
      options_.on_warning(
          fmt::format("{} starts before the file before it ends; their durations and samples are added up", label));
    }
  }

  void warn_of_dropped_failures(const std::vector<std::string>& labels) const {
    if (!options_.warns_of_dropped_failures || !options_.on_warning) return;
    for (const std::string& label : labels) {
      options_.on_warning(
          fmt::format("{}: its command failed, which a report of joined files leaves out; report on it alone, or use "
                      "`gpuvane compare`",
                      label));
    }
  }

  Result<std::vector<HostRun>> finish() const {
    const auto origins = router_.finish();
    if (!origins) return propagate(origins);
    std::vector<HostRun> runs;
    for (std::size_t i = 0; i < hosts_.size(); ++i) {
      StoredRun run = hosts_[i].run.value_or(StoredRun());
      run.start.host = (*origins)[i].host;
      if (const auto selected = hosts_[i].filter.finish(run.start, run.end); !selected)
        return hosts_.size() == 1 ? propagate(selected) : error_about(distinct_names(*origins)[i], selected.error());
      runs.push_back({(*origins)[i], std::move(run)});
    }
    return runs;
  }

  const ReadOptions& options_;
  HostRouter::MakeSink make_sink_;
  StopRequest should_stop_;
  std::deque<HostPipeline> hosts_;
  HostRouter router_;
};

// Reads the files, finishes each host's sink, and appends the hosts to `origins`.
Result<> read_into_sinks(std::span<const std::string> paths, const ReadOptions& options, const SinkForHost& sink_for,
                         const StopRequest& should_stop, std::vector<HostOrigin>& origins) {
  std::vector<HostSink*> sinks;
  const auto make_sink = [&](const std::string& name) -> Result<FrameSink*> {
    const auto sink = sink_for(name);
    if (!sink) return propagate(sink);
    return sinks.emplace_back(*sink);
  };
  const auto hosts = FileSequence(options, make_sink, should_stop).read(paths);
  if (!hosts) return propagate(hosts);
  for (std::size_t i = 0; i < sinks.size(); ++i) {
    const auto& [origin, run] = (*hosts)[i];
    sinks[i]->finish(run.start, run.end);
    origins.push_back(origin);
  }
  return {};
}

// The files are taken in groups of `files_per_run`, and only those within a group can be joined.
RunSource source_of_files(std::vector<std::string> paths, ReadOptions options, std::size_t files_per_run) {
  RunSource source{.name = describe_files(paths), .can_be_read_again = std::ranges::all_of(paths, can_be_read_again)};
  source.read = [files = std::move(paths), how = std::move(options), files_per_run](
                    const SinkForHost& sink_for,
                    const StopRequest& should_stop) mutable -> Result<std::vector<std::string>> {
    std::vector<HostOrigin> origins;
    for (std::size_t first = 0; first < files.size(); first += files_per_run) {
      const auto group = std::span<const std::string>(files).subspan(first, files_per_run);
      if (const auto read = read_into_sinks(group, how, sink_for, should_stop, origins); !read) return propagate(read);
    }
    how.on_warning = nullptr;
    return distinct_names(origins);
  };
  return source;
}

}  // namespace

Result<StoredRun> read_run(std::span<const std::string> paths, const ReadOptions& options, FrameSink& sink) {
  const auto hosts = FileSequence(options, only_one_host(sink)).read(paths);
  if (!hosts) return propagate(hosts);
  return hosts->empty() ? StoredRun() : hosts->front().run;
}

RunSource joined_files(std::vector<std::string> paths, ReadOptions options) {
  const std::size_t all = paths.size();
  return source_of_files(std::move(paths), std::move(options), all);
}

RunSource separate_recordings(std::vector<std::string> paths, ReadOptions options) {
  return source_of_files(std::move(paths), std::move(options), 1);
}

bool can_be_read_again(const std::string& path) {
  struct stat file{};
  return path != "-" && stat(path.c_str(), &file) == 0 && S_ISREG(file.st_mode);
}

bool is_being_recorded(const std::string& path) {
  if (!can_be_read_again(path)) return false;
  const auto file = open_file(path, O_RDONLY);
  return file && is_being_written(file->get());
}

bool is_recording_file(const std::string& path) {
  return can_be_read_again(path) && is_recording(read_file(path, kRecordingSniffBytes).value_or(""));
}

}  // namespace gpuvane
