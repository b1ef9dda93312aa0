#include "cli/host_options.h"

#include "base/units.h"
#include "ssh/host_list.h"

namespace gpuvane {

std::vector<Option> with_host_options(std::vector<Option> own) {
  own.insert(own.end(),
             {{"hosts", "LIST", "Ask these hosts through ssh, as in gpu1,ann@gpu2; none for this machine", 0, true},
              {"host-timeout", "TIME", "With --hosts, how long to wait for a host's answer (default: 4.5 s)"}});
  return own;
}

Result<std::optional<HostOptions>> read_host_options(const Arguments& arguments) {
  HostOptions chosen;
  OptionReader options(arguments);
  options.read("hosts", chosen.hosts, ssh::parse_host_list);
  options.read("host-timeout", chosen.timeout, parse_interval);
  if (!options.result()) return propagate(options.result());
  if (chosen.hosts.empty()) return std::nullopt;

  std::string rival = arguments.operands.empty() ? "" : "a FILE";
  for (const std::string name : {"prometheus", "match", "curl-config"}) {
    if (rival.empty() && arguments.was_given(name)) rival = "--" + name;
  }
  if (rival.empty()) return chosen;
  if (arguments.was_given("hosts")) return bad_input("give either {} or --hosts, not both", rival);
  return std::nullopt;
}

}  // namespace gpuvane
