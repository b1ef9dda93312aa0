#include "host/process_meter.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/units.h"
#include "host/entries.h"

namespace gpuvane {
namespace {

// The kernel names the function in which a thread sleeps. The names vary with its version and with what the compiler
// inlined, as in "do_poll.constprop.0", so only parts of them are matched.
constexpr auto kWaitChannels = std::to_array<std::pair<std::string_view, Activity>>({
    {"nanosleep", Activity::sleep},
    {"nsleep", Activity::sleep},
    {"futex", Activity::lock},
    {"poll", Activity::poll},
    {"select", Activity::poll},
    {"pipe", Activity::poll},
    {"unix_stream", Activity::poll},
    {"sk_wait", Activity::poll},
    {"sk_stream_wait", Activity::poll},
    {"skb_wait", Activity::poll},
    {"csk_accept", Activity::poll},
    {"wait_woken", Activity::poll},
    {"do_wait", Activity::child},
    // Network and user-space file systems can be interrupted while they wait.
    {"rpc_wait", Activity::disk},
    {"request_wait_answer", Activity::disk},
    {"ptlrpc", Activity::disk},
});

constexpr auto kIoEntries = std::to_array<std::pair<std::string_view, Field>>(
    {{"rchar", Field::read_mib}, {"wchar", Field::written_mib}, {"read_bytes", Field::disk_read_mib}});

constexpr double kRoundingMib = 1e-6;

// Three decimals are a millisecond or a KiB, and a recording stores such numbers in few bytes.
Value rounded_value(std::optional<double> number) {
  return number ? Value::known(std::round(*number * 1000) / 1000) : Value::unknown(Status::not_supported);
}

}  // namespace

Activity classify_activity(char state, std::string_view wait_channel) {
  if (state == 'R') return Activity::running;
  if (state == 'D') return Activity::disk;
  if (state == 'T' || state == 't') return Activity::stopped;
  if (state != 'S') return Activity::unknown;
  const auto known = std::ranges::find_if(
      kWaitChannels, [&](const auto& channel) { return wait_channel.find(channel.first) != std::string_view::npos; });
  return known == kWaitChannels.end() ? Activity::waiting : known->second;
}

ProcessMeter::ProcessMeter(const std::string& root, int pid, bool keeps_files_open)
    : directory_(fmt::format("{}/proc/{}/", root, pid)), keeps_files_open_(keeps_files_open) {}

bool ProcessMeter::read() {
  std::array<char, 1024> buffer;
  read_schedule(buffer);
  // A process whose only thread is still asleep cannot have changed. Its parent can, but it stays in the job.
  const bool is_asleep = stat_.state == 'S' && !has_main_thread_run_;
  if (is_asleep && stat_.threads == 1) return true;

  auto stat = parse_stat(text_of(File::stat, buffer));
  const bool is_first_read = stat_.state == '?';
  if (!stat || (!is_first_read && stat->start_ticks != stat_.start_ticks)) return false;
  // A main thread that has exited is a zombie even while the other threads go on.
  if ((stat->state == 'Z' || stat->state == 'X') && stat->threads <= 1) return false;
  const bool has_new_size = is_first_read || stat->resident_pages != stat_.resident_pages;
  stat_ = std::move(*stat);
  if (!is_asleep || stat_.state != 'S')
    activity_ = classify_activity(stat_.state, stat_.state == 'S' ? text_of(File::wchan, buffer) : "");

  static const auto ticks_per_second = static_cast<double>(sysconf(_SC_CLK_TCK));
  metrics_.set(Field::cpu_s, rounded_value(stat_.own_cpu_ticks / ticks_per_second));
  metrics_.set(Field::kernel_s, rounded_value(stat_.own_kernel_ticks / ticks_per_second));
  if (has_new_size) read_resident_size();
  read_io(buffer);
  return true;
}

void ProcessMeter::expect_to_inherit(const ProcessMeter& child) {
  for (std::size_t i = 0; i < io_.size(); ++i) io_.at(i).expected_mib += child.io_.at(i).raw_mib;
}

// Cached files are left out, or a data set that is mapped into memory would look like a leak. The kernel tells them
// apart since Linux 4.5. The shorter statm will not do, as it counts shared memory among the files.
void ProcessMeter::read_resident_size() {
  static const double page_mib = static_cast<double>(sysconf(_SC_PAGESIZE)) / kBytesPerMib;
  std::array<char, 4096> buffer;
  const std::string_view text = text_of(File::status, buffer);
  const auto anonymous = find_number(text, "RssAnon", ':', 1024 / kBytesPerMib);
  const auto shared = find_number(text, "RssShmem", ':', 1024 / kBytesPerMib);
  metrics_.set(Field::resident_mib,
               rounded_value(anonymous && shared ? *anonymous + *shared : stat_.resident_pages * page_mib));
}

void ProcessMeter::read_io(std::span<char> buffer) {
  const std::string_view text = text_of(File::io, buffer);
  for (std::size_t i = 0; i < io_.size(); ++i) {
    const auto& [key, field] = kIoEntries.at(i);
    IoCounter& counter = io_.at(i);
    const auto raw_mib = find_number(text, key, ':', 1 / kBytesPerMib);
    // The child's count arrives in one step, when it is waited for. A smaller step is the process's own.
    if (raw_mib && *raw_mib - counter.raw_mib >= counter.expected_mib - kRoundingMib)
      counter.inherited_mib += std::exchange(counter.expected_mib, 0);
    counter.raw_mib = raw_mib.value_or(counter.raw_mib);
    metrics_.set(field, rounded_value(raw_mib ? std::optional(*raw_mib - counter.inherited_mib) : std::nullopt));
  }
}

// The file has the nanoseconds run, the nanoseconds queued, and the number of turns on a core. A kernel that does not
// count them lacks the file or writes zeros.
void ProcessMeter::read_schedule(std::span<char> buffer) {
  const std::string_view text = trim(text_of(File::schedstat, buffer));
  const bool is_counted = !text.empty() && text != "0 0 0";
  has_main_thread_run_ = !is_counted || text != schedule_;
  if (!has_main_thread_run_) return;
  schedule_ = text;
  const auto words = split(text, ' ');
  const auto seconds = [&](std::size_t position) -> std::optional<double> {
    const auto ns =
        is_counted && position < words.size() ? parse_integer<std::uint64_t>(words[position]) : std::nullopt;
    return ns ? std::optional(static_cast<double>(*ns) / 1e9) : std::nullopt;
  };
  metrics_.set(Field::running_s, rounded_value(seconds(0)));
  metrics_.set(Field::queued_s, rounded_value(seconds(1)));
}

std::string_view ProcessMeter::text_of(File file, std::span<char> buffer) {
  constexpr std::array kNames{"schedstat", "stat", "wchan", "io", "status"};
  const auto index = static_cast<std::size_t>(file);
  Fd& opened = files_.at(index);
  if (!opened) opened = Fd(open((directory_ + kNames.at(index)).c_str(), O_RDONLY | O_CLOEXEC));
  const ssize_t size = opened ? pread(opened.get(), buffer.data(), buffer.size(), 0) : 0;
  if (!keeps_files_open_ || file == File::status) opened.close();
  return {buffer.data(), static_cast<std::size_t>(std::max<ssize_t>(size, 0))};
}

}  // namespace gpuvane
