#include "report/job_json.h"
#include "report/stack_json.h"
#include "report/status/frame_json.h"
#include "report/summary/probe_report.h"
#include "report/summary/summary_report.h"

namespace gpuvane {
namespace {

void write_stats(JsonWriter& json, const Stats& stats) {
  const auto if_any = [&](double value) { return stats.count > 0 ? std::optional(value) : std::nullopt; };
  json.integer("count", stats.count);
  json.number("mean", if_any(stats.mean));
  json.number("min", if_any(stats.min));
  json.number("max", if_any(stats.max));
  json.number("p50", if_any(stats.p50));
  json.number("p95", if_any(stats.p95));
}

void write_energy(JsonWriter& json, const std::optional<Energy>& energy) {
  json.number("energy_j", energy ? std::optional(energy->joules) : std::nullopt);
  if (!energy) return;
  json.string_or_null("energy_method", energy->method == Energy::Method::counter ? "counter" : "integrated_power");
  json.seconds("energy_covered_s", energy->covered);
}

void write_usage(JsonWriter& json, const Usage& usage) {
  json.number("max_memory_used_mib", usage.memory_mib.peak());
  json.number("mean_utilization_percent", usage.utilization_percent.mean());
}

void write_command_use(JsonWriter& json, CommandUse use) {
  json.boolean("used_by_command", use == CommandUse::unknown ? std::nullopt : std::optional(use == CommandUse::used));
}

void write_attribution(JsonWriter& json, const GpuSummary& gpu) {
  write_command_use(json, gpu.command_use);
  if (gpu.command_use == CommandUse::unknown) return;
  json.object("command", [&] { write_usage(json, gpu.by_command); });
  json.object("others", [&] { write_usage(json, gpu.by_others); });
}

void write_gauges(JsonWriter& json, const GaugeSummaries& gauges) {
  json.object("stats", [&] {
    for (const auto& entry : gauges)
      json.object(info(entry.first).name, [&] { write_stats(json, entry.second.stats); });
  });
  json.object("notes", [&] {
    for (const auto& [field, gauge] : gauges) {
      if (gauge.note != Status::ok) json.string_or_null(info(field).name, status_name(gauge.note));
    }
  });
}

void write_instance_summary(JsonWriter& json, const InstanceSummary& instance, bool has_command) {
  json.string_or_null("uuid", instance.identity.uuid);
  json.string_or_null("profile", instance.identity.profile);
  json.integer("gpu_instance", instance.identity.gpu_instance);
  json.string_or_null("leak_verdict", verdict_name(instance.leak_verdict));
  write_gauges(json, instance.gauges);
  if (has_command) write_command_use(json, instance.command_use);
}

void write_gpu(JsonWriter& json, const GpuSummary& gpu, bool has_command) {
  write_device_members(json, gpu.device);
  write_energy(json, gpu.energy);
  json.string_or_null("leak_verdict", verdict_name(gpu.leak_verdict));
  write_gauges(json, gpu.gauges);
  json.object("counter_growth", [&] {
    for (const auto& [field, growth] : gpu.counter_growth) json.number(info(field).name, growth);
  });
  if (has_command) write_attribution(json, gpu);
  json.objects("processes", gpu.processes, [&](const ProcessUse& use) {
    json.integer("pid", use.pid);
    write_identity_members(json, use.identity.get());
    if (has_command) json.boolean("of_command", use.identity ? std::optional(use.identity->of_command) : std::nullopt);
    json.time("start", use.seen.start.time);
    json.time("end", use.seen.end.time);
    write_usage(json, use.usage);
  });
  if (gpu.instances.empty()) return;
  json.objects("instances", gpu.instances,
               [&](const InstanceSummary& instance) { write_instance_summary(json, instance, has_command); });
}

void write_phase(JsonWriter& json, const Summary& summary, const Phase& phase) {
  json.string_or_null("name", phase.name);
  json.integer("times", phase.times);
  json.seconds("duration_s", phase.duration);
  json.integer("samples", phase.samples);
  json.objects("gpus", summary.gpus, [&](const GpuSummary& gpu) {
    json.integer("index", gpu.device.index);
    write_usage(json, gpu.usage_in(phase));
    json.number("energy_j", gpu.joules_in(phase));
    json.object("notes", [&] {
      if (gpu.is_energy_estimated(phase)) json.string_or_null("energy_j", status_name(Status::estimated));
    });
  });
}

void write_command(JsonWriter& json, const Summary& summary) {
  json.string_or_null("line", summary.start.command);
  if (!summary.end.exit) return;
  json.integer("exit_status", summary.end.exit->status);
  json.seconds("run_time_s", summary.end.exit->run_time);
  json.boolean("partial", summary.unobserved_time().has_value());
  json.boolean("ended_as_hung", summary.end.job.was_ended_as_hung);
}

// The kinds that are about a place in the code have these keys even when they are empty, so that a program can count on
// them.
void write_places_in_code(JsonWriter& json, const Finding& finding) {
  const bool is_starved = finding.kind == FindingKind::starved;
  const bool is_hung = finding.kind == FindingKind::hung;
  if (finding.where) {
    json.object("where", [&] { write_line_members(json, *finding.where); });
  } else if (is_starved || is_hung || finding.kind == FindingKind::memory_leak || finding.kind == FindingKind::died) {
    json.null("where");
  }
  if (finding.is_fragmentation) json.boolean("fragmentation", finding.is_fragmentation);
  if (!finding.memory_lines.empty()) {
    json.objects("memory_lines", finding.memory_lines, [&](const HeldLine& line) {
      write_line_memory_members(json, line.memory);
      if (line.mib_per_min) json.number("rate_mib_per_min", line.mib_per_min);
    });
  }
  if (is_starved || !finding.lines.empty()) {
    json.objects("lines", finding.lines, [&](const LineShare& line) {
      write_line_members(json, line.frame);
      json.number("share_percent", 100 * line.share);
    });
  }
  if (is_hung || !finding.suspect_ranks.empty())
    json.array("suspect_ranks", finding.suspect_ranks, [&](int rank) { json.integer("", rank); });
  if (is_hung || !finding.stacks.empty()) write_stacks(json, finding.stacks);
}

}  // namespace

void write_finding(JsonWriter& json, const Finding& finding) {
  json.string_or_null("kind", kind_name(finding.kind));
  json.string_or_null("severity", severity_name(finding.severity));
  json.number("gpu", finding.gpu);
  if (const auto& instance = finding.instance) {
    // Several compute instances may share the memory. The one that the process ran in is the one its user knows.
    const bool has_process = finding.process && !finding.process->instance.empty();
    json.string_or_null("instance", has_process ? finding.process->instance : instance->uuid);
    json.integer("gpu_instance", instance->gpu_instance);
  }
  json.time("start", finding.span.start.time);
  json.time("end", finding.span.end.time);
  json.integer("start_sample", finding.span.start.sample + 1);
  json.string_or_null("message", finding.message);
  json.string_or_null("explanation", finding.cause);
  json.string_or_null("evidence", finding.evidence);
  json.string_or_null("advice", finding.advice);
  if (const auto& process = finding.process) {
    json.integer("pid", process->pid);
    json.string_or_null("process", process->identity ? process->identity->name : "");
  }
  for (const Figure& figure : finding.figures) json.number(figure.key, figure.value);
  for (const TextFigure& figure : finding.text_figures) json.string_or_null(figure.key, figure.text.value_or(""));
  write_places_in_code(json, finding);
  json.integer("count", finding.count);
  if (finding.count == 1) return;
  json.time("first", finding.repeats.start.time);
  json.time("last", finding.repeats.end.time);
}

void write_summary_members(JsonWriter& json, const Summary& summary) {
  const bool has_command = !summary.start.command.empty();
  json.string_or_null("host", summary.start.host);
  json.time("start", summary.earliest);
  json.time("end", summary.latest);
  json.seconds("duration_s", summary.duration);
  json.integer("samples", summary.samples);
  json.integer("missed_ticks", summary.end.missed_ticks);
  if (summary.gaps.count > 0) {
    json.seconds("unobserved_s", summary.gaps.total);
    json.objects("gaps", summary.gaps.listed, [&](const Span& gap) {
      json.time("start", gap.start.time);
      json.time("end", gap.end.time);
      json.seconds("duration_s", gap.duration());
    });
  }
  if (summary.is_still_going) json.boolean("still_going", true);
  if (has_command) json.object("command", [&] { write_command(json, summary); });
  json.objects("gpus", summary.gpus, [&](const GpuSummary& gpu) { write_gpu(json, gpu, has_command); });
  json.object("host_load", [&] { write_usage(json, summary.host); });
  if (summary.job) json.object("job", [&] { write_job_members(json, *summary.job); });
  if (summary.probe) json.object("probe", [&] { write_probe_members(json, *summary.probe); });
  json.objects("phases", summary.phases, [&](const Phase& phase) { write_phase(json, summary, phase); });
  json.objects("findings", summary.findings, [&](const Finding& finding) { write_finding(json, finding); });
}

std::string summary_json(const Summary& summary) {
  return format_json_document([&](JsonWriter& json) { write_summary_members(json, summary); });
}

}  // namespace gpuvane
