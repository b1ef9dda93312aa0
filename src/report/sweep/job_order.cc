#include "report/sweep/job_order.h"

#include <algorithm>
#include <array>
#include <numeric>
#include <variant>

#include "base/units.h"

namespace gpuvane {
namespace {

// Numbers come before words, and those before what is unknown, in either direction.
using JobSortValue = std::variant<double, std::string_view, std::monostate>;

struct SortedFigure {
  std::string_view name;  // as in CSV and JSON
  std::optional<double> (*of)(const SweepJob&);
};

constexpr std::array<SortedFigure, 4> kSortedFigures{
    {{"duration_s",
      [](const SweepJob& job) {
        return job.end && job.end->run_time ? std::optional(to_seconds(*job.end->run_time)) : std::nullopt;
      }},
     {"peak_memory_mib", [](const SweepJob& job) { return job.usage.peak_mib; }},
     {"utilization_percent", [](const SweepJob& job) { return job.usage.utilization_percent; }},
     {"energy_j", [](const SweepJob& job) { return job.usage.energy_j; }}}};

std::string_view sorted_name(std::string_view sort) { return sort.substr(sort.starts_with('-') ? 1 : 0); }

// `name` is a metric's or a figure's.
JobSortValue result_to_sort_by(const SweepJob& job, std::string_view name, bool is_metric) {
  std::optional<double> value;
  if (!is_metric) value = std::ranges::find(kSortedFigures, name, &SortedFigure::name)->of(job);
  if (is_metric && job.end) value = job.end->metric(name);
  return value ? JobSortValue(*value) : JobSortValue(std::monostate());
}

bool is_sorted_before(const JobSortValue& left, const JobSortValue& right, std::string_view sort) {
  return sort.starts_with('-') && left.index() == right.index() ? right < left : left < right;
}

JobSortValue sort_value_of(const SweepState& state, JobNumber number, std::string_view name) {
  const bool is_metric = std::ranges::count(state.metric_names(), name) > 0;
  const auto& parameters = state.plan().parameters;
  const auto parameter = std::ranges::find(parameters, name, &Parameter::name);
  if (is_metric || parameter == parameters.end()) return result_to_sort_by(state.job(number), name, is_metric);
  const std::string_view value = state.plan().values_of(number)[parameter - parameters.begin()];
  const auto quantity = parse_quantity(value);
  return quantity && quantity->unit.empty() ? JobSortValue(quantity->number) : JobSortValue(value);
}

}  // namespace

Result<> check_sort(std::string_view sort, const Plan& plan, std::span<const std::string> metric_names) {
  std::vector<std::string_view> names(metric_names.begin(), metric_names.end());
  for (const Parameter& parameter : plan.parameters) names.emplace_back(parameter.name);
  for (const SortedFigure& figure : kSortedFigures) names.push_back(figure.name);
  if (sort.empty() || std::ranges::count(names, sorted_name(sort)) > 0) return {};
  return bad_input("--sort: '{}' is not one of {}", printable(sorted_name(sort)), fmt::join(names, ", "));
}

Result<std::vector<JobNumber>> sort_jobs(const SweepFolder& folder, std::vector<JobNumber> jobs,
                                         std::string_view sort) {
  const SweepState& state = folder.state();
  if (const auto checked = check_sort(sort, state.plan(), state.metric_names()); !checked) return propagate(checked);
  if (sort.empty()) return jobs;
  if (jobs.empty()) {
    jobs.resize(state.size());
    std::iota(jobs.begin(), jobs.end(), 1);
  }
  std::vector<JobSortValue> values(state.size() + 1);
  for (const JobNumber job : jobs) values[job] = sort_value_of(state, job, sorted_name(sort));
  std::ranges::stable_sort(
      jobs, [&](JobNumber left, JobNumber right) { return is_sorted_before(values[left], values[right], sort); });
  return jobs;
}

Result<> sort_submitted(std::vector<SubmittedRow>& rows, std::string_view sort) {
  if (sort.empty()) return {};
  const std::vector<std::string> metrics = metric_names_of(rows);
  if (const auto checked = check_sort(sort, Plan(), metrics); !checked) return checked;
  const bool is_metric = std::ranges::count(metrics, sorted_name(sort)) > 0;
  const auto value_of = [&](const SubmittedRow& row) {
    return result_to_sort_by(row.job.job, sorted_name(sort), is_metric);
  };
  std::ranges::stable_sort(rows, [&](const SubmittedRow& left, const SubmittedRow& right) {
    return is_sorted_before(value_of(left), value_of(right), sort);
  });
  return {};
}

}  // namespace gpuvane
