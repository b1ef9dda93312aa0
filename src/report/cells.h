#pragma once

// The text of single values, so that each looks the same in every table.

#include <optional>
#include <string>
#include <string_view>

#include "analysis/checks/measure.h"
#include "base/units.h"
#include "model/frame.h"

namespace gpuvane {

// The number with the field's unit, rounded to the precision that sensors have.
std::string field_cell(Field field, std::optional<double> number);

// For CSV and exit statuses, where an unknown is left empty.
std::string number_or_blank(std::optional<double> number, int decimals = 3);

// "950 J", "401.2 kJ", "1.25 kWh"
std::string energy_cell(std::optional<double> joules);

std::string measure_cell(const Measure& measure, std::optional<double> value);

// "the job's own", "the card's"
std::string_view describe_whose(Whose whose);

// "(job 812) python train.py": where the process runs, and its command line without the program's directory.
std::string short_command(const ProcessIdentity& identity);

}  // namespace gpuvane
