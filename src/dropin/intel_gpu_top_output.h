#pragma once

// The output of intel_gpu_top, piece by piece, so that each sample can be written as soon as it is taken.

#include <cstddef>
#include <string>
#include <vector>

#include "dropin/intel_gpu_top_groups.h"

namespace gpuvane {

struct IntelGpuTopStyle {
  enum class Format { text, csv, json };

  Format format = Format::text;
  bool numbers_engines = false;
  bool has_brackets = true;  // around the JSON samples
};

class IntelGpuTopOutput {
 public:
  IntelGpuTopOutput(IntelGpuTopStyle style, SteadyTime start) : style_(style), last_sample_time_(start) {}

  // The text of the next sample, with the headings, bracket or comma that go before it.
  std::string add(const DeviceSample& gpu, SteadyTime now);
  std::string ending() const;
  std::size_t size() const { return size_; }

 private:
  std::string text_row(std::vector<IntelGroup> groups);
  std::string csv_row(std::span<const IntelGroup> groups);

  IntelGpuTopStyle style_;
  SteadyTime last_sample_time_;
  std::size_t size_ = 0;
  std::string text_headings_;            // the last that were written
  std::vector<std::string> csv_groups_;  // the keys of those that have columns
};

}  // namespace gpuvane
