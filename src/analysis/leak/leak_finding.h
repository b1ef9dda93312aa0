#pragma once

#include <string>
#include <string_view>

#include "analysis/findings/finding.h"
#include "analysis/leak/leak_watch.h"

namespace gpuvane {

struct LeakWords {
  std::string heading;    // "Memory leak on GPU 0"
  std::string holder;     // "python (pid 4242)"
  std::string container;  // what fills up: "the card"
};

// What leaks on a card and on the host have in common: all but the process, the cause and the advice.
Finding leak_finding(FindingKind kind, const Leak& leak, const LeakWords& words);

}  // namespace gpuvane
