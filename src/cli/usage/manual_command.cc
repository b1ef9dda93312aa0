// The man page and docs/commands.md, from the commands' own declarations.

#include <array>
#include <map>

#include "cli/console.h"
#include "cli/usage/help.h"
#include "cli/usage/version.h"

namespace gpuvane {
namespace {

// One output format of the manual. In the text that its functions take, `backticks` enclose what the user types.
class Markup {
 public:
  virtual ~Markup() = default;
  virtual std::string title() const = 0;
  virtual std::string section(std::string_view name) const = 0;
  virtual std::string subsection(std::string_view name) const = 0;
  virtual std::string paragraph(std::string_view text) const = 0;
  virtual std::string list_head(std::string_view kind) const = 0;
  virtual std::string list_item(std::string_view term, std::string_view text) const = 0;
  virtual std::string examples(std::string_view lines) const = 0;
};

std::string replaced(std::string_view text, char from, std::string_view to) {
  return fmt::to_string(fmt::join(split(text, from), to));
}

class MarkdownMarkup final : public Markup {
 public:
  std::string title() const override {
    return "# Commands\n\n<!-- `make docs` writes this page from the declarations in src/cli. -->\n";
  }
  std::string section(std::string_view name) const override { return fmt::format("\n## {}\n", name); }
  std::string subsection(std::string_view name) const override { return fmt::format("\n### {}\n", name); }
  std::string paragraph(std::string_view text) const override { return fmt::format("\n{}\n", text); }
  std::string list_head(std::string_view kind) const override {
    return fmt::format("\n| {} | Meaning |\n|---|---|\n", kind);
  }
  std::string list_item(std::string_view term, std::string_view text) const override {
    return fmt::format("| `{}` | {} |\n", replaced(term, '|', "\\|"),
                       replaced(replaced(text, '|', "\\|"), '<', "&lt;"));
  }
  std::string examples(std::string_view lines) const override {
    std::string text = "\n```sh\n";
    for (const std::string_view line : split(trim(lines), '\n')) text += fmt::format("{}\n", trim(line));
    return text + "```\n";
  }
};

class RoffMarkup final : public Markup {
 public:
  std::string title() const override {
    return fmt::format(
        ".TH GPUVANE 1 \"\" \"gpuvane {}\" \"User Commands\"\n.nr HY 0\n.nh\n.ad l\n.SH NAME\ngpuvane \\- {}\n",
        program_version(), lower_case(kPurpose.substr(0, 1)).append(kPurpose.substr(1)));
  }
  std::string section(std::string_view name) const override {
    std::string capitals(name);
    for (char& c : capitals) c = static_cast<char>(std::toupper(c));
    return fmt::format(".SH {}\n", capitals);
  }
  std::string subsection(std::string_view name) const override { return fmt::format(".SS {}\n", literal(name)); }
  std::string paragraph(std::string_view text) const override { return fmt::format(".PP\n{}\n", prose(text)); }
  std::string list_head(std::string_view /*kind*/) const override { return ""; }
  std::string list_item(std::string_view term, std::string_view text) const override {
    return fmt::format(".TP\n\\fB{}\\fR\n{}\n", literal(term), prose(text));
  }
  std::string examples(std::string_view lines) const override {
    return fmt::format(".PP\nExamples:\n.PP\n.EX\n{}.EE\n", literal(lines));
  }

 private:
  // Escapes the characters that roff would replace with typographic ones, so that a command copied from the page works.
  static std::string literal(std::string_view text) {
    std::string escaped = replaced(text, '\\', "\\e");
    for (const auto& [from, to] : {std::pair{'-', "\\-"}, {'\'', "\\(aq"}, {'~', "\\(ti"}})
      escaped = replaced(escaped, from, to);
    return escaped;
  }

