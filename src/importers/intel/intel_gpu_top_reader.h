#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"
#include "importers/frame_builder.h"
#include "importers/intel/intel_sample.h"
#include "importers/json/json_text.h"
#include "importers/log_reader.h"
#include "importers/warnings.h"
#include "model/frame.h"

namespace gpuvane::importers {

// Reads a log of `intel_gpu_top -J`, `-l` or `-c`. Its JSON is seldom valid as a whole: the brackets around the
// samples and the commas between them come and go, and a kill can cut one short.
class IntelGpuTopReader final : public LogReader {
 public:
  IntelGpuTopReader(FrameBuilder& frames, Warnings& warnings);

  // The signatures of its JSON and of its tables.
  static bool starts_sample(const Line& line);
  static bool is_heading(const Line& line);

  Result<> read(const Line& line) override;
  Result<> finish() override;

 private:
  struct ColumnMeaning {
    std::string group;
    std::string item;
  };

  Result<> read_json(const Line& line);
  Result<bool> read_objects(std::string_view text, std::size_t line);
  void handle_period_key(std::size_t line);
  Result<> end_object();
  void drop_object();
  bool read_table(const Line& line);
  bool read_row(const Line& line, const std::vector<std::string_view>& words);
  void take(IntelSample sample, std::size_t line, std::string_view text);
  void emit(IntelSample sample);

  FrameBuilder& frames_;
  Warnings& warnings_;
  std::shared_ptr<const Device> device_;

  // For -J: the object being collected, and the lines that it spans.
  JsonText object_;
  bool has_period_ = false;
  std::size_t first_line_ = 0;
  std::size_t last_line_ = 0;

  // For -l and -c: the engines named in the first line of headings, and what each column holds.
  std::vector<std::string> engine_names_;
  std::vector<ColumnMeaning> columns_;

  // A run's first sample is held back, and used only if the log has no other.
  std::optional<IntelSample> warm_up_;
  std::optional<Duration> last_period_;
  Duration elapsed_{};
};

std::unique_ptr<LogReader> make_intel_gpu_top_reader(FrameBuilder& frames, Warnings& warnings);

}  // namespace gpuvane::importers
