#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "analysis/checks/check.h"
#include "backends/nvml/driver_process/driver_process.h"
#include "model/gpu_selection.h"
#include "options/diagnosis_options.h"
#include "report/status/sample_printer.h"

namespace gpuvane {

// The options of `gpuvane monitor`.
struct MonitorSettings {
  std::optional<GpuSelection> gpus;
  Duration interval = 1s;
  std::optional<Duration> duration;
  std::optional<std::uint64_t> count;
  std::vector<Field> fields;
  OutputFormat format = OutputFormat::text;
  bool prints_samples = true;
  std::optional<std::string> summary_path;
  std::optional<std::string> recording_path;
  bool overwrites = false;
  std::optional<std::uint64_t> most_recorded_bytes;
  std::vector<Check> checks;
  DiagnosisOptions diagnosis;
  std::optional<nvml::DriverProgram> driver_program;  // if set, NVML is called in that process and not in ours
  int slurm_step = 0;  // if not 0, the pid of a slurmstepd, all of whose tasks count as the command
};

}  // namespace gpuvane
