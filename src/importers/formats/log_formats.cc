#include "importers/formats/log_formats.h"

#include <algorithm>
#include <array>

#include "base/text.h"
#include "importers/columns/column_profile.h"
#include "importers/formats/dialects.h"
#include "importers/formats/readers.h"
#include "importers/intel/intel_gpu_top_reader.h"
#include "importers/table/column_names.h"
#include "importers/text/scanner.h"
#include "importers/text/split_cells.h"

namespace gpuvane::importers {
namespace {

constexpr std::size_t kLongestRivalRow = 16'384;

bool is_boxed(const Line& line) { return trim(line.text).ends_with('|'); }

bool is_smi_screen_row(const Line& line) { return is_boxed(line) && contains(line.text, "Default"); }

bool is_pmon_header(const Line& line) {
  return trim(line.text).starts_with('#') && contains(line.text, "gpu") && contains(line.text, "command");
}

bool has_second_gpu_column(const Line& line) {
  const std::string text = lower_case(line.text.substr(0, kLongestRivalRow));
  const auto names = [&](char digit) {
    return std::ranges::any_of(split_cells(text, guess_separator(text)), [&](std::string_view cell) {
      Scanner heading(cell.substr(cell.starts_with("gpu") ? 3 : cell.size()));
      heading.take('_', ' ');
      return heading.take(digit) && heading.take('_', ' ') && !contains(cell, ":");
    });
  };
  return names('0') && names('1');
}

constexpr std::string_view kUseMonitor = "record with `gpuvane monitor -o FILE` instead";
constexpr std::string_view kOneRowForEachGpu = "give each GPU rows of its own, and add a column for its index";

// Of two with as many signatures, the earlier is read.
constexpr auto kLogFormats = std::to_array<LogFormat>({
    {"a log of `dcgmi dmon`", "Entity", is_dcgmi_header, make_dcgmi_reader},
    {"a log of `nvidia-smi -q`", "NVSMI", is_smi_query_banner, make_smi_query_reader},
    {"a log of `nvidia-smi -q -x`", "<nvidia_smi_log", nullptr, make_smi_xml_reader},
    {"nvidia-smi's table for the screen", "NVIDIA-SMI", is_boxed, make_smi_screen_reader},
    {"a log of gpustat", "MB", is_gpustat_row, make_gpustat_reader},
    {"a log of tegrastats", "(lfb", nullptr, make_tegrastats_reader},
    {"wandb's system metrics", "gpu.", has_wandb_key, make_wandb_reader},
    {"a log of `intel_gpu_top -J`", "\"period\":", IntelGpuTopReader::starts_sample, make_intel_gpu_top_reader},
    {"a log of intel_gpu_top", "IRQ", IntelGpuTopReader::is_heading, make_intel_gpu_top_reader},

    {"a list of processes from `nvidia-smi pmon`", "pid", is_pmon_header, nullptr, "log `nvidia-smi dmon` instead"},
    {"npu-smi's table", "npu-smi", is_boxed, nullptr, kUseMonitor},
    {"hl-smi's table", "HL-SMI", is_boxed, nullptr, "log its --query-aip with --format=csv instead"},
    {"nvitop's screen", "NVITOP", nullptr, nullptr, kUseMonitor},
    {"rocm-smi's table for the screen", "ROCm System Management", nullptr, nullptr, "log it with --csv"},
    {"amd-smi's table for the screen", "AMD-SMI", is_boxed, nullptr, "log `amd-smi monitor --csv` instead"},
    {"gpustat's JSON", "\"query_time\":", nullptr, nullptr, "log gpustat without --json"},
    {"a page of dcgm-exporter", "# TYPE DCGM_FI_", nullptr, nullptr, "use --prometheus on the server that scrapes it"},
    {"a part of nvidia-smi's table for the screen", "MiB /", is_smi_screen_row, nullptr,
     "log the whole table, since these rows do not say which GPU they describe"},
    {"a table with columns for each GPU", "gpu1", has_second_gpu_column, nullptr, kOneRowForEachGpu},
    {"a table with columns for each GPU", "gpu_1", has_second_gpu_column, nullptr, kOneRowForEachGpu},
    {"a table with columns for each GPU", "GPU1", has_second_gpu_column, nullptr, kOneRowForEachGpu},
    {"a table with columns for each GPU", "GPU 1", has_second_gpu_column, nullptr, kOneRowForEachGpu},
});

bool starts_own_json(std::string_view text) {
  Scanner rest(text);
  if (!rest.take('{')) return false;
  rest.take_while(is_space);
  return rest.rest().starts_with("\"schema\"");
}

bool is_signature(const LogFormat& format, const Line& line) {
  return contains(line.text, format.mark) && (format.confirms == nullptr || format.confirms(line));
}

std::size_t count_signatures(const LogFormat& format, std::string_view text) {
  std::size_t count = 0;
  for (auto found = text.find(format.mark); found != std::string_view::npos; found = text.find(format.mark)) {
    text.remove_prefix(text.rfind('\n', found) + 1);  // npos + 1 is 0
    const Line line{.text = text.substr(0, text.find('\n')), .onwards = text};
    if (is_signature(format, line)) ++count;
    text.remove_prefix(line.text.size());
  }
  return count;
}

// Whether the cells are beyond doubt the header of a table of GPUs.
bool is_sure_header(const Cells& cells, Separator separator) {
  const TableLayout layout{separator, columns_named(cells)};
  if (layout.has(Role::pid)) return false;
  if (find_dialect(cells) != nullptr) return true;
  const auto is_field_name = [](std::string_view cell) {
    return find_field(cell.substr(0, cell.find(' '))).has_value();
  };
  const auto fields = std::ranges::count(layout.columns, Role::field, &TableColumn::role);
  return separator != Separator::spaces && (fields > 1 || std::ranges::any_of(cells, is_field_name));
}

bool is_row_with_size(const Cells& cells) {
  const auto is_size = [](std::string_view cell) { return kind_of(cell) == CellKind::size; };
  return cells.size() > 2 && std::ranges::any_of(cells, is_size);
}

// Whether the log has more than `count` rows of a table, or samples in gpuvane's JSON. A row counts only below a sure
// header, as wide as --columns or with a size in it, because a job prints numbers of its own.
bool has_more_rows_than(std::size_t count, const Line& first, std::size_t given_width, const LogFormat& rival) {
  std::size_t rows = 0;
  std::size_t header_width = 0;
  for (const std::string_view text : preview(first, kMostLinesWithoutSample)) {
    if (starts_own_json(text) && ++rows > count) return true;
    if (text.size() > kLongestRivalRow || is_laid_out(text)) continue;
    if (rival.make_reader != nullptr && contains(text, rival.mark)) continue;
    Scanner rest(trim(text));
    const bool is_comment = rest.take('#');
    Separator separator = guess_separator(text);
    if (separator == Separator::two_spaces && is_comment) separator = Separator::spaces;
    const Cells cells = split_cells(rest.rest(), separator);
    if (look_like_data(cells)) {
      if (cells.size() == header_width || cells.size() == given_width || is_row_with_size(cells)) ++rows;
    } else if ((is_comment || separator != Separator::two_spaces) && is_sure_header(cells, separator)) {
      header_width = cells.size();
    }
    if (rows > count) return true;
  }
  return false;
}

}  // namespace

const LogFormat* find_log_format(const Line& line, std::size_t given_width, Warnings& warnings) {
  // It holds the command lines of processes, in which there may be any mark.
  if (starts_own_json(line.onwards)) return nullptr;

  std::array<std::size_t, kLogFormats.size()> counts{};
  const LogFormat* best = nullptr;
  std::size_t best_count = 0;
  for (std::size_t i = 0; i < kLogFormats.size(); ++i) {
    const LogFormat& format = kLogFormats[i];
    if (format.make_reader == nullptr && best != nullptr) break;
    counts[i] = count_signatures(format, line.onwards);
    if (counts[i] <= best_count) continue;
    best = &format;
    best_count = counts[i];
  }
  if (best == nullptr) return nullptr;
  if (has_more_rows_than(best->make_reader != nullptr ? best_count : 0, line, given_width, *best)) best = nullptr;

  for (std::size_t i = 0; i < kLogFormats.size(); ++i) {
    const LogFormat& format = kLogFormats[i];
    if (counts[i] > 0 && format.make_reader != nullptr && (best == nullptr || best->make_reader != format.make_reader))
      warnings.add(fmt::format("did not read the part that is {}; the log has more of another format", format.name));
  }
  return best;
}

}  // namespace gpuvane::importers
