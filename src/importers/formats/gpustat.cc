// Reads gpustat's text, with any of its options:
//
//   node1  Sat Mar 14 10:00:00 2026  570.10.01
//   [0] NVIDIA A40 | 60°C,  40 %,  70 % (E:   0 %  D:   0 %),  200 / 300 W |  9000 / 46068 MB | ml:python/4242(8990M)

#include <algorithm>
#include <array>

#include "base/text.h"
#include "base/units.h"
#include "importers/formats/readers.h"
#include "importers/formats/sample_reader.h"
#include "importers/formats/wrapped_line.h"
#include "importers/text/scanner.h"
#include "importers/text/split_cells.h"
#include "model/vendor.h"

namespace gpuvane::importers {
namespace {

struct GpustatRow {
  std::string_view prefix;  // what a wrapper has put before the row
  int index = 0;
  std::string_view name;
  std::string_view readings;
  std::string_view used_mib;
  std::string_view total_mib;
  std::optional<std::string_view> processes;  // --no-processes leaves out their bar too
};

std::optional<GpustatRow> split_gpustat_row(std::string_view text) {
  if (!contains(text, "|")) return std::nullopt;
  const Cells parts = split(text, '|');
  const std::size_t bracket = parts[0].rfind('[');
  if (parts.size() < 3 || bracket == std::string_view::npos || !contains(parts[1], "C,")) return std::nullopt;
  Scanner label(parts[0].substr(bracket + 1));
  label.take(' ');
  const auto index = label.take_digits(1, 3);
  const Cells memory = split_words(parts[2]);
  if (!index || !label.take(']') || memory.size() != 4 || memory[1] != "/" || memory[3] != "MB") return std::nullopt;
  GpustatRow row{parts[0].substr(0, bracket), *index, trim(label.rest()), parts[1], memory[0], memory[2]};
  if (parts.size() > 3) row.processes = trim(text.substr(parts[3].data() - text.data()));
  return row;
}

// The first number in the text, or the question marks that stand for one.
std::string_view first_reading(std::string_view text) {
  const auto is_of_reading = [](char c) { return is_digit(c) || c == '.'; };
  Scanner rest(text);
  rest.take_while([&](char c) { return !is_of_reading(c) && c != '?'; });
  return rest.peek() == '?' ? "N/A" : rest.take_while(is_of_reading);
}

class GpustatReader final : public SampleReader {
 public:
  using SampleReader::SampleReader;

 private:
  bool read_line(const Line& line) override {
    const auto row = split_gpustat_row(line.text);
    // --show-full-cmd adds a line for each process.
    if (!row) return contains(line.text, "├─") || contains(line.text, "└─") || read_header(split_words(line.text));
    read_prefix(row->prefix, row->index);
    DeviceSample* const gpu = add_gpu({.index = row->index,
                                       .name = printable(join_words(split_words(row->name))),
                                       .vendor = std::string(info(Vendor::nvidia).name),
                                       .driver_version = driver_version_});
    if (gpu == nullptr) return false;
    store_readings(gpu->metrics, row->readings);
    store(gpu->metrics, Field::memory_used_mib, first_reading(row->used_mib));
    store(gpu->metrics, Field::memory_total_mib, first_reading(row->total_mib));
    if (row->processes) read_processes(*gpu, *row->processes);
    return true;
  }

  // The date is in the user's locale. A line of `date` is no header: it has no version, and starts with its day.
  bool read_header(const Cells& words) {
    constexpr auto kDays = std::to_array<std::string_view>({"Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun"});
    if (words.size() < 3 || contains(words[0], ":")) return false;
    const std::string_view last = words.back();
    const bool has_version = last.find('.') == 3 && last.find_first_not_of("0123456789.") == std::string_view::npos;
    if (!has_version && std::ranges::count(kDays, words[1]) == 0) return false;
    if (!announce_time(join_words(std::span(words).subspan(1, words.size() - (has_version ? 2 : 1))))) return false;
    set_host(words[0]);
    driver_version_ = has_version ? last : "";
    return true;
  }

  // Of two percentages, the first is the fan's.
  void store_readings(Metrics& metrics, std::string_view readings) {
    const Cells parts = split(readings, ',');
    store(metrics, Field::temperature_c, first_reading(parts[0]));
    for (std::size_t i = 1; i < parts.size(); ++i) {
      const std::string_view part = parts[i];
      const auto store_after = [&](std::string_view label, Field field) {
        if (const auto at = part.find(label); at != std::string_view::npos)
          store(metrics, field, first_reading(part.substr(at)));
      };
      if (contains(part, "%")) {
        const bool is_fan = i + 1 < parts.size() && contains(parts[i + 1], "%");
        store(metrics, is_fan ? Field::fan_percent : Field::utilization_percent, first_reading(part));
        store_after("E:", Field::encoder_percent);
        store_after("D:", Field::decoder_percent);
      } else if (contains(part, "W")) {
        store(metrics, Field::power_w, first_reading(part));
        store_after("/", Field::power_limit_w);
      }
    }
  }

  // Each is "user:command/pid(8990M)". Without options there is only the user, and -c alone gives only the command.
  void read_processes(DeviceSample& gpu, std::string_view list) {
    gpu.process_status = list == "(Not Supported)" ? Status::not_supported : Status::ok;
    while (gpu.process_status == Status::ok && !list.empty()) {
      const std::size_t end = list.find("M)");
      const std::size_t size_at = list.rfind('(', end);
      if (end == std::string_view::npos || size_at == std::string_view::npos) {
        gpu.process_status = Status::partial;
        return;
      }
      const std::string_view who = list.substr(0, size_at);
      const std::size_t slash = who.rfind('/');
      const auto pid = slash == std::string_view::npos ? std::nullopt : parse_id(who.substr(slash + 1));
      if (!pid) {
        warnings().add("did not read the processes, since they have no pids; gpustat -cup adds those");
        gpu.process_status = Status::no_data;
        return;
      }
      Process process{.pid = *pid};
      store(process.metrics, Field::memory_used_mib, first_reading(list.substr(size_at, end - size_at)));
      const std::string_view names = who.substr(0, slash);
      const std::size_t colon = names.find(':');
      const bool has_user = colon != std::string_view::npos;
      add_process(gpu, std::move(process), names.substr(has_user ? colon + 1 : 0),
                  names.substr(0, has_user ? colon : 0));
      list = trim(list.substr(end + 2));
    }
  }

  std::string driver_version_;
};

}  // namespace

bool is_gpustat_row(const Line& line) {
  return contains(line.text, "|") && split_gpustat_row(as_plain_line(line.text)).has_value();
}

std::unique_ptr<LogReader> make_gpustat_reader(FrameBuilder& frames, Warnings& warnings) {
  return std::make_unique<GpustatReader>(frames, warnings);
}

}  // namespace gpuvane::importers
