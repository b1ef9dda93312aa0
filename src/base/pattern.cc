#include "base/pattern.h"

#include <algorithm>
#include <array>
#include <utility>

#include "base/text.h"
#include "base/units.h"

namespace gpuvane {
namespace {

constexpr std::size_t kMostPatternSteps = 2000;
constexpr int kDeepestPatternGroup = 64;

constexpr bool is_ascii(char c) { return static_cast<unsigned char>(c) < 0x80; }
constexpr bool is_ascii_letter(char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); }
constexpr bool is_word_character(char c) { return is_digit(c) || is_ascii_letter(c) || c == '_'; }

// The first character of a text that is not empty, with its UTF-8 continuation bytes.
std::string_view first_character(std::string_view text) {
  std::size_t size = 1;
  while (!is_ascii(text[0]) && size < std::min<std::size_t>(text.size(), 4) && (text[size] & 0xC0) == 0x80) ++size;
  return text.substr(0, size);
}

// `ranges` has the first and the last character of each range: "09az".
std::bitset<128> ascii_ranges(std::string_view ranges) {
  std::bitset<128> set;
  for (std::size_t i = 0; i + 1 < ranges.size(); i += 2) {
    for (int c = static_cast<unsigned char>(ranges[i]); c <= ranges[i + 1]; ++c) set.set(c);
  }
  return set;
}

struct NamedCharacters {
  std::string_view name;
  std::string_view ranges;
};

constexpr auto kNamedCharacters = std::to_array<NamedCharacters>({{"\\d", "09"},
                                                                  {"\\w", "09azAZ__"},
                                                                  {"\\s", "\t\r  "},
                                                                  {"[:digit:]", "09"},
                                                                  {"[:alpha:]", "azAZ"},
                                                                  {"[:alnum:]", "09azAZ"},
                                                                  {"[:space:]", "\t\r  "},
                                                                  {"[:blank:]", "\t\t  "}});

}  // namespace

// After an error it drops the rest of the text, which ends every loop.
class Pattern::Parser {
 public:
  explicit Parser(std::string_view text) : rest_(text) {}

  Result<Pattern> parse() {
    ignores_case_ = take("(?i)");
    pattern_.steps_ = alternatives(0);
    if (!rest_.empty()) refuse("a ) has no (");
    if (!error_.empty()) return bad_input("{}", error_);
    pattern_.steps_.push_back({Step::Kind::accept});
    for (Step& step : pattern_.steps_) {
      if (step.kind == Step::Kind::choice) step.index = static_cast<int>(pattern_.choices_++);
    }
    if (ignores_case_) pattern_.required_text_.clear();
    return std::move(pattern_);
  }

 private:
  using Steps = std::vector<Step>;

  struct Repeat {
    int least;
    std::optional<int> most;
  };

  void refuse(std::string_view why) {
    if (error_.empty()) error_ = why;
    rest_ = {};
  }

  bool take(std::string_view text) {
    if (!rest_.starts_with(text)) return false;
    rest_.remove_prefix(text.size());
    return true;
  }

  void append(Steps& steps, const Steps& more) {
    if (steps.size() + more.size() > kMostPatternSteps) return refuse("it is too large");
    steps.insert(steps.end(), more.begin(), more.end());
  }

  static int size_of(const Steps& steps) { return static_cast<int>(steps.size()); }

  Steps alternatives(int depth) {
    Steps steps = sequence(depth);
    while (take("|")) {
      const Steps second = sequence(depth);
      steps.insert(steps.begin(), {Step::Kind::choice, 1, size_of(steps) + 2});
      steps.push_back({Step::Kind::jump, size_of(second) + 1});
      append(steps, second);
      if (depth == 0) pattern_.required_text_.clear();
    }
    return steps;
  }

  Steps sequence(int depth) {
    Steps steps;
    std::string plain_run;
    while (!rest_.empty() && rest_[0] != '|' && rest_[0] != ')') {
      if (take_repeat()) refuse("a repeat such as * or + has nothing to repeat");
      if (rest_.empty()) break;
      std::string_view plain;
      const Steps one = atom(depth, plain);
      const auto repeat = take_repeat();
      append(steps, repeat ? repeated(one, *repeat, take("?")) : one);
      if (repeat || plain.empty()) plain_run.clear();
      if (!repeat) plain_run += plain;
      if (depth == 0 && plain_run.size() > pattern_.required_text_.size()) pattern_.required_text_ = plain_run;
    }
    return steps;
  }

