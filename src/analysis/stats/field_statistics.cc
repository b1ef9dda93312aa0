#include "analysis/stats/field_statistics.h"

namespace gpuvane {

void FieldStatistics::add(const Metrics& metrics) {
  for (const Field field : metrics.fields()) {
    const FieldKind kind = info(field).kind;
    if (kind == FieldKind::code) {
      // `no_data` is what the last Xid reads while none has come.
      const Status status = metrics[field].status();
      if (has_number(status) || (field == Field::last_xid && status == Status::no_data)) watched_codes_.insert(field);
      continue;
    }
    auto& entry = entries_[position(field)];
    if (!entry) entry = std::make_unique<Entry>();

    const Value value = metrics[field];
    auto number = value.number();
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
    entry->last = number;
  }
}

void FieldStatistics::write_to(GpuSummary& summary) const {
  summary.watched_codes = watched_codes_;
  for (const Field field : FieldSet::all_of_gpu()) {
    const auto& entry = entries_[position(field)];
    if (!entry) continue;
    if (info(field).kind == FieldKind::gauge) {
      summary.gauges[field] = {entry->distribution.stats(), entry->last ? entry->caveat : entry->why_unknown};
    } else if (entry->last && field != Field::energy_j) {
      summary.counter_growth[field] = entry->growth;
    }
  }
}

}  // namespace gpuvane
