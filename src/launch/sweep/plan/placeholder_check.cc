#include "launch/sweep/plan/placeholder_check.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <set>

#include "base/edit_distance.h"
#include "base/text.h"
#include "process/shell_scanner.h"

namespace gpuvane {
namespace {

constexpr std::array<std::string_view, 5> kOwnPlaceholders{"gpu", "device", "job", "mem_fraction", "port"};

// These give braces in their own arguments a meaning.
constexpr std::array<std::string_view, 8> kProgramsWithBraces{"awk", "gawk",  "mawk",     "jq",
                                                              "yq",  "xargs", "parallel", "gpuvane"};
constexpr std::array<std::string_view, 4> kShells{"sh", "bash", "dash", "zsh"};

constexpr std::size_t kLongestBracedName = 64;

bool is_of_parameter_name(unsigned char c) { return std::isalnum(c) != 0 || c == '_' || c == '-' || c == '.'; }

// Braces that start with a name: "{seed}", but also "${seed}", "{ seed }" and "{lr:.3f}".
struct BracedName {
  std::string_view text;
  std::string_view name;

  bool is_bare() const { return text.size() == name.size() + 2; }
};

std::vector<BracedName> find_braced_names(std::string_view text) {
  std::vector<BracedName> found;
  for (std::size_t open = text.find('{'); open != std::string_view::npos; open = text.find('{', open + 1)) {
    const std::size_t close = text.find_first_of("{}", open + 1);
    if (close == std::string_view::npos || text[close] != '}' || close - open > kLongestBracedName) continue;
    const std::string_view inside = text.substr(open + 1, close - open - 1);
    const std::string_view name = trim(inside.substr(0, inside.find_first_of(":!")));
    // A number is a count in a regular expression, and two dots are the shell's range.
    if (name.empty() || (std::isalpha(name.front() & 0xff) == 0 && name.front() != '_')) continue;
    if (!std::ranges::all_of(name, is_of_parameter_name) || name.find("..") != std::string_view::npos) continue;
    const std::size_t start = open > 0 && text[open - 1] == '$' ? open - 1 : open;
    found.push_back({text.substr(start, close + 1 - start), name});
  }
  return found;
}

bool is_typo_of(std::string_view typed, std::string_view name) {
  return name.size() <= kLongestBracedName && edit_distance(lower_case(typed), lower_case(name)) <=
                                                  std::min<std::size_t>(std::max(typed.size(), name.size()) / 3, 2);
}

// Whether the braces, which point into the text, are a whole argument or all that follows its "=".
bool stands_alone(std::string_view braces, std::string_view text) {
  const auto start = static_cast<std::size_t>(braces.data() - text.data());
  const std::size_t end = start + braces.size();
  return (start == 0 || text[start - 1] == '=' || is_space(text[start - 1])) &&
         (end == text.size() || is_space(text[end]) || text[end] == ';');
}

std::string_view program_named_by(std::string_view word) { return word.substr(word.rfind('/') + 1); }

bool takes_braces(std::string_view word) { return std::ranges::count(kProgramsWithBraces, program_named_by(word)) > 0; }

class PlaceholderCheck {
 public:
  PlaceholderCheck(const Plan& plan, const std::function<void(std::string_view)>& warn)
      : warn_(warn), unused_(plan.unused_parameters()), known_(kOwnPlaceholders.begin(), kOwnPlaceholders.end()) {
    for (const Parameter& parameter : plan.parameters) known_.insert(parameter.name);
  }

  void check_command(const std::vector<std::string>& words) {
    bool has_own_braces = false;
    for (std::size_t i = 0; i < words.size(); ++i) {
      if (i >= 2 && words[i - 1] == "-c" && std::ranges::count(kShells, program_named_by(words[i - 2])) > 0) {
        check_shell_line(words[i]);
        continue;
      }
      const bool is_code = has_own_braces || words[i].find_first_of(" \t\n'\"(") != std::string::npos;
      for (const BracedName& braced : unfilled_in(words[i])) {
        if (!is_code && braced.is_bare()) check_in_plain_word(braced, words[i]);
      }
      has_own_braces |= takes_braces(words[i]);
    }
  }

  void check_shell_line(std::string_view line) {
    Placeholders unknown;
    for (const BracedName& braced : unfilled_in(line)) {
      if (braced.is_bare()) unknown.emplace(braced.name, "");
    }
    if (unknown.empty() || std::ranges::any_of(split(line, ' '), takes_braces)) return;
    for (const ShellPiece& piece : scan_shell_line(line, unknown)) {
      if (piece.placeholder != nullptr && piece.quoting == Quoting::none && !piece.precedes_redirection)
        check_in_plain_word({piece.text, piece.placeholder->first}, line);
    }
  }

  Result<> finish() const {
    if (!result_) return result_;
    if (!doubtful_.empty()) warn_(fmt::format("{} is no parameter, so it is passed on as it is", doubtful_));
    for (const std::string& name : unused_)
      warn_(fmt::format("the command has no {{{}}}, so that parameter only repeats it", name));
    return {};
  }

 private:
  // Even within code, braces are a mistake if they nearly name a parameter that would otherwise go unused.
  std::vector<BracedName> unfilled_in(std::string_view text) {
    std::vector<BracedName> found = find_braced_names(text);
    std::erase_if(found, [&](const BracedName& braced) { return braced.is_bare() && known_.contains(braced.name); });
    for (const BracedName& braced : found) {
      // "${SEED}" may well be a variable of the user's.
      const auto meant = std::ranges::find_if(unused_, [&](const std::string& name) {
        return braced.text.starts_with('$') ? braced.text == "${" + name + '}' : is_typo_of(braced.name, name);
      });
      if (meant != unused_.end()) refuse(braced, *meant);
    }
    for (const std::string& name : unused_) {
      const std::string unclosed = '{' + name;
      if (text.ends_with(unclosed)) refuse({unclosed, name}, name);
    }
    return found;
  }

  void check_in_plain_word(const BracedName& braced, std::string_view text) {
    const auto meant =
        std::ranges::find_if(kOwnPlaceholders, [&](std::string_view name) { return is_typo_of(braced.name, name); });
    if (meant != kOwnPlaceholders.end() || stands_alone(braced.text, text)) {
      refuse(braced, meant == kOwnPlaceholders.end() ? "" : *meant);
    } else if (doubtful_.empty()) {
      doubtful_ = braced.text;
    }
  }

  void refuse(const BracedName& braced, std::string_view meant) {
    if (!result_) return;
    const std::string hint = meant.empty() ? fmt::format("Give it values with -p {}=…", braced.name)
                                           : fmt::format("Did you mean {{{}}}?", meant);
    const std::string way_out =
        braced.is_bare() ? fmt::format("\nTo pass the braces on, add -p '{0}={{{0}}}'", braced.name) : "";
    result_ = bad_input("nothing would fill in {} in the command. {}{}", printable(braced.text), hint, way_out);
  }

  const std::function<void(std::string_view)>& warn_;
  std::vector<std::string> unused_;
  std::set<std::string_view> known_;
  std::string_view doubtful_;  // the first
  Result<> result_;
};

}  // namespace

Result<> check_placeholders(const Plan& plan, const std::function<void(std::string_view)>& warn) {
  PlaceholderCheck check(plan, warn);
  check.check_command(plan.command);
  for (const std::string& line : plan.shell_lines) check.check_shell_line(line);
  return check.finish();
}

}  // namespace gpuvane