  std::optional<Repeat> take_repeat() {
    if (take("*")) return Repeat{0, std::nullopt};
    if (take("+")) return Repeat{1, std::nullopt};
    if (take("?")) return Repeat{0, 1};
    // A brace that starts no count, as in JSON, stands for itself.
    const auto close = rest_.starts_with('{') ? rest_.find_first_not_of("0123456789,", 1) : std::string_view::npos;
    if (close == std::string_view::npos || close == 1 || rest_[close] != '}') return std::nullopt;
    const auto counts = split(rest_.substr(1, close - 1), ',');
    if (counts.size() > 2) return std::nullopt;
    const auto count = [](std::string_view digits) { return parse_integer<short>(digits).value_or(32767); };
    const Repeat repeat{counts.front().empty() ? 0 : count(counts.front()),
                        counts.back().empty() ? std::nullopt : std::optional<int>(count(counts.back()))};
    rest_.remove_prefix(close + 1);
    if (repeat.most.value_or(repeat.least) < repeat.least) refuse("a count such as {2,5} is the wrong way round");
    return repeat;
  }

  Steps repeated(const Steps& one, Repeat repeat, bool is_lazy) {
    const auto choice = [&](int again, int on) {
      return is_lazy ? Step{Step::Kind::choice, on, again} : Step{Step::Kind::choice, again, on};
    };
    Steps steps;
    for (int i = 0; i < repeat.least && error_.empty(); ++i) append(steps, one);
    for (int left = repeat.most ? *repeat.most - repeat.least : 1; left > 0 && error_.empty(); --left) {
      steps.push_back(choice(1, left * (size_of(one) + 1) + (repeat.most ? 0 : 1)));
      append(steps, one);
    }
    if (!repeat.most) steps.push_back({Step::Kind::jump, -size_of(one) - 1});
    return steps;
  }

  // Sets `plain` if the atom is a character that stands for itself.
  Steps atom(int depth, std::string_view& plain) {
    if (take("(")) return group(depth + 1);
    if (take("^")) return {{Step::Kind::line_start}};
    if (take("$")) return {{Step::Kind::line_end}};
    if (take("\\b")) return {{Step::Kind::word_edge}};
    if (take("\\B")) return {{Step::Kind::no_word_edge}};
    Characters set;
    bool is_inverted = true;
    if (take("[")) {
      is_inverted = take("^");
      read_brackets(set);
    } else if (!take(".")) {
      is_inverted = false;
      plain = read_member(set);
    }
    for (char c = 'a'; ignores_case_ && c <= 'z'; ++c) {
      if (set.ascii[c] || set.ascii[c - 'a' + 'A']) set.ascii.set(c).set(c - 'a' + 'A');
    }
    if (set.inverts_others) set.others.clear();
    if (is_inverted) set = {~set.ascii, set.others, !set.inverts_others};
    pattern_.sets_.push_back(std::move(set));
    return {{.kind = Step::Kind::character, .index = static_cast<int>(pattern_.sets_.size()) - 1}};
  }

  Steps group(int depth) {
    if (depth > kDeepestPatternGroup) refuse("its groups are nested too deeply");
    const bool captures = !take("?:");
    if (captures && !rest_.starts_with("?<=") && !rest_.starts_with("?<!") && (take("?P<") || take("?<"))) {
      rest_.remove_prefix(std::min(rest_.find('>'), rest_.size()));
      take(">");
    } else if (captures && rest_.starts_with('?')) {
      refuse("look-ahead, look-behind and flags other than a leading (?i) are not supported");
    }
    const bool is_first = captures && !std::exchange(pattern_.has_group_, true);
    Steps steps = alternatives(depth);
    if (!take(")")) refuse("a ( is not closed");
    if (is_first) {
      steps.insert(steps.begin(), {Step::Kind::open});
      steps.push_back({Step::Kind::close});
    }
    return steps;
  }

  void read_brackets(Characters& set) {
    do {
      if (rest_.empty()) return refuse("a [ is not closed");
      const std::string_view first = read_member(set);
      if (first.empty() || rest_.size() < 2 || rest_.starts_with("-]") || !take("-")) continue;
      const std::string_view last = read_member(set);
      if (last.empty() || !is_ascii(first[0]) || !is_ascii(last[0]) || last < first)
        return refuse("a range in [ ] must rise from one ASCII character to another");
      set.ascii |= ascii_ranges(std::string{first[0], last[0]});
    } while (!take("]"));
  }

