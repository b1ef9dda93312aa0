#pragma once

// `status` for the GPUs of many hosts.

#include <span>
#include <string>

#include "model/fleet.h"

namespace gpuvane {

// A line for each GPU, under its host and with its `extra` fields, and then those that are free.
std::string format_fleet_text(const Fleet& fleet, std::span<const Field> extra, std::size_t width);
std::string format_fleet_csv(const Fleet& fleet, std::span<const Field> fields);
std::string format_fleet_json(const Fleet& fleet, std::span<const Field> fields);

}  // namespace gpuvane
