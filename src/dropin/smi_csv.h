#pragma once

// Answers nvidia-smi's queries from gpuvane's frames, with nvidia-smi's spelling and layout, so that scripts written
// for it work on any vendor's GPUs.
//
// A query is parsed once into columns, each with its heading, the fields that it needs, and a function that formats its
// cell. Every column that nvidia-smi knows is accepted (smi_names.h), and one that gpuvane does not read prints
// "[N/A]".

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
    std::string_view description;  // for --help-query-gpu
    bool is_read = true;
  };

  // `list` is what follows --query-gpu= or --query-compute-apps=.
  static Result<SmiQuery> parse(Subject subject, std::string_view list);

  FieldSet fields() const;
  bool needs_details() const;
  bool reads_every_column() const;

  std::string header() const;

  // `gpu_count` is the number of GPUs in the machine, even if the frame has only some of them.
  std::string rows(const Frame& frame, std::size_t gpu_count, bool has_units) const;

 private:
  Subject subject_ = Subject::gpus;
  std::vector<Column> columns_;
};

// What `nvidia-smi --help-query-gpu` prints. It lists only the columns that gpuvane reads, since some programs ask for
// all that are listed.
std::string format_smi_columns();

// What `nvidia-smi -L` prints.
std::string format_smi_list(const Frame& frame);

// The program that a process runs, as nvidia-smi names it.
std::string smi_program_name(const Process& process);

// The PCI address as nvidia-smi writes it, "00000000:0C:00.0". It is empty for a GPU that is not on PCI.
std::string smi_bus_id(const Device& device);

}  // namespace gpuvane
