#pragma once

// The options of `gpuvane export`, most of which are dcgm-exporter's.

#include <optional>
#include <string>
#include <vector>

#include "backends/nvml/driver_process/driver_process.h"
#include "cli/command.h"
#include "exporter/http/listener.h"
#include "exporter/settings.h"
#include "model/gpu_selection.h"

namespace gpuvane {

struct ExportPlan {
  exporter::ExportSettings settings;
  GpuSelection gpus;
  std::optional<exporter::Address> address;  // if one was given
  std::optional<std::string> textfile;
  bool once = false;
  Duration release_time = nvml::kDefaultReleaseTime;
};

std::vector<Option> export_options();

// Rewrites "-f=FILE" and "-k=false", which Go programs take and getopt does not.
void respell_export_options(std::vector<std::string>& words);

// A flag wins over dcgm-exporter's environment variable, and that wins over the configuration. Warnings go to stderr.
Result<ExportPlan> read_export_plan(Arguments arguments);

}  // namespace gpuvane
