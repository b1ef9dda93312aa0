#pragma once

#include <optional>

#include "analysis/findings/finding.h"
#include "analysis/leak/allocator_watch.h"

namespace gpuvane {

// A `memory_leak` in words. `process` is empty for memory that no process explains, and `source` where no probe told
// it.
Finding card_leak_finding(const Scope& scope, const Leak& leak, const std::optional<ProcessRef>& process,
                          const std::optional<LeakSource>& source);

}  // namespace gpuvane
