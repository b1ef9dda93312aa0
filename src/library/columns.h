#pragma once

#include <map>
#include <string>
#include <string_view>
#include <unordered_map>
#include <utility>
#include <vector>

#include "analysis/stats/job_rates.h"
#include "model/frame.h"

namespace gpuvane {

// Frames as a table for a data frame library. An unknown value is NaN.
class Columns final : public FrameSink {
 public:
  // What has a row in each frame.
  enum class Rows { gpus, job, job_processes };

  using Column = std::vector<double>;

  // A column of texts, most of which repeat.
  struct Labels {
    std::vector<int> codes;  // a position in `names`, or -1 for none
    std::vector<std::string> names;
    std::unordered_map<std::string, int> positions;

    // An empty text is none.
    int code_of(std::string_view name);
  };

  // A table's own columns, in their order.
  template <typename T>
  using Named = std::vector<std::pair<std::string_view, T>>;

  explicit Columns(Rows rows = Rows::gpus);

  void add(const Frame& frame) override;

  Column time_us;  // microseconds since 1970, which a double holds exactly
  Column elapsed_s;
  Named<std::vector<int>> integers;
  Named<Labels> labels;  // the last is the phase
  Named<Column> numbers;
  std::map<Field, Column> metrics;

 private:
  void add_job(const Frame& frame);
  void add_job_process(const Frame& frame, const JobProcess& process);
  void add_row(const Frame& frame, const Metrics& row, std::initializer_list<int> own_integers,
               std::initializer_list<std::string_view> own_labels,
               std::initializer_list<std::optional<double>> own_numbers = {});

  Rows rows_;
  int current_phase_ = -1;
  JobRates rates_{200ms};
};

}  // namespace gpuvane
