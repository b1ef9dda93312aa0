#include "monitor/alerts.h"

#include <utility>

namespace gpuvane {
namespace {

// The time between reminders starts at this, and doubles.
constexpr Duration kFirstReminder = 15min;

// Trouble that comes and goes is told this many times, and from then on only when a reminder is due.
constexpr int kMostEpisodes = 3;

// A driver that sets up a new process is silent for a while, and that ends as a mere warning.
constexpr Duration kAlarmingSilence = 5s;

}  // namespace

Alerts::Topic Alerts::topic_of(const Finding& finding) {
  // The card that a finding about the job names may change while it lasts.
  if (info(finding.kind).runs_on == FindingKindInfo::RunsOn::job) return {finding.kind, {}, {}, finding.subject};
  return {finding.kind, finding.gpu, finding.gpu_instance(), finding.subject};
}

Alerts::Due Alerts::take(const Finding& finding, Duration now) {
  if (finding.severity != Severity::critical) return Due::no;
  if (finding.kind == FindingKind::unresponsive && finding.span.nominal_duration() < kAlarmingSilence) return Due::no;

  Told& told = told_[topic_of(finding)];
  const Duration last_seen = std::exchange(told.last_seen, now);
  const bool is_new = told.episodes == 0 || finding.span.start.nominal_elapsed() > last_seen;
  if (is_new && (++told.episodes <= kMostEpisodes || now >= told.next_reminder)) {
    told.reminder_step = kFirstReminder;
    told.next_reminder = now + told.reminder_step;
    return Due::first;
  }
  if (now < told.next_reminder) return Due::no;
  told.reminder_step *= 2;
  told.next_reminder = now + told.reminder_step;
  return Due::reminder;
}

std::string describe_alert(const Finding& finding) {
  return finding.cause.empty() ? finding.message : finding.message + ". " + finding.cause;
}

}  // namespace gpuvane
