#include "importers/prometheus/host_names.h"

#include <algorithm>
#include <tuple>

#include <fmt/format.h>

namespace gpuvane::prometheus {
namespace {

std::string host_label_of(const LabelledSeries& series) { return series.first_label({"Hostname", "hostname"}); }

bool have_one_in_common(const std::set<std::string>& left, const std::set<std::string>& right) {
  return std::ranges::find_first_of(left, right) != left.end();
}

}  // namespace

// Without a UUID, nothing shows that two cards are one. Cloned virtual machines can have the same UUID on different
// cards.
bool HostNames::Cards::differ_from(const Cards& other) const {
  const bool are_other_models = !models.empty() && !other.models.empty() && !have_one_in_common(models, other.models);
  return are_other_models || !have_one_in_common(uuids, other.uuids);
}

void HostNames::compare_cards(std::span<const LabelledSeries> series) {
  for (const LabelledSeries& one : series) {
    const std::string host = host_label_of(one);
    if (host.empty() || one.label("gpu").empty()) continue;
    Cards& cards = cards_[{host, std::string(one.label("gpu"))}][one.first_label({"instance"})];
    if (std::string uuid = one.first_label({"UUID", "uuid"}); !uuid.empty()) cards.uuids.insert(std::move(uuid));
    std::string model = one.first_label({"modelName"});
    std::ranges::replace(model, '-', ' ');  // an exporter can be told to write hyphens for spaces
    if (!model.empty()) cards.models.insert(std::move(model));
  }
  for (const auto& [gpu, exporters] : cards_) {
    const Cards& first = exporters.begin()->second;
    const auto differs = [&](const auto& exporter) { return exporter.second.differ_from(first); };
    if (std::any_of(std::next(exporters.begin()), exporters.end(), differs)) shared_names_.insert(gpu.first);
  }
}

void HostNames::compare_times(std::span<const LabelledSeries> series) {
  std::map<std::tuple<std::string, std::string_view, WallTime>, std::string_view> exporters;  // by host, GPU and time
  for (const LabelledSeries& one : series) {
    const std::string host = host_label_of(one);
    if (host.empty() || one.label("gpu").empty()) continue;
    for (const SeriesPoint& point : one.points) {
      const auto first = exporters.try_emplace({host, one.label("gpu"), point.time}, one.label("instance")).first;
      if (first->second != one.label("instance")) shared_names_.insert(host);
    }
  }
}

bool HostNames::merges_exporters() const {
  return std::ranges::any_of(
      cards_, [&](const auto& gpu) { return gpu.second.size() > 1 && !shared_names_.contains(gpu.first.first); });
}

std::string HostNames::host_of(const LabelledSeries& series) const {
  const std::string host = host_label_of(series);
  std::string instance = series.first_label({"instance"});
  if (host.empty()) return instance;
  return shared_names_.contains(host) ? fmt::format("{} ({})", host, instance) : host;
}

}  // namespace gpuvane::prometheus
