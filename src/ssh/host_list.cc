#include "ssh/host_list.h"

#include <algorithm>

#include "base/text.h"
#include "model/fleet.h"

namespace gpuvane::ssh {
namespace {

constexpr std::size_t kLongestHostName = 255;

// ssh pastes the name into a ProxyCommand, which a shell then reads, and older versions do not check it first.
bool is_host_name(std::string_view name) {
  constexpr std::string_view kScheme = "ssh://";
  if (name.starts_with(kScheme)) {
    name.remove_prefix(kScheme.size());
    // In this form ssh decodes %60 and +, which could spell what is refused below.
    if (name.find_first_of("%+") != std::string_view::npos) return false;
  }
  return name.size() <= kLongestHostName && printable(name) == name && !name.starts_with('-') &&
         name.find("@-") == std::string_view::npos &&
         name.find_first_of(" '\"`$\\;&|<>(){}*?!#~") == std::string_view::npos;
}

}  // namespace

Result<std::vector<std::string>> parse_host_list(std::string_view list) {
  std::vector<std::string> hosts;
  if (trim(list) == "none") return hosts;
  for (const std::string_view item : split(list, ',')) {
    const std::string_view name = trim(item);
    if (name.empty() || std::ranges::find(hosts, name) != hosts.end()) continue;
    if (!is_host_name(name))
      return bad_input("'{}' is not a host's name, such as gpu1 or ann@gpu2", ellipsize(printable(name), 60));
    if (hosts.size() == kMaxHosts) return bad_input("there are more hosts than the limit of {}", kMaxHosts);
    hosts.emplace_back(name);
  }
  if (hosts.empty()) return bad_input("no host is named; write a list such as gpu1,gpu2, or none for this machine");
  return hosts;
}

}  // namespace gpuvane::ssh
