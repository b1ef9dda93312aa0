#include "monitor/registry.h"

#include <sys/file.h>
#include <unistd.h>

#include <algorithm>
#include <cctype>
#include <filesystem>

#include <fmt/ranges.h>

#include "base/file_creation.h"
#include "base/text.h"
#include "host/state_directory.h"

namespace gpuvane {
namespace {

constexpr std::string_view kUnnamed = "default";
constexpr std::size_t kLongestName = 100;

Result<std::string> registry_directory() {
  return state_directory().map([](const std::string& state) { return state + "/monitors"; });
}

Result<MonitorEntry> entry_named(const std::string& name) {
  const auto is_plain = [](unsigned char c) { return std::isalnum(c) != 0 || c == '-' || c == '_' || c == '.'; };
  if (name.empty() || name.size() > kLongestName || name.front() == '.' || !std::ranges::all_of(name, is_plain)) {
    return bad_input("'{}' cannot name a monitor; use up to {} letters, digits, '-', '_' and '.'", printable(name),
                     kLongestName);
  }
  return registry_directory().map(
      [&](const std::string& registry) { return MonitorEntry{name, registry + '/' + name}; });
}

std::vector<std::string> names_in(const std::string& registry) {
  std::vector<std::string> names;
  std::error_code absent;
  for (const auto& item : std::filesystem::directory_iterator(registry, absent)) {
    if (item.is_directory(absent)) names.push_back(printable(item.path().filename().string()));
  }
  std::ranges::sort(names);
  return names;
}

}  // namespace

void MonitorEntry::remove() const {
  std::error_code ignored;
  std::filesystem::remove_all(directory, ignored);
}

Result<RegisteredMonitor> register_monitor(const std::optional<std::string>& name) {
  const auto entry = entry_named(name.value_or(std::string(kUnnamed)));
  if (!entry) return propagate(entry);
  const std::string registry = *registry_directory();
  if (const auto made = make_directories(registry, Privacy::internal); !made)
    return failure("{}; set XDG_STATE_HOME to a writable directory", made.error().message);

  // The lock keeps two new monitors from both taking over the name of a dead one. On a file system without locks,
  // mkfifo still lets only one of them win most races.
  const auto lock = create_file(registry + "/.lock", Privacy::internal, O_RDWR);
  if (lock) flock(lock->fd.get(), LOCK_EX);
  if (connect_to_mailbox(entry->mailbox_path())) {
    return bad_input("a monitor named '{0}' is already running; end it with `gpuvane stop {0}`, or give another --name",
                     entry->name);
  }
  if (access(entry->status_path().c_str(), F_OK) == 0) {
    return bad_input("a monitor named '{0}' has ended; collect its summary with `gpuvane stop {0}` first", entry->name);
  }
  entry->remove();
  if (const auto made = make_directories(entry->directory, Privacy::internal); !made)
    return failure("{}; set XDG_STATE_HOME to a writable directory", made.error().message);
  auto mailbox = Mailbox::named(entry->mailbox_path());
  if (!mailbox) return propagate(mailbox);
  return RegisteredMonitor{*entry, std::move(*mailbox)};
}

Result<MonitorEntry> find_monitor(const std::optional<std::string>& name) {
  auto entry = entry_named(name.value_or(std::string(kUnnamed)));
  if (!entry) return entry;
  const std::vector<std::string> names = names_in(*registry_directory());
  if (std::ranges::find(names, entry->name) != names.end()) return entry;
  if (names.empty()) {
    return failure("there is no detached monitor{} on this host; `gpuvane monitor --detach` starts one",
                   name ? fmt::format(" named '{}'", *name) : "");
  }
  if (name) return failure("there is no detached monitor named '{}'; there are: {}", *name, fmt::join(names, ", "));
  if (names.size() > 1) return bad_input("say which monitor: {}", fmt::join(names, ", "));
  return entry_named(names.front());
}

}  // namespace gpuvane
