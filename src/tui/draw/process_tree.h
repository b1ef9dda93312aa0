#pragma once

#include "tui/draw/sheet.h"
#include "tui/jobs.h"

namespace gpuvane::tui {

// Writes the host's side of a job: its processes as a tree, its limits and its Python stacks. If none of that is known,
// as in the replay of a log, it writes nothing.
void write_process_tree(Sheet& sheet, const Scene& scene, const Job& job);

// The tree that holds one of the job's processes, or null.
const TreeTrack* tree_of(const Scene& scene, const Job& job);

// Writes the stacks with equal ones folded, each under the names of its processes.
void write_stacks(Sheet& sheet, std::span<const ProcessStack> stacks, int indent = 0);

}  // namespace gpuvane::tui
