#include "report/trace/trace_writer.h"

namespace gpuvane {
namespace {

// This is above Linux's highest pid, 4,194,304, so that it cannot clash with a profiler's processes when traces are
// merged.
constexpr int kFirstGpuPid = 5'000'000;
constexpr int kHostPid = kFirstGpuPid - 1;

// The host's load is kept in the same fields as a GPU's, so its counters get names of their own.
std::string_view counter_name(int pid, Field field) {
  if (pid != kHostPid) return info(field).name;
  if (field == Field::proportional_mib) return "job_proportional_mib";
  return field == Field::utilization_percent ? "host_cpu_percent" : "host_memory_used_mib";
}

std::string labelled(std::string_view what, std::string_view name) {
  return name.empty() ? std::string(what) : fmt::format("{} ({})", what, name);
}

}  // namespace

void TraceWriter::add(const Frame& frame) {
  now_ = time_of(timeline_.advance(frame));
  if (frame.elapsed) clock_lead_ = now_ - *frame.elapsed;
  for (const Mark& mark : frame.marks) begin_phase(mark);
  count(kHostPid, Field::utilization_percent, frame.host.metrics[Field::utilization_percent]);
  count(kHostPid, Field::memory_used_mib, frame.host.metrics[Field::memory_used_mib]);
  if (frame.job) count(kHostPid, Field::proportional_mib, frame.job->metrics[Field::proportional_mib]);
  for (const DeviceSample& gpu : frame.gpus) {
    const int pid = kFirstGpuPid + gpu.index();
    if (named_.insert(pid).second) {
      events_.name_process(pid, labelled(fmt::format("GPU {}", gpu.index()), gpu.device->name));
    }
    for (const Field field : gpu.metrics.fields()) {
      if (info(field).kind == FieldKind::gauge) count(pid, field, gpu.metrics[field]);
    }
  }
}

void TraceWriter::finish(const Summary& summary) {
  for (const auto& [key, counter] : counters_) {
    const bool was_lost = counter.read_in_sample < timeline_.now().sample;
    catch_up(key.first, key.second, counter, was_lost ? std::optional(now_) : std::nullopt);
  }
  for (const Mark& mark : summary.end.marks) begin_phase(mark);
  end_phase(summary.end.elapsed ? clock_lead_ + *summary.end.elapsed : now_);

  for (const Finding& finding : summary.findings) {
    events_.slice(finding.gpu ? kFirstGpuPid + *finding.gpu : kHostPid, "Findings",
                  {"finding", kind_name(finding.kind), time_of(finding.span.start), time_of(finding.span.end)},
                  {{"message", finding.message},
                   {"severity", severity_name(finding.severity)},
                   {"explanation", finding.cause},
                   {"evidence", finding.evidence},
                   {"advice", finding.advice}});
  }
  events_.name_process(kHostPid, labelled("Host", summary.start.host));
  events_.close();
}

Duration TraceWriter::time_of(const SamplePosition& moment) const {
  if (moment.time) return moment.time->time_since_epoch();
  return clock_lead_ + Span{{.elapsed = 0s}, moment}.nominal_duration();
}

void TraceWriter::count(int pid, Field field, Value value) {
  const auto number = value.number();
  if (!number) return;
  const SamplePosition& now = timeline_.now();
  const auto [entry, is_new] = counters_.try_emplace({pid, field});
  CounterTrack& counter = entry->second;
  const bool was_unknown = !is_new && (now.after_gap || counter.read_in_sample + 1 < now.sample);
  if (was_unknown) catch_up(pid, field, counter, now_);
  if (is_new || was_unknown || *number != counter.value) {
    events_.count(pid, counter_name(pid, field), now_, *number);
    counter.written_at = now_;
  }
  counter = {*number, counter.written_at, now_, now.sample};
}

// Writes the counter's latest reading, if that was skipped at the time because the value had not changed.
void TraceWriter::catch_up(int pid, Field field, const CounterTrack& counter, std::optional<Duration> unknown_until) {
  const std::string_view name = counter_name(pid, field);
  if (counter.read_at != counter.written_at) events_.count(pid, name, counter.read_at, counter.value);
  if (unknown_until) events_.slice(pid, "No reading", {"unknown", name, counter.read_at, *unknown_until});
}

void TraceWriter::begin_phase(const Mark& mark) {
  const Duration at = clock_lead_ + mark.elapsed;
  end_phase(at);
  phase_ = {mark.name.empty() ? "(unnamed)" : mark.name, at};
}

void TraceWriter::end_phase(Duration at) {
  if (phase_) events_.slice(kHostPid, "Phases", {"phase", phase_->name, phase_->start, at});
}

}  // namespace gpuvane
