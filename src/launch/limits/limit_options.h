#pragma once

// The options that `run`, `submit`, `sweep`, `pick`, `bench` and Python's reserve() share.

#include <optional>
#include <string_view>
#include <vector>

#include "launch/limits/limit_values.h"
#include "options/options.h"

namespace gpuvane {

// The table of the configuration that gives defaults to all of these options. [limits] is another name for it.
inline constexpr std::string_view kLimitsSection = "limits";

inline constexpr Option kNoMaskOption{"no-mask", "",
                                      "Leave all GPUs visible, for programs that take --device {device}"};

struct LaunchSettings {
  LaunchRequest request;
  std::optional<Duration> timeout;
  bool is_dry_run = false;
  bool learns_memory = false;  // --mem auto
};

// A command's own options, followed by the limits.
std::vector<Option> with_limit_options(std::vector<Option> own);

Result<LaunchSettings> read_launch_settings(const Arguments& arguments, bool may_learn_memory = false);

}  // namespace gpuvane
