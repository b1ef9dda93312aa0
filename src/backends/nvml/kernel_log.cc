#include "backends/nvml/kernel_log.h"

#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <utility>

#include "base/text.h"
#include "base/units.h"

namespace gpuvane::nvml {
namespace {

constexpr Duration kSameErrorWithin = 5s;

bool is_taken_from_log(int code) { return code == 79 || code == 119 || code == 120; }

}  // namespace

// The driver writes "NVRM: Xid (PCI:0000:18:00): 79, pid=...", without the address's function.
KernelLogXids::KernelLogXids(const std::string& root, std::string_view pci)
    : log_(open((root + "/dev/kmsg").c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC)),
      prefix_(fmt::format("NVRM: Xid (PCI:{}): ", pci.substr(0, pci.find('.')))) {
  if (log_ && lseek(log_.get(), 0, SEEK_END) < 0) log_.close();
}

bool KernelLogXids::has_unread() {
  std::array<char, 8192> buffer;  // each read gives one record, which is never longer
  while (log_) {
    const auto count = read_some(log_.get(), buffer);
    if (!count && count.error() == EPIPE) continue;  // the kernel has overwritten records that we had not read
    if (count.value_or(0) == 0) break;
    for (std::string_view line : split(std::string_view(buffer.data(), *count), '\n')) {
      const std::size_t start = line.find(prefix_);
      if (start == std::string_view::npos) continue;
      line.remove_prefix(start + prefix_.size());
      const int code = parse_integer<int>(line.substr(0, line.find(','))).value_or(0);
      if (is_taken_from_log(code)) unread_.push_back(code);
    }
  }
  return !unread_.empty();
}

void KernelLogXids::merge_into(std::vector<int>& xids, SteadyTime now) {
  if (!log_) return;
  if (has_unread()) xids.insert(xids.end(), unread_.begin(), unread_.end());
  unread_.clear();
  std::erase_if(xids, [&](int code) {
    if (!is_taken_from_log(code)) return false;
    const auto [last, is_first] = last_reported_.try_emplace(code, now);
    if (!is_first && now - last->second < kSameErrorWithin) return true;
    last->second = now;
    return false;
  });
}

}  // namespace gpuvane::nvml