  static std::string prose(std::string_view text) {
    std::string escaped = text.starts_with('.') ? "\\&" : "";
    bool is_typed = true;
    for (const std::string_view piece : split(text, '`')) {
      is_typed = !is_typed;
      escaped += is_typed ? fmt::format("\\fB{}\\fR", literal(piece)) : literal(piece);
    }
    return escaped;
  }
};

using Term = std::pair<std::string_view, std::string_view>;

constexpr auto kExitStatuses = std::to_array<Term>({
    {"0", "Success"},
    {"1", "Failure: no GPU, every GPU lost, a driver error, a full disk, failed jobs"},
    {"2", "Bad usage or input, or a `--fail-on` check on a value that is unknown"},
    {"3", "A `--fail-on` check tripped"},
    {"4", "The `--timeout` ran out while waiting"},
    {"other",
     "The status of a command that failed under `monitor` or `run`: 128 + N if signal N ended it, 127 if it was not "
     "found"},
});

constexpr auto kEnvironment = std::to_array<Term>({
    {"XDG_CONFIG_HOME",
     "Options that are not given come from `gpuvane/config.toml` in this directory, then from `/etc/gpuvane.toml`"},
    {"XDG_STATE_HOME",
     "Submitted jobs, sweeps, the history and detached monitors are kept in `gpuvane/HOST` in this directory"},
    {"GPUVANE_LEASE_DIR", "The directory whose locks hold the reservations (default: `/dev/shm`)"},
    {"GPUVANE_PROMETHEUS_TOKEN", "A bearer token for `--prometheus`"},
    {"GPUVANE_SSH", "The command that `--hosts` runs in place of `ssh`, with any options"},
    {"GPUVANE_NVML_LIBRARY", "The library to load in place of `libnvidia-ml.so.1`"},
    {"GPUVANE_DCMI_LIBRARY", "The library to load in place of `libdcmi.so`"},
    {"GPUVANE_SYSROOT", "A directory that stands in for `/` when reading `sys`, `proc` and `dev`"},
    {"NO_COLOR", "Turns colour off"},
});

std::string list_terms(const Markup& markup, std::string_view kind, std::span<const Term> terms) {
  std::string text = markup.list_head(kind);
  for (const auto& [term, meaning] : terms) text += markup.list_item(term, meaning);
  return text;
}

// The earlier command under which the manual has explained this option, or null. The choices of --format are worth
// seeing in place, so that one is always repeated.
const Command* first_to_declare(const Option& option, std::span<const Command> earlier) {
  if (option.name == "format") return nullptr;
  const auto first = std::ranges::find_if(earlier, [&](const Command& other) {
    return other.is_listed() && std::ranges::count(other.options, option) > 0;
  });
  return first == earlier.end() ? nullptr : &*first;
}

std::string describe_command(const Markup& markup, const Command& command, std::span<const Command> earlier) {
  std::string items = command.operands.most > 0 ? markup.list_item(command.operands.name, command.operands.help) : "";
  std::map<const Command*, std::vector<std::string_view>> shared;
  for (const Option& option : command.options) {
    if (!option.is_listed()) continue;
    if (const Command* const first = first_to_declare(option, earlier)) {
      shared[first].push_back(option.name);
    } else {
      items += markup.list_item(spell_option(option), option.help);
    }
  }
  std::string references;
  for (const auto& [other, names] : shared)
    references += fmt::format("As for `{}`: `--{}`. ", other->name, fmt::join(names, "`, `--"));

  std::string text = markup.subsection(command.name) + markup.paragraph(fmt::format("`{}`", usage_line(command))) +
                     markup.paragraph(fmt::format("{}.", command.summary));
  if (!items.empty()) text += markup.list_head("Argument") + items;
  if (!references.empty()) text += markup.paragraph(trim(references));
  return text + markup.examples(command.examples);
}

std::string write_manual(const Markup& markup, std::span<const Command> commands) {
  std::string text = markup.title() + markup.section("Synopsis") + markup.paragraph("`gpuvane [COMMAND] [OPTIONS]`");
  text += markup.paragraph(fmt::format(
      "Plain `gpuvane` is `gpuvane {}`. Every command takes `--help`, and `gpuvane --version` gives the "
      "version and the commit. Data goes to stdout, and messages such as warnings and progress go to stderr.",
      commands.front().name));
  text += markup.paragraph(
      "A TIME is `0.5` (seconds), `500ms`, `2m` or `1h`. A SIZE is `20G`, `20GiB`, `500M` or a number of MiB, all in "
      "powers of 1024.");
  text += markup.section("Commands");
  for (std::size_t i = 0; i < commands.size(); ++i) {
    if (commands[i].is_listed()) text += describe_command(markup, commands[i], commands.first(i));
  }
  return text + markup.section("Exit status") + list_terms(markup, "Status", kExitStatuses) +
         markup.section("Environment") + list_terms(markup, "Variable", kEnvironment);
}

Result<int> manual_main(const Arguments& arguments) {
  const RoffMarkup roff;
  const MarkdownMarkup markdown;
  const Markup* markup = &roff;
  OptionReader options(arguments);
  options.choose("format", markup, {{"man", &roff}, {"markdown", &markdown}});
  if (!options.result()) return propagate(options.result());
  return print(write_manual(*markup, all_commands()));
}

}  // namespace

Command manual_command() {
  return {.name = "manual",
          .summary = "Print the manual page",
          .examples = "  gpuvane manual | man -l -\n",
          .options = {{"format", "man|markdown", "The format of the page (default: man)"}},
          .run = manual_main};
}

}  // namespace gpuvane
