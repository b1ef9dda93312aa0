#pragma once

// nvidia-smi's queries, spelled and laid out as it does.

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"
#include "model/frame.h"

namespace gpuvane {

class SmiQuery {
 public:
  enum class Subject { gpus, processes };

  struct Row {
    const Frame& frame;
    const DeviceSample& gpu;
    const Process* process;
    std::size_t gpu_count;
    bool has_units;
  };

  struct Column {
    std::string heading;
    std::function<std::string(const Row&)> cell;
    FieldSet fields;
    bool needs_details = false;
  };

  // `list` is what follows --query-gpu= or --query-compute-apps=.
  static Result<SmiQuery> parse(Subject subject, std::string_view list);

  FieldSet fields() const;
  bool needs_details() const;

  std::string header() const;

  // `gpu_count` is the machine's, whichever GPUs the frame has.
  std::string rows(const Frame& frame, std::size_t gpu_count, bool has_units) const;

 private:
  Subject subject_ = Subject::gpus;
  std::vector<Column> columns_;
};

// As `nvidia-smi -L` has it.
std::string format_smi_list(const Frame& frame);

// "00000000:0C:00.0"; empty for a GPU that is not on PCI.
std::string smi_bus_id(const Device& device);

}  // namespace gpuvane
