#include "importers/runs/stored_run.h"

namespace gpuvane {
namespace {

// A recording is told from a log by its first bytes. A pipe cannot be rewound, so they are kept and served again.
Result<RecordedRun> read_either_kind(const ByteSource& source, const ImportOptions& options, FrameSink& sink) {
  std::string head(kRecordingSniffBytes, '\0');
  std::size_t filled = 0;
  for (std::size_t last = 1; last > 0 && filled < head.size(); filled += last) {
    const auto count = source(std::span(head).subspan(filled));
    if (!count) return propagate(count);
    last = *count;
  }
  const bool is_all = filled < head.size();
  std::string_view unread(head.data(), filled);

  const ByteSource from_the_start = [&](std::span<char> buffer) -> Result<std::size_t> {
    const std::size_t count = unread.copy(buffer.data(), buffer.size());
    unread.remove_prefix(count);
    return count > 0 || is_all ? count : source(buffer);
  };
  if (is_recording(unread)) return read_recording(from_the_start, sink);
  return import_log(from_the_start, options, sink).map([](const ImportResult& log) {
    return RecordedRun{.start = {.host = log.host}, .warnings = log.warnings};
  });
}

}  // namespace

Result<RecordedRun> route_recording_or_log(const ByteSource& source, const ImportOptions& options, HostRouter& router) {
  const ByteSource while_routing = [&](std::span<char> buffer) -> Result<std::size_t> {
    if (!router.status()) return propagate(router.status());
    return source(buffer);
  };
  auto run = read_either_kind(while_routing, options, router);
  if (!router.status()) return propagate(router.status());
  return run;
}

Result<RecordedRun> read_recording_or_log(const ByteSource& source, const ImportOptions& options, FrameSink& sink) {
  HostRouter router(only_one_host(sink));
  return route_recording_or_log(source, options, router);
}

}  // namespace gpuvane
