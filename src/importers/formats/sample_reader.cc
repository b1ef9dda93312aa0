#include "importers/formats/sample_reader.h"

#include <algorithm>

#include "base/text.h"
#include "importers/table/cell_value.h"
#include "importers/table/stray_lines.h"
#include "importers/text/scanner.h"
#include "importers/text/split_cells.h"
#include "model/stored_limits.h"

namespace gpuvane::importers {
namespace {

// tqdm leaves its bar without a line end, so whatever is printed next follows the "[00:03<00:04, 12.1it/s]".
// A bar that is alone on its line stays, and so does a task's label before it.
void remove_progress_bar(std::string& text) {
  const std::size_t bar = text.rfind("%|");
  if (bar == std::string::npos) return;
  Scanner rest(std::string_view(text).substr(bar));
  rest.take_while([](char c) { return c != '['; });
  rest.take('[');
  rest.take_while([](char c) { return is_digit(c) || c == ':'; });
  if (!rest.take('<')) return;
  rest.take_while([](char c) { return c != ']'; });
  if (!rest.take(']') || is_blank(rest.rest())) return;
  // Each drawing of the bar starts with a carriage return. Without one, a label could be the bar's own, as in "Eval:".
  const std::size_t carriage_return = text.find('\r');
  if (carriage_return > bar && !host_of_line(text).empty()) return;
  const std::size_t start = carriage_return < bar ? carriage_return : 0;
  text.erase(start, text.size() - rest.rest().size() - start);
}

// Compose numbers the containers of a service: "trainer-1", or in its first version "project_trainer_1".
bool is_container_name(std::string_view name) {
  const std::size_t last = name.find_last_not_of("0123456789");
  return last < name.size() - 1 && last > 0 && (name[last] == '-' || name[last] == '_');
}

}  // namespace

LabelledLine split_label(std::string_view text) {
  Scanner rest(text);
  rest.take_while(is_space);
  const std::string_view name = rest.take_while([](char c) { return !is_space(c) && c != ':'; });
  if (name.empty()) return {.text = text};
  if (rest.take(':')) {
    // The tags of torchrun and mpirun have no space after them, and mpirun's also names the stream.
    const bool is_tag = name.starts_with('[') && (name.ends_with(']') || name.ends_with('>'));
    if (!is_tag && !rest.done() && !is_space(rest.peek())) return {.text = text};
    if (std::ranges::all_of(name, is_digit)) return {fmt::format("task {}", name), rest.rest()};
    return {std::string(name.substr(0, name.find('<'))), rest.rest()};
  }
  rest.take_while(is_space);
  if (is_container_name(name) && rest.take('|')) return {std::string(name), rest.rest()};
  return {.text = text};
}

std::string as_plain_line(std::string_view text) {
  constexpr char kEscape = '\x1B';
  std::string plain;
  for (Scanner rest(text); !rest.done();) {
    plain += rest.take_while([](char c) { return c != kEscape; });
    if (!rest.take(kEscape)) break;
    // A sequence is an optional bracket, its parameters, and one final character.
    rest.take('[');
    rest.take_while([](char c) { return c >= ' ' && c < '@'; });
    rest.take(rest.peek());
  }
  remove_progress_bar(plain);
  return plain;
}

Result<> SampleReader::read(const Line& line) {
  plain_text_ = as_plain_line(line.text);
  line_number_ = line.number;
  if (is_blank(plain_text_)) return status_;
  Line plain = line;
  plain.text = plain_text_;
  if (!read_line(plain) && !read_time_line(plain_text_)) warnings_.skipped_lines.add(line.number, plain_text_);
  return status_;
}

Result<> SampleReader::finish() {
  end_log();
  end_frame();
  return status_;
}

// A progress bar leaves no line end, so the date that nvidia-smi prints may come at the end of the job's own line.
bool SampleReader::read_time_line(std::string_view text) {
  constexpr std::size_t kLongestDate = 64;
  const Cells words = split_words(text.substr(text.size() - std::min(text.size(), kLongestDate)));
  if (words.size() >= 4 && words.back().size() == 4 && is_letter(words[words.size() - 4].front())) {
    const std::string date = join_words(std::span(words).last(4));  // "Mar 14 10:00:00 2026"
    if (const auto time = parse_timestamp(date, TimeStyle::instant)) {
      announce_time(*time);
      return true;
    }
  }
  return announce_time(text);
}

bool SampleReader::announce_time(std::string_view text) {
  const auto written = find_marker_time(text);
  if (!written) return false;
  auto time = time_style_ ? parse_timestamp(*written, *time_style_) : std::nullopt;
  if (!time) {
    time_style_ = find_time_style({&*written, 1});
    warn_if_ambiguous(*time_style_, warnings_);
    time = parse_timestamp(*written, *time_style_);
  }
  announced_time_ = time;
  return true;
}

void SampleReader::end_frame() {
  if (frame_.gpus.empty()) return;
  if (const auto selected = frames_.select_host(host_); !selected) fail(selected.error());
  for (const DeviceSample& gpu : frame_.gpus) {
    if (const auto checked = frames_.check_card(gpu.index(), gpu.device->uuid, gpu.device->pci); !checked)
      fail(checked.error());
  }
  if (status_) frames_.add(frame_, time_);
  frame_.gpus.clear();
  processes_ = 0;
}

void SampleReader::set_host(std::string_view name) {
  end_frame();
  host_ = name;
}

void SampleReader::read_prefix(std::string_view prefix, int index) {
  if (const std::string host = host_of_line(prefix); !host.empty() && host != host_) set_host(host);
  if (find_gpu(index) != nullptr) end_frame();
  if (frame_.gpus.empty()) announce_time(prefix);
}

DeviceSample* SampleReader::add_gpu(Device device) {
  if (std::cmp_greater_equal(device.index, kMaxDevices)) {
    // Unless all lower indices have been seen, so high an index comes from a damaged line.
    if (frame_.gpus.size() == kMaxDevices) fail(too_many_devices().value());
    return nullptr;
  }
  if (find_gpu(device.index) != nullptr) end_frame();
  if (frame_.gpus.empty()) time_ = std::exchange(announced_time_, std::nullopt);

  auto& known = devices_[{host_, device.index}];
  if (!known || *known != device) known = std::make_shared<const Device>(std::move(device));
  return &frame_.gpus.emplace_back(DeviceSample{.device = known});
}

DeviceSample* SampleReader::find_gpu(int index) {
  const auto found = std::ranges::find(frame_.gpus, index, &DeviceSample::index);
  return found == frame_.gpus.end() ? nullptr : &*found;
}

void SampleReader::store(Metrics& metrics, const TableColumn& column, std::string_view text, Status status) {
  const auto value = ValueReader(column, Separator::comma).read(trim(text));
  if (!value) return count_impossible(metrics, column.field);
  if (const auto number = value->number()) return store(metrics, column.field, *number, status);
  metrics.set(column.field, *value);
}

void SampleReader::store(Metrics& metrics, Field field, double number, Status status) {
  if (!is_possible(field, number)) return count_impossible(metrics, field);
  metrics.set(field, Value::known(number, status));
  if (field != Field::memory_used_mib && field != Field::memory_total_mib) return;
  const auto total = metrics.number(Field::memory_total_mib);
  if (total && metrics.number(Field::memory_used_mib) > *total) count_impossible(metrics, Field::memory_used_mib);
}

void SampleReader::count_impossible(Metrics& metrics, Field field) {
  metrics.set(field, Value::unknown(Status::error));
  warnings_.impossible_values.add(line_number_, plain_text_);
}

void SampleReader::add_process(DeviceSample& gpu, Process process, std::string_view command, std::string_view user) {
  if (++processes_ > kMaxProcesses) return fail(too_many_processes().value());
  if (!command.empty() || !user.empty()) {
    // A command is a path, of Linux or of Windows, unless the process has given itself a title.
    const std::string_view name = command.substr(command.find_last_of("/\\") + 1);
    process.identity = std::make_shared<const ProcessIdentity>(
        ProcessIdentity{.user = printable(user), .name = printable(name), .command = printable(command)});
  }
  gpu.processes.push_back(std::move(process));
}

void SampleReader::add_instance(DeviceSample& gpu, Instance instance) {
  if (gpu.instances.size() == kMaxInstances)
    return fail(bad_input("a GPU has more than the limit of {} instances", kMaxInstances).value());
  gpu.instances.push_back(std::move(instance));
}

void SampleReader::fail(Error error) {
  if (status_) status_ = tl::unexpected(std::move(error));
}

}  // namespace gpuvane::importers
