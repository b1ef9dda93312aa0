#include "history/autostart.h"

#include "base/file.h"
#include "base/text.h"
#include "process/shell_quote.h"

namespace gpuvane::history {
namespace {

// Neither cron nor systemd reads the shell's profile, where these directories may have been chosen. Without its
// configuration, a recorder would delete days down to the default size.
Result<std::vector<std::string>> in_this_environment(std::vector<std::string> words) {
  std::vector<std::string> env{"/usr/bin/env"};
  for (const char* const name : {"XDG_STATE_HOME", "XDG_CONFIG_HOME"}) {
    if (const auto directory = environment(name)) env.push_back(fmt::format("{}={}", name, *directory));
  }
  if (env.size() > 1) words.insert(words.begin(), env.begin(), env.end());
  for (const std::string& word : words) {
    if (printable(word) != word) return bad_input("'{}' cannot be written in a crontab or a unit", printable(word));
  }
  return words;
}

std::string as_unit_word(std::string_view word) {
  std::string escaped;
  for (const char c : word) {
    if (c == '%' || c == '$') escaped += c;
    if (c == '"' || c == '\\') escaped += '\\';
    escaped += c;
  }
  return word.find_first_of(" \"'\\;") == std::string_view::npos ? escaped : '"' + escaped + '"';
}

}  // namespace

Result<std::string> cron_lines(std::vector<std::string> start) {
  start.emplace_back("--quiet");
  return in_this_environment(std::move(start)).map([](const std::vector<std::string>& words) {
    std::string command;
    for (const char c : quote_command(words)) command += c == '%' ? "\\%" : std::string(1, c);  // cron ends a line at %
    // The second line is for a recorder that was killed, and for a home directory that is mounted late.
    return fmt::format("@reboot {0}\n*/10 * * * * {0}\n", command);
  });
}

Result<std::string> user_unit(std::vector<std::string> start) {
  start.emplace_back("--foreground");
  return in_this_environment(std::move(start)).map([](const std::vector<std::string>& words) {
    std::string command;
    for (const std::string& word : words) command += (command.empty() ? "" : " ") + as_unit_word(word);
    return fmt::format(R"(# Save as ~/.config/systemd/user/gpuvane-history.service, and then run:
#   loginctl enable-linger && systemctl --user enable --now gpuvane-history
[Unit]
Description=gpuvane's history of the GPUs

[Service]
ExecStart={}
Restart=on-failure
RestartSec=60

[Install]
WantedBy=default.target
)",
                       command);
  });
}

}  // namespace gpuvane::history
