#include "model/usage.h"

#include <algorithm>
#include <map>

namespace gpuvane {

void UsageTotals::add(const UsageTotals& more) {
  gpu_hours += more.gpu_hours;
  if (more.idle_gpu_hours) idle_gpu_hours = idle_gpu_hours.value_or(0) + *more.idle_gpu_hours;
  if (more.peak_memory_mib > peak_memory_mib) peak_memory_mib = more.peak_memory_mib;
  if (more.energy_j) energy_j = energy_j.value_or(0) + *more.energy_j;
}

std::vector<UserUsage> UsageReport::users() const {
  std::map<std::string, UsageTotals> by_name;
  for (const CardUsage& card : cards) {
    for (const auto& [user, on_card] : card.users) by_name[user].add(on_card);
  }
  std::vector<UserUsage> all;
  all.reserve(by_name.size());
  for (const auto& [user, sum] : by_name) all.push_back({user, sum});
  std::ranges::stable_sort(all, {}, [](const UserUsage& one) { return -one.totals.gpu_hours; });
  return all;
}

UsageTotals UsageReport::totals() const {
  UsageTotals all;
  for (const CardUsage& card : cards) all.add(card.totals);
  return all;
}

std::optional<double> UsageReport::observed_percent(const CardUsage& card) const {
  if (window.to <= window.from) return std::nullopt;
  // Another host's clock may be a little ahead.
  return std::min(100 * card.observed_hours / to_hours(window.to - window.from), 100.0);
}

std::optional<double> UsageReport::observed_percent() const {
  if (window.to <= window.from || cards.empty()) return std::nullopt;
  double sum = 0;
  for (const CardUsage& card : cards) sum += *observed_percent(card);
  return sum / static_cast<double>(cards.size());
}

UsageTotals& totals_of(std::vector<UserUsage>& users, const std::string& user) {
  const auto found = std::ranges::find(users, user, &UserUsage::user);
  return found != users.end() ? found->totals : users.emplace_back(UserUsage{user}).totals;
}

}  // namespace gpuvane
