// Completion in bash, zsh and fish. Their scripts know no command: they ask `gpuvane complete -- WORDS...`.
//
// The last word is the one being typed. The first line of the answer says what the shell should offer: "files",
// "directories", "users", "command" (what follows "--" is a command line of its own), or "words". Those follow, one a
// line, each with a tab and its meaning.

#include "analysis/findings/finding.h"
#include "base/text.h"
#include "cli/command.h"
#include "cli/console.h"
#include "model/field.h"

namespace gpuvane {
namespace {

// bash splits "--format=json" into three words, so the script drops the "=". It stays on the command line itself.
constexpr std::string_view kBashCompletion = R"sh(_gpuvane() {
  local typed=${COMP_WORDS[COMP_CWORD]#=} words=() answer i
  for ((i = 1; i < COMP_CWORD; i++)); do [[ ${COMP_WORDS[i]} == = ]] || words+=("${COMP_WORDS[i]}"); done
  mapfile -t answer < <("${1/#\~/$HOME}" complete -- "${words[@]}" "$typed" 2>/dev/null)
  COMPREPLY=()
  case ${answer[0]-} in
    words) COMPREPLY=("${answer[@]:1}"); COMPREPLY=("${COMPREPLY[@]%%$'\t'*}") ;;
    files) compopt -o default ;;
    directories) compopt -o dirnames ;;
    users) mapfile -t COMPREPLY < <(compgen -u -- "$typed") ;;
    command)
      for ((i = 1; i < COMP_CWORD; i++)); do [[ ${COMP_WORDS[i]} == -- ]] && break; done
      if declare -F _command_offset >/dev/null; then
        _command_offset $((i + 1))
      else
        compopt -o default
        ((i + 1 < COMP_CWORD)) || mapfile -t COMPREPLY < <(compgen -c -- "$typed")
      fi
      ;;
  esac
}
complete -F _gpuvane gpuvane
)sh";

constexpr std::string_view kZshCompletion = R"sh(#compdef gpuvane
_gpuvane() {
  local -a answer
  answer=("${(@f)$(${~words[1]} complete -- "${(@Q)words[2,CURRENT-1]}" "$PREFIX" 2>/dev/null)}")
  [[ $answer[1] == (words|command) ]] || compset -P '--[^=]#='
  case $answer[1] in
    words) answer=("${(@)answer[2,-1]/$'\t'/:}"); _describe -t words word answer ;;
    files) _files ;;
    directories) _files -/ ;;
    users) _users ;;
    command)
      local dashes=${words[(i)--]}
      shift dashes words
      (( CURRENT -= dashes ))
      _normal
      ;;
  esac
}
if [[ $zsh_eval_context[-1] == loadautofunc ]]; then _gpuvane "$@"; else compdef _gpuvane gpuvane; fi
)sh";

constexpr std::string_view kFishCompletion = R"sh(function __gpuvane_complete
    set -l words (commandline -opc)
    set -l typed (commandline -ct)
    set -l program (string replace -r '^~' $HOME -- $words[1])
    set -l answer ($program complete -- $words[2..] "$typed" 2>/dev/null)
    switch "$answer[1]"
        case words
            string join \n -- $answer[2..]
        case files
            complete -C "__gpuvane_files $typed"
        case directories
            __fish_complete_directories "$typed" ''
        case users
            __fish_complete_users
        case command
            set -e words[1..(contains -i -- -- $words)]
            complete -C (string join ' ' -- (string escape -- $words) "$typed")
    end
end
complete -c gpuvane -f -a '(__gpuvane_complete)'
)sh";

// Collects the completions, keeping only those that begin with what has been typed.
class Completions {
 public:
  explicit Completions(std::string_view typed) : typed_(typed) {}

  // Completes only what follows the last of these characters, as after the comma of a list. What comes before it is put
  // in front of each completion.
  void keep_through(std::string_view separators) { kept_ = typed_.substr(0, typed_.find_last_of(separators) + 1); }

  void add(std::string_view word, std::string_view meaning = "") {
    if (word.starts_with(typed_.substr(kept_.size())))
      text_ += fmt::format("{}{}{}{}\n", kept_, word, meaning.empty() ? "" : "\t", meaning);
  }

