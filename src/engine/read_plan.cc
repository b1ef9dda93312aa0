#include "engine/read_plan.h"

#include <algorithm>
#include <utility>

namespace gpuvane {
namespace {

constexpr Duration kNeverAgain = 100 * 365 * 24h;

Duration period_of(FieldCost cost) {
  switch (cost) {
    case FieldCost::fast:
      return 0s;
    case FieldCost::slow:
      return kSlowFieldPeriod;
    case FieldCost::rare:
      return kRareFieldPeriod;
    case FieldCost::fixed:
      break;
  }
  return kNeverAgain;
}

SteadyTime next_read(SteadyTime now, Duration period, Status answer) {
  if (answer == Status::not_supported || answer == Status::no_permission) return now + kUnavailablePeriod;
  // A read that failed is retried within a second, but a slow one not in every sample: the error may last, as it does
  // for a call that a sandbox refuses.
  if (answer == Status::error) period = std::min(period, kSlowFieldPeriod);
  if (answer != Status::error && !has_number(answer)) return now;
  // The read is due a tenth early. Otherwise jitter would make a watch of the same period skip every other read.
  return now + period - period / 10;
}

}  // namespace

Query ReadPlan::due(const Query& wanted, SteadyTime now) const {
  Query query{.processes = wanted.processes && (now >= processes_due_ || wanted.listing != Listing::budgeted),
              .listing = wanted.listing,
              .instance_fields = wanted.fields,
              .provenance = wanted.provenance};
  FieldSet fields = wanted.fields;
  if (fields.contains(Field::power_w)) fields.insert(Field::power_limit_w);  // it tells which readings are impossible
  for (const Field field : fields) {
    if (now >= fields_due_[position(field)]) query.fields.insert(field);
  }
  return query;
}

void ReadPlan::record(const Query& asked, const DeviceSample& answer, SteadyTime now, Duration took) {
  for (const Field field : answer.metrics.fields()) {
    fields_due_[position(field)] = next_read(now, period_of(info(field).cost), answer.metrics[field].status());
    if (answer.metrics.number(field) && info(field).cost != FieldCost::fixed) changeable_.insert(field);
  }
  if (asked.processes) processes_due_ = next_read(now, process_period(took), answer.process_status);
}

// Reading the files of every process can take milliseconds of CPU, so the period is chosen to spend at most 1% of the
// time on it. The quickest of the recent reads is taken as its cost, because any one read may have been preempted.
Duration ReadPlan::process_period(Duration took) {
  std::shift_left(process_reads_took_.begin(), process_reads_took_.end(), 1);
  process_reads_took_.back() = took;
  constexpr int kPeriodPerCost = 100;
  return std::clamp(kPeriodPerCost * std::ranges::min(process_reads_took_), kProcessPeriod, kSlowFieldPeriod);
}

void ReadPlan::expire() {
  for (const Field field : std::exchange(changeable_, {})) fields_due_[position(field)] = {};
  processes_due_ = {};
}

}  // namespace gpuvane
