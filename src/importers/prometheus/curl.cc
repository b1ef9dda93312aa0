#include "importers/prometheus/curl.h"

#include <unistd.h>

#include "base/file.h"
#include "base/units.h"
#include "process/command.h"

namespace gpuvane {
namespace {

// A pipe holds at least this, and is filled before curl reads it.
constexpr std::size_t kLongestSecrets = 8192;

std::string config_line(std::string_view option, std::string_view value) {
  std::string line = fmt::format("{} = \"", option);
  for (const char c : value) line += c == '"' || c == '\\' ? std::string{'\\', c} : std::string{c};
  return line + "\"\n";
}

// It writes the reply's status on a line after the body.
CommandSpec curl_command(const CurlTarget& target, const prometheus::Parameters& parameters) {
  CommandSpec curl{
      .arguments = {"curl", "--disable", "--silent", "--show-error", "--globoff", "--get", "--compressed"}};
  const auto add = [&](const char* option, const std::string& value) {
    curl.arguments.insert(curl.arguments.end(), {option, value});
  };
  add("--connect-timeout", "10");
  add("--max-time", "150");  // Prometheus gives up on a query after two minutes, and says so
  add("--max-filesize", "134217728");
  add("--config", "-");
  if (!target.config.empty()) add("--config", target.config);
  add("--write-out", "\\n%{http_code}");
  for (const auto& [name, value] : parameters) add("--data-urlencode", fmt::format("{}={}", name, value));
  return curl;
}

}  // namespace

Result<prometheus::Reply> curl_get(const CurlTarget& target, std::string_view path,
                                   const prometheus::Parameters& parameters) {
  // Secrets go through stdin: any user can read a command line.
  std::string secrets = config_line("url", target.url + std::string(path));
  if (!target.token.empty()) secrets += config_line("header", "Authorization: Bearer " + target.token);
  if (secrets.size() > kLongestSecrets)
    return bad_input("the URL and the token are longer than 8 KiB; use --curl-config");
  auto input = make_pipe();
  if (!input) return propagate(input);
  if (const auto sent = write_all(input->write_end.get(), secrets); !sent)
    return failure("cannot instruct curl: {}", errno_text(sent.error()));
  input->write_end.close();

  // `top` calls this beside its main thread. That is safe, as the child only allocates, which libc allows, and execs.
  auto body = capture_output(curl_command(target, parameters), [&] { dup2(input->read_end.get(), STDIN_FILENO); });
  if (!body) return failure("cannot reach {}: {}", target.name, body.error().message);
  const std::size_t end = std::min(body->rfind('\n'), body->size());
  const int status = parse_integer<int>(trim(std::string_view(*body).substr(end))).value_or(0);
  body->resize(end);
  return prometheus::Reply{status, std::move(*body)};
}

}  // namespace gpuvane
