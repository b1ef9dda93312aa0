#pragma once

// The events that a --notify command is given. Each is one line of JSON, with a `message` for people.

#include <functional>
#include <optional>
#include <string>

#include "analysis/summary.h"
#include "text/json_writer.h"

namespace gpuvane {

// What an event is about.
struct NoticeSource {
  std::string command;  // empty if none is monitored
  std::string sweep;    // the directory of the sweep, if there is one
  std::optional<int> job;
};

std::string finding_notice(const NoticeSource& source, const Finding& finding);
std::string summary_notice(const NoticeSource& source, const Summary& summary);

// An end that has no summary: that of a sweep, or of a command whose monitor failed. `write_more` may be empty.
std::string end_notice(const NoticeSource& source, const std::string& message, int exit_status,
                       const std::function<void(JsonWriter&)>& write_more = {});

// "The command succeeded", or "The command ended with status 1".
std::string describe_command_end(int exit_status);

}  // namespace gpuvane
