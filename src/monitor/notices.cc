#include "monitor/notices.h"

#include "base/text.h"
#include "monitor/alerts.h"
#include "monitor/slurm_step.h"
#include "report/summary/summary_report.h"

namespace gpuvane {
namespace {

std::string format_notice(std::string_view event, const NoticeSource& source, const std::string& message,
                          const std::function<void(JsonWriter&)>& write_rest) {
  std::string line;
  JsonWriter json(line, JsonWriter::Layout::one_line);
  json.document([&] {
    json.string("event", event);
    json.string("message", message);
    json.string("host", node_name());
    json.string_or_null("command", source.command);
    if (!source.sweep.empty()) json.string("sweep", printable(source.sweep));
    if (source.job) json.integer("job", *source.job);
    write_rest(json);
  });
  if (!line.ends_with('\n')) line += '\n';
  return line;
}

std::string describe_run_end(const Summary& summary) {
  if (summary.end.job.was_ended_as_hung) return "The job hung, and was ended";
  for (const Finding& finding : summary.findings) {
    if (finding.kind == FindingKind::died) return finding.message;
  }
  return summary.end.exit ? describe_command_end(summary.end.exit->status) : "Monitoring has ended";
}

}  // namespace

std::string finding_notice(const NoticeSource& source, const Finding& finding) {
  return format_notice("finding", source, describe_alert(finding),
                       [&](JsonWriter& json) { json.object("finding", [&] { write_finding(json, finding); }); });
}

std::string summary_notice(const NoticeSource& source, const Summary& summary) {
  return format_notice("end", source, describe_run_end(summary), [&](JsonWriter& json) {
    json.number("exit_status", summary.end.exit ? std::optional(summary.end.exit->status) : std::nullopt);
    json.object("summary", [&] { write_summary_members(json, summary); });
  });
}

std::string end_notice(const NoticeSource& source, const std::string& message, int exit_status,
                       const std::function<void(JsonWriter&)>& write_more) {
  return format_notice("end", source, message, [&](JsonWriter& json) {
    json.integer("exit_status", exit_status);
    json.string_or_null("summary", "");
    if (write_more) write_more(json);
  });
}

std::string describe_command_end(int exit_status) {
  return exit_status == 0 ? "The command succeeded" : fmt::format("The command ended with status {}", exit_status);
}

}  // namespace gpuvane
