#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "stacks/memory.h"

namespace gpuvane {

// The mapped files of a process that may hold a CPython.
struct PythonImages {
  std::vector<Address> starts;  // the program's is the first
  bool has_python_name = false;
};

// Finds them in the lines of /proc/PID/maps.
class PythonImageCollector {
 public:
  explicit PythonImageCollector(std::string program) : program_(std::move(program)) {}

  void add(std::string_view line);
  const PythonImages& images() const { return images_; }

 private:
  std::string program_;
  std::string path_;  // of the latest file whose start was mapped
  Address start_ = 0;
  PythonImages images_;
};

PythonImages find_python_images(int pid);

}  // namespace gpuvane
