// Reads the syntax of `nvidia-smi -q`: a line is "Name : value", or else a heading.

#include <algorithm>

#include "base/text.h"
#include "importers/formats/readers.h"
#include "importers/formats/smi_query_reader.h"
#include "importers/table/stray_lines.h"
#include "importers/text/scanner.h"
#include "importers/text/split_cells.h"

namespace gpuvane::importers {
namespace {

// "FB Memory Usage" becomes "fb_memory_usage".
std::string as_xml_name(std::string_view name) {
  std::string spelt = lower_case(join_words(split_words(name)));
  std::ranges::replace(spelt, ' ', '_');
  return spelt;
}

class SmiQueryTextReader final : public SmiQueryReader {
 public:
  using SmiQueryReader::SmiQueryReader;

 private:
  bool read_line(const Line& line) override {
    if (is_smi_query_banner(line)) {
      begin_report(line.text);
      const std::string_view prefix = line.text.substr(0, line.text.find('='));
      stamp_words_ = host().empty() && find_marker_time(prefix) ? split_words(prefix).size() : 0;
      return true;
    }
    const auto text = without_label(without_stamp(line.text));
    return text && (trim(*text).empty() || read_report_line({.text = *text, .has_line_end = line.has_line_end}));
  }

  std::string_view without_stamp(std::string_view text) const {
    Scanner rest(text);
    for (std::size_t i = 0; i < stamp_words_; ++i) {
      rest.take_while(is_space);
      rest.take_while([](char c) { return !is_space(c); });
    }
    return rest.rest();
  }

  bool read_report_line(const Line& line) {
    const Cells words = split_words(line.text);
    if (words.size() == 2 && words[0] == "GPU" && is_digit(words[1][0]) && contains(words[1], ":")) {
      begin_gpu(words[1]);
      gpu_indent_ = indent_of(line);
      is_indented_ = false;
      return true;
    }

    const std::size_t colon = line.text.find(':');
    const std::string name = as_xml_name(line.text.substr(0, colon));
    const bool is_of_report = name == "timestamp" || name == "attached_gpus" || name.ends_with("_version");
    if (!is_of_report && !is_of_gpu(line)) return false;
    if (colon == std::string_view::npos) {
      set_heading(name);
      return true;
    }
    // Nearly every number has a unit, so a last line that ends in a digit has been cut off.
    const std::string_view value = trim(line.text.substr(colon + 1));
    if (!line.has_line_end && (value.empty() || is_digit(value.back()))) return false;
    take_value(name, value);
    return true;
  }

  static std::size_t indent_of(const Line& line) { return line.text.find_first_not_of(" \t"); }

  // If the GPU's lines are indented, one that is not is the job's own output.
  bool is_of_gpu(const Line& line) {
    const bool is_deeper = indent_of(line) > gpu_indent_;
    is_indented_ |= is_deeper;
    return is_within_gpu() && (is_deeper || !is_indented_);
  }

  std::size_t stamp_words_ = 0;  // of the time that `ts`, a CI service or `kubectl logs` puts before each line
  std::size_t gpu_indent_ = 0;
  bool is_indented_ = false;
};

}  // namespace

bool is_smi_query_banner(const Line& line) { return contains(line.text, "=NVSMI") && contains(line.text, "LOG="); }

std::unique_ptr<LogReader> make_smi_query_reader(FrameBuilder& frames, Warnings& warnings) {
  return std::make_unique<SmiQueryTextReader>(frames, warnings);
}

}  // namespace gpuvane::importers
