#include "cli/option_words.h"

#include <getopt.h>

#include <algorithm>

#include "base/text.h"

namespace gpuvane {
namespace {

// A command's options in the form that getopt_long() takes.
class GetoptTables {
 public:
  explicit GetoptTables(const Command& command) : options_(command.options) {
    for (const Option& declared : options_) names_.emplace_back(declared.name);
    for (std::size_t i = 0; i < options_.size(); ++i) {
      const bool is_flag = options_[i].value.empty();
      if (options_[i].letter != 0) letters_.append(1, options_[i].letter).append(is_flag ? "" : ":");
      // A flag may be given a value too, as in --quiet=false.
      long_options_.push_back({names_[i].c_str(), is_flag ? optional_argument : required_argument, nullptr,
                               kFirstLongCode + static_cast<int>(i)});
    }
    long_options_.push_back({"help", optional_argument, nullptr, 'h'});
    long_options_.push_back({});
  }

  int next_code(const std::vector<char*>& argv) const {
    return getopt_long(static_cast<int>(argv.size()) - 1, argv.data(), letters_.c_str(), long_options_.data(), nullptr);
  }

  const Option& option_of(int code) const {
    if (code >= kFirstLongCode) return options_[code - kFirstLongCode];
    return *std::ranges::find(options_, static_cast<char>(code), &Option::letter);
  }

 private:
  static constexpr int kFirstLongCode = 256;  // above every letter

  const std::vector<Option>& options_;
  std::vector<std::string> names_;  // copies that end in a NUL
  std::vector<::option> long_options_;
  std::string letters_ = "+:h";  // "+" keeps the words in order, and ":" leaves all messages to us
};

// A negative number and a text such as "--- epoch 1 ---" are operands, although they start with a dash.
bool looks_like_option(std::string_view word) {
  if (!word.starts_with('-')) return false;
  const bool is_long = word.starts_with("--");
  const std::string_view name = word.substr(is_long ? 2 : 1);
  if (name.empty() || name.front() == '-' || name.front() == '!' || is_space(name.front())) return false;
  const std::string_view after_point = name.substr(name.starts_with('.') ? 1 : 0);
  return is_long || after_point.empty() || !is_digit(after_point.front());
}

// Unknown options are kept from getopt_long(). It would accept an abbreviation, whose meaning could change with each
// option that a release adds, and it would read a mistyped "-lenght" letter by letter, finding -h in it.
bool is_unknown_option(const Command& command, std::string_view word) {
  if (!word.starts_with("--"))
    return word[1] != 'h' && std::ranges::count(command.options, word[1], &Option::letter) == 0;
  const std::string_view name = word.substr(2, word.find('=') - 2);
  return name != "help" && command.find_option(name) == nullptr;
}

void record_option(int code, const GetoptTables& tables, OptionWords& sorted) {
  if (code == 'h') {
    sorted.asks_for_help = true;
  } else if (code == '?') {
    sorted.refused.push_back({'-', static_cast<char>(optopt)});
  } else if (code == ':') {
    sorted.lacks_value = &tables.option_of(optopt);
  } else {
    sorted.values[tables.option_of(code).name].emplace_back(optarg != nullptr ? optarg : "true");
  }
}

}  // namespace

OptionWords sort_option_words(const Command& command, std::vector<std::string> words) {
  words.emplace(words.begin(), "gpuvane");
  std::vector<char*> argv(words.size() + 1);
  std::ranges::transform(words, argv.begin(), [](std::string& word) { return word.data(); });
  const GetoptTables tables(command);

  OptionWords sorted;
  bool options_have_ended = false;
  for (optind = 1; optind < std::ssize(words);) {
    std::string& word = words[optind];
    if (word == "--" && !options_have_ended) {
      options_have_ended = true;
    } else if (options_have_ended || !looks_like_option(word)) {
      (std::ssize(sorted.operands) < command.operands.most ? sorted.operands : sorted.refused).push_back(word);
    } else if (is_unknown_option(command, word)) {
      sorted.refused.push_back(word);
    } else {
      // "--format= json" takes the next word, and "--format=" at the end lacks its value.
      if (word.starts_with("--") && word.find('=') == word.size() - 1) word.pop_back();
      record_option(tables.next_code(argv), tables, sorted);  // which moves optind past the words that it has used
      continue;
    }
    ++optind;
  }
  return sorted;
}

}  // namespace gpuvane
