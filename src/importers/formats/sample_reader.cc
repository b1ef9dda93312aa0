#include "importers/formats/sample_reader.h"

#include <algorithm>

#include "base/text.h"
#include "importers/formats/wrapped_line.h"
#include "importers/table/cell_value.h"
#include "importers/table/stray_lines.h"
#include "importers/text/scanner.h"
#include "importers/text/split_cells.h"
#include "model/stored_limits.h"

namespace gpuvane::importers {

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
