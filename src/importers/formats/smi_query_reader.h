#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "importers/formats/sample_reader.h"

namespace gpuvane::importers {

// What `nvidia-smi -q` says, whether as text or as XML: for each GPU, values under headings. A derived class knows the
// syntax. A value is known by its name and the latest heading alone, so that indentation does not matter.
//
// Names are spelt as in the XML, in lower case with underscores. The text's are converted, and then often the same.
class SmiQueryReader : public SampleReader {
 public:
  using SampleReader::SampleReader;

 protected:
  // A report is of the host with which its first line is labelled, if any.
  void begin_report(std::string_view first_line);
  void end_report();
  // Removes that label. Gives nothing for another host's line, since the output of tasks can be mixed line by line.
  std::optional<std::string_view> without_label(std::string_view line) const;
  void begin_gpu(std::string_view address);
  void set_heading(std::string_view name);
  void take_value(std::string_view name, std::string_view text);
  void end_gpu();
  bool is_within_gpu() const { return gpu_.has_value(); }

 private:
  struct ListedProcess {
    Process process;
    std::string command;
  };

  struct Gpu {
    Device device;
    Metrics metrics;
    std::vector<Instance> instances;
    std::vector<ListedProcess> processes;
    Status process_status = Status::no_data;
    // The instance of the next process, whose pid comes after these.
    std::optional<int> gpu_instance;
    std::optional<int> compute_instance;
    bool is_within_instance = false;
    bool counts_lifetime_errors = false;
  };

  void end_log() override { end_gpu(); }
  void take_reading(Field field, std::string_view text);
  void take_instance_value(std::string_view name, std::string_view text);
  void take_process_value(std::string_view name, std::string_view text);
  void take_throttle_reason(std::string_view name, std::string_view text);
  void take_ecc_count(std::string_view name, std::string_view text);
  std::string instance_uuid(int gpu_instance, int compute_instance) const;

  std::string driver_version_;
  std::string heading_;
  std::optional<Gpu> gpu_;
  std::vector<std::string> addresses_;  // a report has no indices, so GPUs are numbered in the order in which they come
};

}  // namespace gpuvane::importers
