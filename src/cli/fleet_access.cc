#include "cli/fleet_access.h"

#include <unistd.h>

#include <set>

#include "analysis/summarizer.h"
#include "cli/console.h"
#include "importers/prometheus/curl.h"

namespace gpuvane {
namespace {

Result<CurlTarget> parse_server_url(std::string url) {
  if (url.find("://") == std::string::npos) url.insert(0, "http://");
  const std::size_t host = url.find("://") + 3;
  while (url.size() > host && url.ends_with('/')) url.pop_back();
  const std::size_t at = url.rfind('@', url.find('/', host));
  const std::string name = printable(at == std::string::npos ? url : url.substr(0, host) + url.substr(at + 1));
  const bool is_http = url.starts_with("http://") || url.starts_with("https://");
  if (!is_http || url.size() == host || printable(url) != url || url.find_first_of(" ?#") != std::string::npos)
    return bad_input("'{}' is not a server's base URL, such as http://prometheus:9090", name);
  return CurlTarget{url, name};
}

// A selector may be pasted with its braces.
std::string without_braces(std::string_view match) {
  match = trim(match);
  return std::string(match.starts_with('{') && match.ends_with('}') ? match.substr(1, match.size() - 2) : match);
}

}  // namespace

std::vector<Option> with_fleet_options(std::vector<Option> own) {
  own.insert(own.end(),
             {{"prometheus", "URL", "Read every host's GPUs from this Prometheus server"},
              {"match", "LABELS", "With --prometheus: only the GPUs that match, as in hpc_job=\"123\"", 0, true},
              {"curl-config", "FILE", "With --prometheus: curl's options for certificates and headers"}});
  return own;
}

Result<std::optional<FleetAccess>> open_fleet(const Arguments& arguments) {
  std::optional<CurlTarget> target;
  OptionReader options(arguments);
  options.read("prometheus", target, parse_server_url);
  if (!options.result()) return propagate(options.result());
  // A server in the configuration must not get in the way of reading a file.
  if (target && !arguments.operands.empty()) {
    if (!arguments.settings.at("prometheus").is_default)
      return bad_input("give either a FILE or --prometheus, not both");
    target.reset();
  }
  if (!target) {
    for (const std::string name : {"match", "curl-config"}) {
      if (arguments.text(name) && !arguments.settings.at(name).is_default)
        return bad_input("--{} needs --prometheus", name);
    }
    return std::nullopt;
  }

  target->token = trim(environment("GPUVANE_PROMETHEUS_TOKEN").value_or(""));
  if (printable(target->token) != target->token) return bad_input("GPUVANE_PROMETHEUS_TOKEN must be one line of text");
  target->config = arguments.text("curl-config").value_or("");
  if (!target->config.empty() && access(target->config.c_str(), R_OK) != 0)
    return bad_input("--curl-config: cannot read {}: {}", printable(target->config), errno_text(errno));
  return FleetAccess{{.name = target->name,
                      .get = [target = *target](std::string_view path,
                                                const auto& parameters) { return curl_get(target, path, parameters); },
                      .warn =
                          [said = std::set<std::string>()](const std::string& warning) mutable {
                            if (said.insert(warning).second) warn(warning);
                          }},
                     without_braces(arguments.text("match").value_or(""))};
}

Result<prometheus::History> open_history(const FleetAccess& fleet, const ReadOptions& options) {
  const RunSelection& chosen = options.selection;
  if (!chosen.from) return bad_input("--prometheus needs --from: 2h (ago), 10:03 or '2026-03-01 10:03'");
  const WallTime now = system_clock().wall();
  const WallTime to = chosen.to ? chosen.to->before(now) : now;
  const WallTime from = chosen.from->before(chosen.from->kind == TimeBound::Kind::time_of_day ? to : now);
  if (to - from < 1ms) return bad_input("--from ({}) must be before --to ({})", format_local(from), format_local(to));
  return prometheus::History::open(fleet.server, {fleet.match, chosen.gpus, kSummaryFields},
                                   {from, to, options.import.interval});
}

}  // namespace gpuvane
