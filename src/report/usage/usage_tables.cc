#include "report/usage/usage_tables.h"

#include <algorithm>

#include <fmt/ranges.h>

#include "base/duration_text.h"
#include "report/cells.h"

namespace gpuvane {
namespace {

std::vector<Table::Column> with_totals_columns(std::vector<Table::Column> columns) {
  for (const char* title : {"GPU-HOURS", "HELD IDLE", "PEAK MEMORY", "ENERGY"})
    columns.push_back({title, Align::right});
  return columns;
}

std::vector<std::string> with_totals_cells(std::vector<std::string> row, const UsageTotals& totals,
                                           bool is_known = true) {
  row.insert(row.end(),
             {hours_cell(is_known ? std::optional(totals.gpu_hours) : std::nullopt), hours_cell(totals.idle_gpu_hours),
              with_unit(totals.peak_memory_mib, "MiB"), energy_cell(totals.energy_j)});
  return row;
}

std::string card_cell(const CardUsage& card, bool names_host) {
  return names_host ? fmt::format("{}:{}", card.host, card.index) : std::to_string(card.index);
}

bool knows_present(const CardUsage& card) { return card.idle_now.has_value(); }

}  // namespace

std::string user_label(const std::string& user) { return user.empty() ? "(unknown)" : user; }

std::string hours_cell(std::optional<double> hours) {
  if (!hours) return std::string(kUnknown);
  return *hours > 0 && *hours < 0.05 ? "<0.1" : fmt::format("{:.1f}", *hours);
}

std::string observed_cell(std::optional<double> percent) {
  constexpr double kRoundingError = 1e-6;
  if (percent > 0 && percent < 0.1) return "<0.1%";
  return with_unit(percent && *percent < 100 - kRoundingError ? std::min(*percent, 99.9) : percent, "%", 1);
}

std::vector<std::string> hosts_in(const UsageReport& report) {
  std::vector<std::string> hosts;
  for (const CardUsage& card : report.cards) {
    if (hosts.empty() || hosts.back() != card.host) hosts.push_back(card.host);
  }
  return hosts;
}

std::string usage_title(const UsageReport& report) {
  const std::vector<std::string> hosts = hosts_in(report);
  return hosts.size() == 1 ? hosts.front() : count_of(hosts.size(), "host");
}

std::string describe_window(TimeWindow window) {
  const Duration length = window.to - window.from;
  const LocalTimeStyle style = length < 10min ? LocalTimeStyle::date_and_second : LocalTimeStyle::date_and_minute;
  return fmt::format("{} to {} {} ({})", format_local(window.from, style), format_local(window.to, style),
                     local_zone(window.to).name, format_duration(length));
}

Table usage_by_user_table(const UsageReport& report) {
  Table table(with_totals_columns({{"USER", Align::left, /*shrinks=*/true}}));
  for (const auto& [user, totals] : report.users()) table.add(with_totals_cells({user_label(user)}, totals));
  return table;
}

Table usage_by_card_table(const UsageReport& report) {
  const bool names_hosts = hosts_in(report).size() > 1;
  Table table(with_totals_columns({{"GPU"}, {"NAME", Align::left, /*shrinks=*/true}, {"OBSERVED", Align::right}}));
  for (const CardUsage& card : report.cards) {
    table.add(with_totals_cells({card_cell(card, names_hosts), card.name, observed_cell(report.observed_percent(card))},
                                card.totals, card.observed_hours > 0));
  }
  return table;
}

Table idle_holders_table(const UsageReport& report) {
  const bool names_hosts = hosts_in(report).size() > 1;
  Table table({{"GPU"},
               {"USER"},
               {"SEEN IDLE FOR", Align::right},  // the holder may have been idle before a gap or the window too
               {"MEMORY", Align::right},
               {"PIDS", Align::left, /*shrinks=*/true}});
  for (const CardUsage& card : report.cards) {
    for (const IdleHolder& holder : card.idle_now.value_or(std::vector<IdleHolder>())) {
      table.add({card_cell(card, names_hosts), user_label(holder.user),
                 format_duration(std::max<Duration>(report.window.to - holder.since, 0s)),
                 with_unit(holder.memory_mib, "MiB"), fmt::to_string(fmt::join(holder.pids, ", "))});
    }
  }
  return table;
}

std::string describe_no_idle_holders(const UsageReport& report) {
  return std::ranges::any_of(report.cards, knows_present) ? "Nobody." : "Unknown, since no sample is recent.";
}

std::vector<std::string> usage_notes(const UsageReport& report) {
  std::vector<std::string> notes;
  for (const auto& [name, error] : report.asked) {
    if (!error.empty()) notes.push_back(fmt::format("{} is left out: {}", name, error));
  }
  if (report.observed_percent().value_or(100) < 99)
    notes.emplace_back("Time that was not observed adds to nobody's hours or energy.");
  const auto present = static_cast<std::size_t>(std::ranges::count_if(report.cards, knows_present));
  if (present > 0 && present < report.cards.size()) {
    notes.push_back(fmt::format("Who holds a card now is unknown for {}, since no sample is recent.",
                                count_of(report.cards.size() - present, "GPU")));
  }
  if (std::ranges::count(report.users(), "", &UserUsage::user) > 0) {
    notes.push_back(
        fmt::format("{} is use without a known owner, as in a container, a log or Prometheus.", user_label("")));
  }
  return notes;
}

}  // namespace gpuvane