  void add_choices(std::string_view choices) {
    if (choices.find('|') == std::string_view::npos) return;
    for (const std::string_view choice : split(choices, '|')) add(choice);
  }

  bool empty() const { return text_.empty(); }
  std::string answer() const { return "words\n" + text_; }

 private:
  std::string_view typed_;
  std::string_view kept_;
  std::string text_;
};

// `kind` is the name that the help gives the value, such as "FILE" or "text|json".
std::string complete_value(std::string_view kind, Completions completions) {
  if (kind.starts_with("FILE")) return "files\n";
  if (kind == "DIR") return "directories\n";
  if (kind == "USER") return "users\n";
  completions.keep_through("=,");
  if (kind == "FIELDS") {
    completions.add("all");
    for (const FieldInfo& field : kGpuFieldTable) completions.add(field.name, field.description);
  } else if (kind == "CHECKS") {
    for (const std::string_view finding : all_kind_names()) completions.add(finding);
  }
  completions.add_choices(kind);
  return completions.answer();
}

std::string complete_argument(const Command& command, std::span<const std::string> before, std::string_view typed) {
  if (command.wraps_a_command && std::ranges::count(before, "--") > 0) return "command\n";
  const Option* awaited = nullptr;
  int operands = 0;
  for (const std::string& word : before) {
    if (awaited == nullptr && !word.starts_with('-')) ++operands;
    awaited = awaited == nullptr ? command.option_awaiting_value(word) : nullptr;
  }
  if (const auto sign = typed.find('='); awaited == nullptr && sign != std::string_view::npos)
    awaited = command.option_awaiting_value(typed.substr(0, sign));
  Completions completions(typed);
  if (awaited != nullptr) return complete_value(awaited->value, completions);

  if (!typed.starts_with('-') && operands < command.operands.most) {
    if (operands == 0) completions.add_choices(command.operands.choices);
    return completions.empty() ? complete_value(command.operands.name, completions) : completions.answer();
  }
  for (const Option& option : command.options) {
    if (option.is_listed()) completions.add(fmt::format("--{}", option.name), option.help);
  }
  completions.add("--help", "List the options, with examples");
  return completions.answer();
}

Result<int> complete_main(const Arguments& arguments) {
  if (arguments.command.empty()) return bad_input("the words to complete must follow `--`");
  const std::vector<Command> commands = all_commands();
  const std::string& typed = arguments.command.back();
  const auto before = std::span(arguments.command).first(arguments.command.size() - 1);
  const std::string& first = arguments.command.front();
  if (first.starts_with('-')) {
    const bool may_be_version = before.empty() && std::string_view("--version").starts_with(typed);
    return print(complete_argument(commands.front(), before, typed) +
                 (may_be_version ? "--version\tGive the version and the commit\n" : ""));
  }
  Completions completions(typed);
  for (const Command& command : commands) {
    if (!command.is_listed()) continue;
    if (before.empty() || (before.size() == 1 && first == "help")) {
      completions.add(command.name, command.summary);
    } else if (command.name == first) {
      return print(complete_argument(command, before.subspan(1), typed));
    }
  }
  return print(completions.answer());
}

Result<int> completion_main(const Arguments& arguments) {
  const std::string& shell = arguments.operands.front();
  if (shell == "bash") return print(kBashCompletion);
  if (shell == "zsh") return print(kZshCompletion);
  if (shell == "fish") return print(kFishCompletion);
  return bad_input("there is no completion for '{}', only for bash, zsh and fish", printable(shell));
}

}  // namespace

Command completion_command() {
  return {.name = "completion",
          .summary = "Print the script that lets a shell complete commands, options and values",
          .examples =
              "  eval \"$(gpuvane completion bash)\"    # in ~/.bashrc\n"
              "  eval \"$(gpuvane completion zsh)\"     # in ~/.zshrc, after compinit\n"
              "  gpuvane completion fish | source     # in config.fish\n",
          .operands = {"SHELL", "bash, zsh or fish", 1, 1, "bash|zsh|fish"},
          .run = completion_main};
}

Command complete_command() { return {.name = "complete", .wraps_a_command = true, .run = complete_main}; }

}  // namespace gpuvane
