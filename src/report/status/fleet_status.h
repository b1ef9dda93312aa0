#pragma once

// `status` for the GPUs of many hosts.

#include <span>
#include <string>

#include "model/fleet.h"

namespace gpuvane {

// A line for each GPU with its `extra` fields, under a heading for its host. A list of the free GPUs follows.
// Hosts that were asked themselves also have their processes, reservations and queue entries.
std::string format_fleet_text(const Fleet& fleet, std::span<const Field> extra, std::size_t width);
std::string format_fleet_csv(const Fleet& fleet, std::span<const Field> fields);
std::string format_fleet_json(const Fleet& fleet, std::span<const Field> fields);

}  // namespace gpuvane
