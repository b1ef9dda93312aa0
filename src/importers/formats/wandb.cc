// Reads the system metrics of Weights & Biases: wandb-events.jsonl, or `run.history(stream="events")` saved as JSON or
// as CSV. Each event has keys such as "system.gpu.0.temp". Those under "gpu.process" only repeat them.

#include <algorithm>
#include <array>
#include <set>
#include <vector>

#include "base/text.h"
#include "base/units.h"
#include "importers/formats/readers.h"
#include "importers/formats/sample_reader.h"
#include "importers/json/json.h"
#include "importers/json/json_text.h"
#include "importers/text/scanner.h"
#include "importers/text/split_cells.h"

namespace gpuvane::importers {
namespace {

constexpr std::size_t kMostUnreadKeys = 64;

struct WandbMetric {
  std::string_view name;
  TableColumn column;
};

// "memory" is how busy the memory is. "memoryAllocated" is how full it is in percent, which is none of our fields.
constexpr auto kWandbMetrics = std::to_array<WandbMetric>({
    {"gpu", TableColumn::of(Field::utilization_percent)},
    {"memory", TableColumn::of(Field::memory_busy_percent)},
    {"memoryAllocatedBytes", {Role::field, Field::memory_used_mib, 1 / kBytesPerMib}},
    {"memoryTotal", {Role::field, Field::memory_total_mib, 1 / kBytesPerMib}},
    {"temp", TableColumn::of(Field::temperature_c)},
    {"powerWatts", TableColumn::of(Field::power_w)},
    {"enforcedPowerLimitWatts", TableColumn::of(Field::power_limit_w)},
    {"smClock", TableColumn::of(Field::clock_mhz)},
    {"memoryClock", TableColumn::of(Field::memory_clock_mhz)},
    {"fanSpeed", TableColumn::of(Field::fan_percent)},
    {"encoderUtilization", TableColumn::of(Field::encoder_percent)},
    {"correctedMemoryErrors", TableColumn::of(Field::ecc_lifetime_corrected_errors)},
    {"uncorrectedMemoryErrors", TableColumn::of(Field::ecc_lifetime_uncorrected_errors)},
});

struct WandbKey {
  int gpu;
  std::string_view metric;
};

// A chart's export has the run's name before the key, and a slash after "system".
std::optional<WandbKey> parse_wandb_key(std::string_view key) {
  for (const std::string_view start : {"system.gpu.", "system/gpu."}) {
    for (auto at = key.find(start); at != std::string_view::npos; at = key.find(start, at + 1)) {
      Scanner rest(key.substr(at + start.size()));
      if (const auto gpu = rest.take_digits(1, 3); gpu && rest.take('.')) return WandbKey{*gpu, rest.rest()};
    }
  }
  return std::nullopt;
}

class WandbReader final : public SampleReader {
 public:
  using SampleReader::SampleReader;

 private:
  using Event = std::vector<std::pair<std::string_view, std::string>>;  // keys and their values

  bool read_line(const Line& line) override {
    if (line.text.starts_with('{') || object_.is_torn()) drop_object();
    const bool is_json = object_.depth() > 0 || trim(line.text).find_first_of("[{]") == 0;
    return is_json ? read_json(line) : read_csv(line);
  }

  void end_log() override {
    drop_object();
    warnings().add_unread_columns(Cells(unread_.begin(), unread_.end()));
  }

  bool read_json(const Line& line) {
    for (std::string_view text = line.text; !text.empty();) {
      if (object_.depth() == 0) {
        const std::size_t start = std::min(text.find_first_not_of(" \t,[]"), text.size());
        text.remove_prefix(start);
        if (!text.starts_with('{')) return text.empty();
        first_line_ = line.number;
      }
      const auto rest = object_.append(text);
      if (!rest) fail(rest.error());
      if (!rest || object_.depth() > 0) return true;
      text = *rest;
      read_object();
    }
    return true;
  }

  void read_object() {
    const Json json = Json::parse(object_.text(), nullptr, /*allow_exceptions=*/false);
    if (!json.is_object()) return drop_object();
    Event event;
    for (const auto& [key, value] : json.get_ref<const Json::object_t&>()) {
      if (value.is_number()) event.emplace_back(key, format_number(value.get<double>(), 6));
      if (value.is_string()) event.emplace_back(key, raw_text(value));  // such as "NaN"
    }
    read_event(event);
    object_.clear();
  }

  void drop_object() {
    if (!object_.text().empty()) warnings().skipped_lines.add(first_line_, object_.text());
    object_.clear();
  }

  bool read_csv(const Line& line) {
    if (has_wandb_key(line)) {
      if (contains(line.text, "\":")) return false;  // an event after other text, or its torn end
      separator_ = guess_separator(line.text);
      const Cells cells = split_cells(line.text, separator_);
      headings_.assign(cells.begin(), cells.end());
      return true;
    }
    const Cells cells = split_cells(line.text, separator_);
    if (cells.size() != headings_.size()) return false;
    Event event;
    for (std::size_t i = 0; i < cells.size(); ++i) {
      if (!cells[i].empty()) event.emplace_back(headings_[i], cells[i]);
    }
    read_event(event);
    return true;
  }

  void read_event(const Event& event) {
    end_frame();
    announce_time_of(event);
    for (const auto& [name, text] : event) {
      const auto key = parse_wandb_key(name);
      if (!key) continue;
      const auto metric = std::ranges::find(kWandbMetrics, key->metric, &WandbMetric::name);
      if (metric == kWandbMetrics.end()) {
        if (unread_.size() < kMostUnreadKeys) unread_.emplace(key->metric);
        continue;
      }
      DeviceSample* gpu = find_gpu(key->gpu);
      if (gpu == nullptr) gpu = add_gpu({.index = key->gpu});
      if (gpu == nullptr) continue;
      if (gpu->metrics.fields().contains(metric->column.field))
        return fail(bad_input("the log has GPU {} of several runs; export one run at a time", key->gpu).value());
      store(gpu->metrics, metric->column, text);
    }
  }

  void announce_time_of(const Event& event) {
    constexpr auto kTimeKeys = std::to_array<std::pair<std::string_view, TimeStyle>>({
        {"_timestamp", TimeStyle::instant},
        {"_runtime", TimeStyle::seconds},
        {"Relative Time (Process)", TimeStyle::seconds},
        {"Relative Time (Wall)", TimeStyle::seconds},
    });
    for (const auto& [key, style] : kTimeKeys) {
      const auto item = std::ranges::find(event, key, &Event::value_type::first);
      if (const auto time = item == event.end() ? std::nullopt : parse_timestamp(item->second, style))
        return announce_time(*time);
    }
  }

  JsonText object_;
  std::size_t first_line_ = 0;
  Separator separator_ = Separator::comma;
  std::vector<std::string> headings_;
  std::set<std::string> unread_;
};

}  // namespace

bool has_wandb_key(const Line& line) { return parse_wandb_key(line.text).has_value(); }

std::unique_ptr<LogReader> make_wandb_reader(FrameBuilder& frames, Warnings& warnings) {
  return std::make_unique<WandbReader>(frames, warnings);
}

}  // namespace gpuvane::importers
