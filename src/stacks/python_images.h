#pragma once

#include <vector>

#include "stacks/memory.h"

namespace gpuvane {

// The mapped files of a process that may hold a CPython.
struct PythonImages {
  std::vector<Address> starts;  // the program's is the first
  bool has_python_name = false;
};

PythonImages find_python_images(int pid);

}  // namespace gpuvane
