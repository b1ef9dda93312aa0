#pragma once

// What the commands that read stored runs share.

#include <functional>
#include <span>
#include <string>
#include <vector>

#include "cli/command.h"
#include "cli/console.h"
#include "importers/import.h"
#include "importers/runs/run_filter.h"

namespace gpuvane {

struct ReadOptions {
  RunSelection selection;
  ImportOptions import;
  std::function<bool()> should_stop;  // if set, asked before each read; true makes the reading fail
  std::function<void(std::string_view)> on_warning = warn;
};

// A command's own options, followed by those that read_options() takes.
std::vector<Option> with_read_options(std::vector<Option> own);
ReadOptions read_options(OptionReader& options);

// What a stored run says of itself apart from its frames.
struct StoredRun {
  RunStart start;
  RunEnd end;
};

// Streams recordings or logs into `sink` as one run, in the order given; "-" is stdin.
Result<StoredRun> read_run(std::span<const std::string> paths, const ReadOptions& options, FrameSink& sink);

}  // namespace gpuvane
