#include "analysis/stats/field_statistics.h"

namespace gpuvane {

void FieldStatistics::add(const Metrics& metrics) {
  for (const Field field : metrics.fields()) {
    const FieldKind kind = info(field).kind;
    if (kind == FieldKind::code) {
      // `last_xid` reads as `no_data` until the first error comes, although it is being watched.
      const Status status = metrics[field].status();
      if (has_number(status) || (field == Field::last_xid && status == Status::no_data)) watched_codes_.insert(field);
      continue;
    }
    auto& entry = entries_[position(field)];
    if (!entry) entry = std::make_unique<Entry>();

    const Value value = metrics[field];
    auto number = value.number();  // not const, because GCC would then copy it through the stack, which is slow
    if (!number) {
      entry->why_unknown = value.status();
      continue;
    }
    if (value.status() != Status::ok) entry->caveat = value.status();
    if (kind == FieldKind::gauge) {
      entry->distribution.add(*number);
    } else if (entry->last && *number > *entry->last) {  // a counter falls only when it is reset
      entry->growth += *number - *entry->last;
    }
    // NOLINTNEXTLINE(bugprone-optional-value-conversion): GCC copies an optional slowly.
    entry->last = *number;
  }
}

GaugeSummaries FieldStatistics::gauges() const {
  GaugeSummaries gauges;
  for (const Field field : FieldSet::all_of_gpu()) {
    const auto& entry = entries_[position(field)];
    if (!entry || info(field).kind != FieldKind::gauge) continue;
    gauges[field] = {entry->distribution.stats(), entry->last ? entry->caveat : entry->why_unknown};
  }
  return gauges;
}

std::map<Field, double> FieldStatistics::counter_growth() const {
  std::map<Field, double> growth;
  for (const Field field : FieldSet::all_of_gpu()) {
    const auto& entry = entries_[position(field)];
    if (entry && entry->last && info(field).kind == FieldKind::counter && field != Field::energy_j)
      growth[field] = entry->growth;
  }
  return growth;
}

}  // namespace gpuvane
