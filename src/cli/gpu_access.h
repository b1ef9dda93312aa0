#pragma once

// For the commands that read live GPUs: the functions of engine/access.h, with their messages sent to stderr.

#include <functional>
#include <memory>

#include "backends/nvml/driver_process/driver_process.h"
#include "cli/command.h"
#include "engine/access.h"
#include "model/gpu_selection.h"

namespace gpuvane {

inline constexpr Option kGpusOption{
    "gpus", "LIST", "The GPUs to use: indices, ranges or UUID prefixes, as in 0,2 or 0-3 (default: all)", 'g'};

inline constexpr Option kFieldsOption{"fields", "FIELDS", "The metrics to show, or all; `gpuvane fields` lists them"};

// Says so if the driver is slow to start. The wait for it ends early if `give_up` returns true.
Result<std::unique_ptr<Engine>> start_engine(EngineOptions options = {}, const std::function<bool()>& give_up = {});

// Returns the indices of the selected GPUs, and says which GPUs are left out for lack of permission.
Result<std::vector<int>> select_gpus(const Engine& engine, const GpuSelection& selection);

inline constexpr Option kReleaseOption{
    "release-for", "TIME", "After `pkill gpuvane-driver`, leave NVIDIA's driver alone for this long (default: 60 s)"};

// This program as the driver process, for a command that must outlive a crash in NVML.
nvml::DriverProgram own_driver_program(Duration release_time = nvml::kDefaultReleaseTime);

}  // namespace gpuvane
