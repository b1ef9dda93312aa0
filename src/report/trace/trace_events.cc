#include "report/trace/trace_events.h"

#include <algorithm>

namespace gpuvane {
namespace {

// This is above Linux's highest id, 4,194,304, so that it cannot clash with a profiler's threads when traces are
// merged.
constexpr int kFirstTid = 6'000'000;

}  // namespace

template <typename Members>
void TraceEvents::event(std::string_view phase, std::string_view name, int pid, int tid, Members members) {
  if (!std::exchange(is_first_, false)) out_ += ',';
  JsonWriter json(out_, JsonWriter::Layout::one_line);
  json.object("", [&] {
    json.string("ph", phase);
    json.string("name", name);
    json.integer("pid", pid);
    json.integer("tid", tid);
    members(json);
  });
}

TraceEvents::TraceEvents(std::string& out) : out_(out) { out_ += "{\"displayTimeUnit\": \"ms\", \"traceEvents\": [\n"; }

void TraceEvents::name_process(int pid, std::string_view name) {
  event("M", "process_name", pid, pid,
        [&](JsonWriter& json) { json.object("args", [&] { json.string("name", name); }); });
}

void TraceEvents::count(int pid, std::string_view name, Duration at, double value) {
  event("C", name, pid, pid, [&](JsonWriter& json) {
    json.integer("ts", at.count());
    json.object("args", [&] { json.number("value", value); });
  });
}

void TraceEvents::slice(int pid, const std::string& track, const Slice& slice, Details details) {
  event("X", slice.name, pid, free_thread(pid, track, slice), [&](JsonWriter& json) {
    json.string("cat", slice.category);
    json.integer("ts", slice.from.count());
    json.integer("dur", std::max<Duration>(slice.to - slice.from, 0s).count());  // the clock may have stepped back
    json.object("args", [&] {
      for (const auto& [key, text] : details) {
        if (!text.empty()) json.string(key, text);
      }
    });
  });
}

void TraceEvents::close() { out_ += "]}\n"; }

int TraceEvents::free_thread(int pid, const std::string& track, const Slice& slice) {
  const auto [first, last] = threads_.equal_range({pid, track});
  auto free = std::find_if(first, last, [&](const auto& entry) { return entry.second.busy_until <= slice.from; });
  if (free == last) {
    const int tid = kFirstTid + static_cast<int>(threads_.size());
    free = threads_.insert({{pid, track}, {tid, slice.from}});
    event("M", "thread_name", pid, tid,
          [&](JsonWriter& json) { json.object("args", [&] { json.string("name", track); }); });
  }
  free->second.busy_until = std::max(slice.from, slice.to);
  return free->second.tid;
}

}  // namespace gpuvane
