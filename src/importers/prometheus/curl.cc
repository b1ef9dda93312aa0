#include "importers/prometheus/curl.h"

#include <unistd.h>

#include <algorithm>
#include <set>
#include <utility>

#include "base/file.h"
#include "base/text.h"
#include "base/units.h"
#include "process/command.h"

namespace gpuvane {
namespace {

// The secrets are written to a pipe before curl starts, so they must fit into the smallest buffer that a pipe can have.
constexpr std::size_t kLongestSecrets = 8192;

std::string config_line(std::string_view option, std::string_view value) {
  std::string line = fmt::format("{} = \"", option);
  for (const char c : value) line += c == '"' || c == '\\' ? std::string{'\\', c} : std::string{c};
  return line + "\"\n";
}

// curl is told to write the reply's HTTP status on a line after the body.
CommandSpec curl_command(const CurlTarget& target, const prometheus::QueryParameters& parameters) {
  CommandSpec curl{
      .arguments = {"curl", "--disable", "--silent", "--show-error", "--globoff", "--get", "--compressed"}};
  const auto add = [&](const char* option, const std::string& value) {
    curl.arguments.insert(curl.arguments.end(), {option, value});
  };
  add("--connect-timeout", "10");
  add("--max-time", "150");            // Prometheus gives up on a query after two minutes, and says so
  add("--max-filesize", "134217728");  // 128 MiB
  add("--config", "-");
  if (!target.config.empty()) add("--config", target.config);
  add("--write-out", "\\n%{http_code}");
  for (const auto& [name, value] : parameters) add("--data-urlencode", fmt::format("{}={}", name, value));
  return curl;
}

Result<prometheus::HttpReply> curl_get(const CurlTarget& target, std::string_view path,
                                       const prometheus::QueryParameters& parameters) {
  // The URL and the token go through stdin, because any user can read a command line.
  std::string secrets = config_line("url", target.url + std::string(path));
  if (!target.token.empty()) secrets += config_line("header", "Authorization: Bearer " + target.token);
  if (secrets.size() > kLongestSecrets)
    return bad_input("the URL and the token are longer than 8 KiB; use --curl-config");
  auto input = make_pipe();
  if (!input) return propagate(input);
  if (const auto sent = write_all(input->write_end.get(), secrets); !sent)
    return failure("cannot instruct curl: {}", errno_text(sent.error()));
  input->write_end.close();

  // `top` calls this on a second thread. Forking there is safe, because the child does nothing before its exec but
  // allocate memory, which libc allows.
  auto body = capture_output(curl_command(target, parameters), [&] { dup2(input->read_end.get(), STDIN_FILENO); });
  if (!body) return failure("cannot reach {}: {}", target.name, body.error().message);
  const std::size_t end = std::min(body->rfind('\n'), body->size());
  const int status = parse_integer<int>(trim(std::string_view(*body).substr(end))).value_or(0);
  body->resize(end);
  return prometheus::HttpReply{status, std::move(*body)};
}

}  // namespace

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

prometheus::ApiServer curl_server(CurlTarget target, std::function<void(std::string_view)> on_warning) {
  prometheus::ApiServer server{.name = target.name};
  server.get = std::bind_front(curl_get, std::move(target));
  server.warn = [warn = std::move(on_warning), given = std::set<std::string>()](const std::string& warning) mutable {
    if (given.insert(warning).second) warn(warning);
  };
  return server;
}

}  // namespace gpuvane
