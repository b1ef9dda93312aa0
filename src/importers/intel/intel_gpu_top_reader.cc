#include "importers/intel/intel_gpu_top_reader.h"

#include <algorithm>
#include <map>

#include "base/units.h"
#include "importers/json/json.h"
#include "model/stored_limits.h"
#include "model/vendor.h"

namespace gpuvane::importers {
namespace {

// The tool's first sample spans the few milliseconds that it takes to start, and is noise.
constexpr Duration kLongestWarmUp = 40ms;
constexpr std::string_view kPeriodKey = "\"period\":";

// intel_gpu_top writes the numbers of a client (a process) as JSON strings.
std::optional<double> number_of(const Json& json) {
  if (json.is_number()) return json.get<double>();
  const auto quantity = parse_quantity(raw_text(json));
  return quantity && quantity->unit.empty() ? std::optional(quantity->number) : std::nullopt;
}

const Json::object_t& members_of(const Json& json) {
  static const Json::object_t none;
  return json.is_object() ? json.get_ref<const Json::object_t&>() : none;
}

void add_groups(const Json& groups, IntelSample& sample) {
  for (const auto& [group, items] : members_of(groups)) {
    for (const auto& [item, value] : members_of(items)) {
      if (const auto number = number_of(value)) sample.add(group, item, *number);
    }
  }
}

void add_clients(const Json& clients, IntelSample& sample) {
  struct Totals {
    std::string name;
    std::optional<double> mib;
    std::map<std::string, double> loads;
  };
  std::map<int, Totals> processes;
  for (const auto& [id, client] : members_of(clients)) {
    const auto pid = number_of(member(client, "pid"));
    if (!pid || *pid < 0 || *pid >= 0x1p31) continue;
    Totals& totals = processes[static_cast<int>(*pid)];
    totals.name = text_at(client, "name");
    const Json& memory = member(client, "memory");
    const Json& region = member(memory, memory.contains("local") ? "local" : "system");
    if (const auto bytes = number_of(member(region, "resident")); bytes >= 0 && bytes < 0x1p64) {
      totals.mib = totals.mib.value_or(0) + *bytes / kBytesPerMib;
    }
    // A client's load is summed over the engines of a class, so it is divided by their number.
    for (const auto& [name, load] : members_of(member(client, "engine-classes"))) {
      if (const auto busy = number_of(member(load, "busy"))) totals.loads[name] += *busy / sample.engine_count(name);
    }
  }
  if (clients.is_object()) sample.note_that_processes_are_listed();
  for (const auto& [pid, totals] : processes) {
    Process process{.pid = pid,
                    .metrics = {{Field::memory_used_mib, totals.mib ? Value::known(*totals.mib) : Value()}},
                    .identity = std::make_shared<const ProcessIdentity>(ProcessIdentity{.name = totals.name})};
    for (const auto& [name, load] : totals.loads) {
      process.metrics.set(
          Field::utilization_percent,
          Value::known(std::clamp(load, process.metrics.number(Field::utilization_percent).value_or(0), 100.0)));
    }
    sample.add_process(std::move(process));
  }
}

std::vector<std::string_view> words_of(std::string_view text, char separator) {
  std::vector<std::string_view> words = split(text, separator);
  std::ranges::transform(words, words.begin(), trim);
  if (separator == ' ') std::erase(words, "");
  return words;
}

// Translates the headings of a column of `-l` or `-c` into the group and item that the JSON uses for the same value.
// For example, "act" under "Freq MHz" is ("frequency", "actual").
std::pair<std::string_view, std::string_view> spell_out(std::string_view heading, std::string_view word) {
  if (word == "req" || word == "act") return {"frequency", word == "req" ? "requested" : "actual"};
  if (word == "gpu" || word == "pkg") return {"power", word == "gpu" ? "GPU" : "Package"};
  if (word == "rd" || word == "wr") return {"imc-bandwidth", word == "rd" ? "reads" : "writes"};
  if (word == "/s") return {"interrupts", "count"};
  if (heading == "RC6") return {"rc6", "value"};
  return {heading, word == "se" ? "sema" : word == "wa" ? "wait" : "busy"};
}

bool is_table_heading(std::string_view line) { return trim(line).starts_with("Freq MHz"); }

}  // namespace

IntelGpuTopReader::IntelGpuTopReader(FrameBuilder& frames, Warnings& warnings)
    : frames_(frames),
      warnings_(warnings),
      device_(std::make_shared<const Device>(
          Device{.name = "Intel GPU", .vendor = std::string(info(Vendor::intel).name)})) {}

bool IntelGpuTopReader::starts_sample(const Line& line) {
  constexpr std::size_t kReach = 100;
  return line.onwards.substr(line.text.find(kPeriodKey), kReach).find("\"duration\":") != std::string_view::npos;
}

bool IntelGpuTopReader::is_heading(const Line& line) { return is_table_heading(line.text); }

std::unique_ptr<LogReader> make_intel_gpu_top_reader(FrameBuilder& frames, Warnings& warnings) {
  return std::make_unique<IntelGpuTopReader>(frames, warnings);
}

Result<> IntelGpuTopReader::read(const Line& line) {
  if (object_.depth() == 0 && read_table(line)) return {};
  return read_json(line);
}

Result<> IntelGpuTopReader::finish() {
  const bool was_cut = object_.depth() > 0;
  drop_object();
  if (warm_up_ && frames_.count() == 0) emit(std::move(*warm_up_));
  if (frames_.count() > 0) return {};
  return bad_input("no GPU samples: this log of intel_gpu_top {}",
                   was_cut ? "is cut off before the end of its first sample" : "has none that can be read");
}

Result<> IntelGpuTopReader::read_json(const Line& line) {
  bool is_stray = false;
  for (std::string_view rest = line.text; !rest.empty();) {
    if (rest.starts_with(kPeriodKey)) handle_period_key(line.number);
    const std::string_view piece = rest.substr(0, rest.find(kPeriodKey, 1));
    rest.remove_prefix(piece.size());
    const auto understood = read_objects(piece, line.number);
    if (!understood) return propagate(understood);
    is_stray |= !*understood;
  }
  if (is_stray) warnings_.skipped_lines.add(line.number, line.text);
  return {};
}

// Gives false if there is anything but brackets and commas between the objects.
Result<bool> IntelGpuTopReader::read_objects(std::string_view text, std::size_t line) {
  bool understood = true;
  while (!text.empty()) {
    if (object_.depth() == 0) {
      const std::string_view between = text.substr(0, text.find('{'));
      understood &= between.find_first_not_of(" \t\r,[]") == std::string_view::npos;
      text.remove_prefix(between.size());
      if (text.empty()) break;
      first_line_ = line;
    }
    last_line_ = line;
    const auto rest = object_.append(text);
    if (!rest) return propagate(rest);
    text = *rest;
    if (const auto ended = object_.depth() == 0 ? end_object() : Result<>(); !ended) return propagate(ended);
  }
  return understood;
}

// "period" is the first key of every sample. Anywhere else, it means that the tool was killed within a sample and
// started again, so the unfinished object is dropped.
void IntelGpuTopReader::handle_period_key(std::size_t line) {
  if (object_.depth() != 1 || has_period_) {
    drop_object();
    std::ignore = object_.append("{");
    first_line_ = line;
  }
  has_period_ = true;
}

Result<> IntelGpuTopReader::end_object() {
  const Json json = Json::parse(object_.text(), nullptr, /*allow_exceptions=*/false);
  if (members_of(member(json, "clients")).size() > kMaxProcesses) return too_many_processes();
  IntelSample sample;
  add_groups(json, sample);
  add_groups(member(json, "engines"), sample);
  add_clients(member(json, "clients"), sample);
  if (!sample.empty()) {
    take(std::move(sample), first_line_, object_.text());
    object_.clear();
  }
  drop_object();
  return {};
}

void IntelGpuTopReader::drop_object() {
  if (!object_.text().empty()) warnings_.skipped_lines.add(first_line_, object_.text(), last_line_ - first_line_ + 1);
  object_.clear();
  has_period_ = false;
}

// False if the line is no part of a table.
bool IntelGpuTopReader::read_table(const Line& line) {
  const char separator = line.text.find(',') != std::string_view::npos ? ',' : ' ';
  const auto words = words_of(line.text, separator);
  const auto add_column = [&](std::string_view heading, std::string_view word) {
    const auto [group, item] = spell_out(heading, word);
    columns_.push_back({std::string(group), std::string(item)});
  };
  if (is_table_heading(line.text)) {
    columns_.clear();
    engine_names_.clear();
    for (const std::string_view word : words) {
      if (separator == ',') {
        add_column(word.substr(0, word.find(' ')), word.substr(word.rfind(' ') + 1));
      } else if (word == "RC6" || word.find("CS") != std::string_view::npos || word.starts_with("UNKN")) {
        engine_names_.emplace_back(word);
      }
    }
    return true;
  }
  // `-l` has two lines of headings. In the second, each "%" starts the columns of the next engine that the first one
  // named.
  if (!engine_names_.empty()) {
    std::size_t percents = 0;
    for (const std::string_view word : words) {
      percents += word == "%" ? 1 : 0;
      add_column(percents >= 1 && percents <= engine_names_.size() ? engine_names_[percents - 1] : "", word);
    }
    // If the counts differ, the line is damaged, and the numbers would go to the wrong engines.
    if (percents != engine_names_.size()) columns_.clear();
    engine_names_.clear();
    return !columns_.empty();
  }
  return read_row(line, words);
}

bool IntelGpuTopReader::read_row(const Line& line, const std::vector<std::string_view>& words) {
  if (columns_.empty() || words.size() != columns_.size()) return false;
  IntelSample sample;
  for (std::size_t i = 0; i < words.size(); ++i) {
    if (words[i].empty() || words[i] == "-") continue;  // how `gpuvane intel-gpu-top` writes an unknown value
    const auto cell = parse_quantity(words[i]);
    if (!cell || !cell->unit.empty()) return false;
    sample.add(columns_[i].group, columns_[i].item, cell->number);
  }
  take(std::move(sample), line.number, line.text);
  return true;
}

void IntelGpuTopReader::take(IntelSample sample, std::size_t line, std::string_view text) {
  const auto period = sample.period();
  const auto before = std::exchange(last_period_, period);
  // A short period is no warm-up if the one before was about as short: then the user asked for it.
  const bool is_warm_up = period && *period <= kLongestWarmUp && (!before || *before > 4 * *period);
  if (is_warm_up) {
    warm_up_ = std::move(sample);
    return;
  }
  if (sample.impossible_values() > 0) warnings_.impossible_values.add(line, text, sample.impossible_values());
  emit(std::move(sample));
}

void IntelGpuTopReader::emit(IntelSample sample) {
  std::optional<Timestamp> time;
  if (const auto period = sample.period()) time = {.offset = elapsed_ = std::min(elapsed_ + *period, kLongestRun)};
  Frame frame;
  frame.gpus.push_back(std::move(sample).finish());
  frame.gpus.back().device = device_;
  frames_.add(frame, time);
}

}  // namespace gpuvane::importers
