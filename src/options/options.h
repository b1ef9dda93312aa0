#pragma once

// Options as text, whether from a command line, a configuration file or Python's keywords, and their conversion.

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include <fmt/ranges.h>

#include "base/error.h"
#include "base/text.h"

namespace gpuvane {

// What the user asked for, with the configuration files' defaults filled in.
struct Arguments {
  struct Setting {
    std::string value;
    std::string origin;               // for errors: "--interval", or the key and its file
    std::vector<std::string> values;  // of an option that repeats, one by one
    bool is_default = false;          // from the configuration
    bool is_suggested = false;        // from suggest()
  };

  std::map<std::string, Setting, std::less<>> settings;  // by the option's long name
  std::vector<std::string> operands;
  std::vector<std::string> command;  // what follows "--"

  std::optional<std::string> text(std::string_view name) const {
    const auto found = settings.find(name);
    return found == settings.end() ? std::nullopt : std::optional(found->second.value);
  }

  bool flag(std::string_view name) const { return text(name) == "true"; }

  // Each value of an option that repeats.
  std::vector<std::string> values(std::string_view name) const {
    const auto found = settings.find(name);
    return found == settings.end() ? std::vector<std::string>() : found->second.values;
  }

  // Whether the option was given for this call. One that is only in the configuration gives way to a rival option, and
  // is no mistake where it does not apply.
  bool was_given(std::string_view name) const {
    const auto found = settings.find(name);
    return found != settings.end() && !found->second.is_default;
  }

  // Sets an option unless a flag has. This is for a source that ranks between flags and the configuration, such as a
  // sweep's file.
  void suggest(const std::string& name, Setting setting) {
    setting.is_suggested = true;
    if (!was_given(name)) settings[name] = std::move(setting);
  }
};

// Converts options one after another and keeps the first error, so that a command need check only once.
class OptionReader {
 public:
  explicit OptionReader(const Arguments& arguments) : arguments_(arguments) {}

  // `parse` takes the text and gives a Result. If the option was not given, `target` keeps its value.
  template <typename Target, typename Parser>
  void read(std::string_view name, Target& target, Parser parse) {
    const auto found = arguments_.settings.find(name);
    if (found == arguments_.settings.end() || !result_) return;
    if (auto parsed = parse(found->second.value)) {
      target = std::move(*parsed);
    } else {
      result_ = bad_input("{}: {}", found->second.origin, parsed.error().message);
    }
  }

  template <typename Choice>
  void choose(std::string_view name, Choice& target,
              std::type_identity_t<std::initializer_list<std::pair<std::string_view, Choice>>> choices) {
    read(name, target, [&](std::string_view text) -> Result<Choice> {
      std::vector<std::string_view> words;
      for (const auto& [word, choice] : choices) {
        if (word == text) return choice;
        words.push_back(word);
      }
      return bad_input("'{}' is not one of {}", printable(text), fmt::join(words, ", "));
    });
  }

  const Result<>& result() const { return result_; }

 private:
  const Arguments& arguments_;
  Result<> result_;
};

struct Option {
  std::string_view name;   // "interval"
  std::string_view value;  // as the help calls it, which tells completion too: "FILE", "text|json"; empty for a flag
  std::string_view help;   // without one, it is not listed
  char letter = 0;
  bool repeats = false;  // its values are joined with commas; otherwise the last one counts

  bool is_listed() const { return !help.empty(); }
  bool operator==(const Option&) const = default;
};

}  // namespace gpuvane
