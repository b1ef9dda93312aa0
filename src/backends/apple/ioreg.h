#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace gpuvane::apple {

// One process's connections to a GPU, added up.
struct UserClient {
  std::string name;  // macOS cuts it to 16 characters
  double gpu_time_ns = 0;
};

struct Accelerator {
  std::string model;
  std::map<std::string, double, std::less<>> statistics;  // the numbers in its PerformanceStatistics
  std::map<int, UserClient> clients;                      // by pid
};

// Parses what `ioreg -r -l -w 0 -c IOAccelerator` prints. That is its text form, not the XML that -a would give.
std::vector<Accelerator> parse_ioreg(std::string_view output);

}  // namespace gpuvane::apple
