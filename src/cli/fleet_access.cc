#include "cli/fleet_access.h"

#include <unistd.h>

#include <cerrno>
#include <utility>

#include "base/file.h"
#include "base/text.h"
#include "cli/console.h"
#include "importers/prometheus/curl.h"

namespace gpuvane {
namespace {

// A selector may be pasted with its braces.
std::string without_braces(std::string_view match) {
  match = trim(match);
  return std::string(match.starts_with('{') && match.ends_with('}') ? match.substr(1, match.size() - 2) : match);
}

}  // namespace

std::vector<Option> with_fleet_options(std::vector<Option> own) {
  own.insert(
      own.end(),
      {{"prometheus", "URL", "Read every host's GPUs from this Prometheus server"},
       {"match", "LABELS", "With --prometheus, read only the GPUs with these labels, as in hpc_job=\"123\"", 0, true},
       {"curl-config", "FILE", "With --prometheus, a file of curl options for certificates and headers"}});
  return own;
}

Result<std::optional<FleetAccess>> open_fleet(const Arguments& arguments) {
  std::optional<CurlTarget> target;
  OptionReader options(arguments);
  options.read("prometheus", target, parse_server_url);
  if (!options.result()) return propagate(options.result());
  // A server in the configuration must not get in the way of reading a file.
  if (target && !arguments.operands.empty()) {
    if (arguments.was_given("prometheus")) return bad_input("give either a FILE or --prometheus, not both");
    target.reset();
  }
  if (!target) {
    for (const std::string name : {"match", "curl-config"}) {
      if (arguments.was_given(name)) return bad_input("--{} needs --prometheus", name);
    }
    return std::nullopt;
  }

  target->token = trim(environment("GPUVANE_PROMETHEUS_TOKEN").value_or(""));
  if (printable(target->token) != target->token) return bad_input("GPUVANE_PROMETHEUS_TOKEN must be one line of text");
  target->config = arguments.text("curl-config").value_or("");
  if (!target->config.empty() && access(target->config.c_str(), R_OK) != 0)
    return bad_input("--curl-config: cannot read {}: {}", printable(target->config), errno_text(errno));
  return FleetAccess{curl_server(std::move(*target), warn), without_braces(arguments.text("match").value_or(""))};
}

}  // namespace gpuvane
