// Reads tegrastats, from the TX1 to Thor. Which items a line has depends on the board, on JetPack and on root:
//
//   03-14-2026 10:00:00 RAM 3000/7620MB (lfb 5x4MB) … GR3D_FREQ 40%@[624] gpu@47.5C VDD_CPU_GPU_CV 2000mW/2000mW

#include <algorithm>
#include <array>

#include "base/text.h"
#include "base/units.h"
#include "importers/formats/readers.h"
#include "importers/formats/sample_reader.h"
#include "importers/text/scanner.h"
#include "importers/text/split_cells.h"
#include "model/vendor.h"

namespace gpuvane::importers {
namespace {

// A rail is named after everything that it feeds, and these feed only the GPU.
constexpr auto kOwnRails = std::to_array<std::string_view>({"GPU", "VDD_GPU", "VDD_SYS_GPU", "POM_5V_GPU"});

class TegrastatsReader final : public SampleReader {
 public:
  using SampleReader::SampleReader;

 private:
  bool read_line(const Line& line) override {
    const Cells words = split_words(line.text);
    const auto ram = std::ranges::find(words, "RAM");
    if (words.end() - ram < 3 || !contains(ram[1], "/") || ram[2] != "(lfb") return false;
    // A second start means that the line was torn, and that its items are of two samples.
    if (std::ranges::count(words, "(lfb") > 1) return false;
    // Its own date and time are the last two words, and have the month first, which another's need not.
    const auto date = ram - std::min<std::ptrdiff_t>(ram - words.begin(), 2);
    const auto time = parse_timestamp(join_words({date, ram}), TimeStyle::month_first);
    read_prefix(join_words({words.begin(), time ? date : ram}), 0);
    if (time) announce_time(*time);

    Metrics& metrics = add_gpu({.name = "NVIDIA Tegra", .vendor = std::string(info(Vendor::nvidia).name)})->metrics;
    const Cells memory = split(ram[1], '/');
    store(metrics, TableColumn::of(Field::memory_used_mib), memory[0], Status::shared);
    store(metrics, TableColumn::of(Field::memory_total_mib), memory[1], Status::shared);
    for (auto word = ram; word != words.end(); ++word) {
      read_item(metrics, *word, word + 1 == words.end() ? "" : word[1]);
    }
    return true;
  }

  void read_item(Metrics& metrics, std::string_view word, std::string_view next) {
    if (word == "GR3D_FREQ" || word == "GR3D") {
      store_load_and_clock(metrics, next, Field::utilization_percent, Field::clock_mhz, Status::ok);
    } else if (word == "EMC_FREQ" || word == "EMC") {
      store_load_and_clock(metrics, next, Field::memory_busy_percent, Field::memory_clock_mhz, Status::shared);
    } else if (word.starts_with("GPU@") || word.starts_with("gpu@")) {
      // The sensor of a GPU that is powered down reads -256 °C. Newer versions add the peak after a slash.
      const std::string_view reading = word.substr(4, word.find('/') - 4);
      if (reading.ends_with('C')) store(metrics, Field::temperature_c, reading == "-256C" ? "" : reading);
    } else if (contains(word, "GPU") && !contains(word, "@") && contains(next, "/")) {
      // The present power comes before its mean. Older versions write no unit.
      const bool is_own = std::ranges::count(kOwnRails, word) > 0;
      store(metrics, {Role::field, Field::power_w, 1e-3}, next.substr(0, next.find('/')),
            is_own ? Status::ok : Status::estimated);
    }
  }

  // "40%", "40%@624", or with a clock for each part of the GPU, "40%@[624,0]". Thor gives no load.
  void store_load_and_clock(Metrics& metrics, std::string_view text, Field load, Field clock, Status status) {
    const std::size_t at = text.find('@');
    if (text.substr(0, at).ends_with('%')) store(metrics, TableColumn::of(load), text.substr(0, at), status);
    if (at == std::string_view::npos) return;
    Scanner clocks(text.substr(at + 1));
    clocks.take('[');
    store(metrics, TableColumn::of(clock), clocks.take_while(is_digit), status);
  }
};

}  // namespace

std::unique_ptr<LogReader> make_tegrastats_reader(FrameBuilder& frames, Warnings& warnings) {
  return std::make_unique<TegrastatsReader>(frames, warnings);
}

}  // namespace gpuvane::importers
