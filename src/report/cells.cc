#include "report/cells.h"

#include "base/command_text.h"
#include "base/duration_text.h"
#include "base/units.h"
#include "model/throttle_reasons.h"

namespace gpuvane {

std::string field_cell(Field field, std::optional<double> number) {
  if (const auto mask = throttle::mask_of(number); mask && field == Field::throttle_reasons)
    return fmt::format("{:#x}", *mask);
  return with_unit(number, info(field).unit, info(field).kind == FieldKind::counter ? 3 : 1);
}

std::string number_or_blank(std::optional<double> number, int decimals) {
  return number ? format_number(*number, decimals) : "";
}

std::string energy_cell(std::optional<double> joules) {
  constexpr double kJoulesPerKwh = 3.6e6;
  if (!joules || *joules < 1e4) return with_unit(joules, "J");
  return *joules < kJoulesPerKwh ? with_unit(*joules / 1e3, "kJ", 1) : with_unit(*joules / kJoulesPerKwh, "kWh", 2);
}

std::string measure_cell(const Measure& measure, std::optional<double> value) {
  if (value && measure.source == Measure::Source::duration) return format_duration(from_seconds(*value));
  return measure.source == Measure::Source::energy ? energy_cell(value) : with_unit(value, measure.unit);
}

std::string_view describe_whose(Whose whose) { return whose == Whose::job ? "the job's own" : "the card's"; }

std::string short_command(const ProcessIdentity& identity) {
  std::string text;
  if (!identity.slurm_job.empty()) text += fmt::format("(job {}) ", identity.slurm_job);
  if (!identity.container.empty()) text += fmt::format("(container {}) ", identity.container);
  const std::string_view command = without_program_directory(identity.command);
  return text.append(command.empty() ? identity.name : command);
}

}  // namespace gpuvane
