#include "library/columns.h"

#include <limits>

namespace gpuvane {
namespace {

constexpr double kMissing = std::numeric_limits<double>::quiet_NaN();

std::optional<double> as_percent(std::optional<double> share) {
  return share ? std::optional(100 * *share) : std::nullopt;
}

}  // namespace

int Columns::Labels::code_of(std::string_view name) {
  if (name.empty()) return -1;
  const auto [known, is_new] = positions.try_emplace(std::string(name), static_cast<int>(names.size()));
  if (is_new) names.emplace_back(name);
  return known->second;
}

Columns::Columns(Rows rows) : rows_(rows) {
  if (rows == Rows::gpus) {
    integers = {{"gpu", {}}};
    labels = {{"state", {}}};
    using enum DeviceState;
    for (const DeviceState state : {ok, asleep, unresponsive, lost}) labels[0].second.code_of(state_name(state));
  } else if (rows == Rows::job) {
    integers = {{"processes", {}}};
    numbers = {{"cpu_percent", {}}};
    for (const Field field : kJobFields) metrics.try_emplace(field);
  } else {
    integers = {{"pid", {}}, {"parent", {}}};
    labels = {{"name", {}}, {"role", {}}, {"activity", {}}, {"where", {}}};
    numbers = {{"rank", {}}, {"cpu_percent", {}}, {"running_percent", {}}, {"queued_percent", {}}};
    for (const Field field : kJobProcessFields) metrics.try_emplace(field);
  }
  labels.emplace_back("phase", Labels());
}

void Columns::add(const Frame& frame) {
  if (!frame.marks.empty()) {
    const std::string& phase = frame.marks.back().name;
    current_phase_ = phase == kBetweenPhases ? -1 : labels.back().second.code_of(phase);
  }
  if (rows_ == Rows::gpus) {
    for (const DeviceSample& gpu : frame.gpus) add_row(frame, gpu.metrics, {gpu.index()}, {state_name(gpu.state)});
  } else if (frame.job) {
    rates_.add(frame.elapsed.value_or(0s), frame.job);
    add_job(frame);
  }
}

void Columns::add_job(const Frame& frame) {
  if (rows_ == Rows::job) {
    return add_row(frame, frame.job->metrics, {static_cast<int>(frame.job->processes.size())}, {},
                   {as_percent(rates_.total_per_second(Field::cpu_s))});
  }
  for (const JobProcess& process : frame.job->processes) add_job_process(frame, process);
}

void Columns::add_job_process(const Frame& frame, const JobProcess& process) {
  const auto percent = [&](Field counter) { return as_percent(rates_.per_second(process, counter)); };
  const StackFrame* const where = process.stack ? find_user_frame(*process.stack) : nullptr;
  add_row(frame, process.metrics, {process.pid, process.parent},
          {process.identity->name, role_name(process.role),
           process.activity == Activity::unknown ? "" : activity_name(process.activity),
           where != nullptr ? describe_frame(*where) : ""},
          {process.rank, percent(Field::cpu_s), percent(Field::running_s), percent(Field::queued_s)});
}

void Columns::add_row(const Frame& frame, const Metrics& row, std::initializer_list<int> own_integers,
                      std::initializer_list<std::string_view> own_labels,
                      std::initializer_list<std::optional<double>> own_numbers) {
  // A field can first appear in the middle of a run.
  for (const Field field : row.fields()) metrics.try_emplace(field, time_us.size(), kMissing);
  for (auto& [field, column] : metrics) column.push_back(row.number(field).value_or(kMissing));
  time_us.push_back(frame.time ? static_cast<double>(frame.time->time_since_epoch().count()) : kMissing);
  elapsed_s.push_back(frame.elapsed ? to_seconds(*frame.elapsed) : kMissing);
  for (std::size_t i = 0; const int integer : own_integers) integers[i++].second.push_back(integer);
  for (std::size_t i = 0; const auto number : own_numbers) numbers[i++].second.push_back(number.value_or(kMissing));
  for (std::size_t i = 0; const std::string_view name : own_labels) {
    Labels& column = labels[i++].second;
    column.codes.push_back(column.code_of(name));
  }
  labels.back().second.codes.push_back(current_phase_);
}

}  // namespace gpuvane
