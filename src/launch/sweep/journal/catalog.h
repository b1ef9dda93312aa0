#pragma once

// This user's sweeps on this host, by name. In the state directory, each sweep is a folder or a link to its --dir.

#include <string>
#include <vector>

#include "launch/sweep/plan/plan.h"

namespace gpuvane {

struct CatalogEntry {
  std::string name;  // "train-3fa9c1"
  std::string directory;
};

// The name and directory of a sweep without --dir. They depend only on the plan and the working directory, so that the
// same command resumes the sweep.
Result<CatalogEntry> default_entry(const Plan& plan, const std::string& working_directory);

// The canonical path of a directory, which need not exist. Keepers are recognised by this path in their command lines.
std::string absolute_directory(const std::string& directory);

// Adds a sweep to the catalog. `directory` must be absolute. If the catalog cannot be written, the sweep's name is its
// path.
CatalogEntry enter_in_catalog(const std::string& directory);

// The sweeps that still exist, with the most recently active at the end.
std::vector<CatalogEntry> list_sweeps();

// Deletes a folder that lies in the state directory. The journal goes first, so that what a kill leaves is not listed.
Result<> remove_folder(const std::string& directory);

// Takes a sweep off the list. Its folder is deleted too, unless it is a --dir of the user's; the result says which.
Result<bool> remove_sweep(const CatalogEntry& entry);

}  // namespace gpuvane
