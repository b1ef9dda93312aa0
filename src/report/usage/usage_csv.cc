#include <fmt/ranges.h>

#include "report/cells.h"
#include "report/usage/usage_report.h"
#include "report/usage/usage_tables.h"
#include "text/escape.h"

namespace gpuvane {
namespace {

constexpr int kUsageDecimals = 6;  // a second is 0.0003 hours

std::string usage_number_cells(const UsageTotals& totals, std::optional<double> observed_percent, bool is_known) {
  const auto cell = [](std::optional<double> number) { return number_or_blank(number, kUsageDecimals); };
  return fmt::format("{},{},{},{},{}", cell(is_known ? std::optional(totals.gpu_hours) : std::nullopt),
                     cell(totals.idle_gpu_hours), cell(totals.peak_memory_mib), cell(totals.energy_j),
                     cell(observed_percent));
}

}  // namespace

std::string usage_csv(const UsageReport& report) {
  std::string text =
      "kind,user,host,gpu,uuid,gpu_hours,idle_gpu_hours,peak_memory_mib,energy_j,observed_percent,idle_now\n";
  for (const auto& [user, totals] : report.users())
    text +=
        fmt::format("user,{},,,,{},\n", csv_cell(user), usage_number_cells(totals, report.observed_percent(), true));
  for (const CardUsage& card : report.cards) {
    std::vector<std::string> idle;
    for (const IdleHolder& holder : card.idle_now.value_or(std::vector<IdleHolder>()))
      idle.push_back(user_label(holder.user));
    text += fmt::format("gpu,,{},{},{},{},{}\n", csv_cell(card.host), card.index, csv_cell(card.uuid),
                        usage_number_cells(card.totals, report.observed_percent(card), card.observed_hours > 0),
                        csv_cell(fmt::to_string(fmt::join(idle, " "))));
  }
  return text;
}

}  // namespace gpuvane