  // Adds a class such as \d to the set, or else one character, which it returns.
  std::string_view read_member(Characters& set) {
    for (const auto& [name, ranges] : kNamedCharacters) {
      if (take(name)) {
        set.ascii |= ascii_ranges(ranges);
        return {};
      }
      if (name[0] == '\\' && take(std::string{'\\', static_cast<char>(name[1] - 'a' + 'A')})) {
        set.ascii |= ~ascii_ranges(ranges);
        set.inverts_others = true;
        return {};
      }
    }
    if (rest_.starts_with("[:")) refuse("of the named classes, it knows digit, alpha, alnum, space and blank");
    const std::string_view character = take("\\t") ? "\t" : take_plain_character();
    if (character.empty()) return {};
    if (is_ascii(character[0])) {
      set.ascii.set(character[0]);
    } else {
      set.others.emplace_back(character);
    }
    return character;
  }

  std::string_view take_plain_character() {
    if (take("\\") && (rest_.empty() || is_digit(rest_[0]) || is_ascii_letter(rest_[0])))
      refuse(fmt::format("\\{} is not supported", rest_.substr(0, 1)));
    const std::string_view character = rest_.empty() ? "" : first_character(rest_);
    rest_.remove_prefix(character.size());
    return character;
  }

  std::string_view rest_;
  std::string error_;
  bool ignores_case_ = false;
  Pattern pattern_;
};

class Pattern::Search {
 public:
  Search(const Pattern& pattern, std::string_view line)
      : pattern_(pattern), line_(line), tried_(pattern.choices_ * (line.size() + 1)) {}

  std::optional<Match> match_at(std::size_t start) {
    for (Attempt attempt{.position = start};; untried_.pop_back()) {
      while (pattern_.steps_[attempt.step].kind != Step::Kind::accept && advance(attempt)) {
      }
      if (pattern_.steps_[attempt.step].kind == Step::Kind::accept) {
        untried_.clear();
        // The next match may start here, and the choices that were made here did not fail.
        std::fill_n(tried_.begin() + attempt.position * pattern_.choices_, pattern_.choices_, false);
        return Match{line_.substr(attempt.open, attempt.close - attempt.open), attempt.position};
      }
      if (untried_.empty()) return std::nullopt;
      attempt = untried_.back();
    }
  }

 private:
  struct Attempt {
    int step = 0;
    std::size_t position = 0;
    std::size_t open = 0;
    std::size_t close = 0;
  };

  // Takes one step, unless it fails.
  bool advance(Attempt& attempt) {
    const Step& step = pattern_.steps_[attempt.step];
    if (!passes(step, attempt)) return false;
    attempt.step += step.next;
    return true;
  }

  bool passes(const Step& step, Attempt& attempt) {
    switch (step.kind) {
      case Step::Kind::character:
        return take_character(pattern_.sets_[step.index], attempt.position);
      case Step::Kind::choice: {
        const std::size_t choice = attempt.position * pattern_.choices_ + step.index;
        if (tried_[choice]) return false;
        tried_[choice] = true;
        untried_.push_back(attempt);
        untried_.back().step += step.other;
        return true;
      }
      case Step::Kind::open:
        attempt.open = attempt.close = attempt.position;
        return true;
      case Step::Kind::close:
        attempt.close = attempt.position;
        return true;
      case Step::Kind::line_start:
        return attempt.position == 0;
      case Step::Kind::line_end:
        return attempt.position == line_.size();
      case Step::Kind::word_edge:
      case Step::Kind::no_word_edge:
        return (is_word_at(attempt.position - 1) != is_word_at(attempt.position)) ==
               (step.kind == Step::Kind::word_edge);
      default:
        return true;
    }
  }

  bool is_word_at(std::size_t position) const { return position < line_.size() && is_word_character(line_[position]); }

  bool take_character(const Characters& set, std::size_t& position) const {
    if (position == line_.size()) return false;
    if (is_ascii(line_[position])) return set.ascii[line_[position++]];
    const std::string_view character = first_character(line_.substr(position));
    position += character.size();
    return (std::ranges::count(set.others, character) > 0) != set.inverts_others;
  }

  const Pattern& pattern_;
  std::string_view line_;
  std::vector<bool> tried_;  // by position, then by choice
  std::vector<Attempt> untried_;
};

Result<Pattern> Pattern::parse(std::string_view text) { return Parser(text).parse(); }

std::optional<Pattern::Match> Pattern::last_match(std::string_view line, std::size_t from, std::size_t until) const {
  if (line.find(required_text_, from) == std::string_view::npos) return std::nullopt;
  Search search(*this, line);
  std::optional<Match> last;
  for (std::size_t start = from; start < line.size();) {
    const auto match = search.match_at(start);
    if (match && match->end > until) break;
    if (match && match->end > start) {
      last = match;
      start = match->end;
    } else {
      start += is_ascii(line[start]) ? 1 : first_character(line.substr(start)).size();
    }
  }
  return last;
}

}  // namespace gpuvane
