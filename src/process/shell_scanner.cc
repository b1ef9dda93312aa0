#include "process/shell_scanner.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <optional>
#include <string>
#include <utility>

#include "base/text.h"

namespace gpuvane {
namespace {

constexpr std::string_view kWordBreaks = " \t\n;&|()<>`";

bool is_one_of(char c, std::string_view set) { return set.find(c) != std::string_view::npos; }
bool is_name_character(char c) { return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_'; }

// What the scanner can be inside of.
enum class Nest {
  commands,  // the whole line, ( ) or $( )
  backticks,
  double_quotes,
  single_quotes,
  ansi_c_quotes,  // $' '
  parameter,      // ${ }
  arithmetic,     // (( )), $(( )), or brackets within them
  subscript,      // the [ ] of an array, or $[ ]
  here_document,
  literal_here_document,
  comment,
};

struct NestLevel {
  Nest nest;
  int open_cases = 0;                     // within `case`, a ')' ends a pattern and not this level
  std::optional<std::size_t> test_start;  // where the open [[ is
  bool is_after_name = false;             // of a parameter, where a subscript or an operator can follow
  bool is_substring = false;              // ${name:offset:length}, in which both numbers are arithmetic

  bool holds_commands() const { return nest == Nest::commands || nest == Nest::backticks; }
  bool is_arithmetic() const { return nest == Nest::arithmetic || nest == Nest::subscript || is_substring; }
};

struct HereDocument {
  std::string delimiter;
  bool is_literal = false;
  bool strips_tabs = false;  // <<-
};

Quoting quoting_within(const NestLevel& level) {
  switch (level.nest) {
    case Nest::commands:
    case Nest::backticks:
      return Quoting::none;
    case Nest::parameter:
      return level.is_substring ? Quoting::arithmetic : Quoting::none;
    case Nest::double_quotes:
      return Quoting::double_quotes;
    case Nest::single_quotes:
      return Quoting::single_quotes;
    case Nest::ansi_c_quotes:
      return Quoting::ansi_c_quotes;
    case Nest::arithmetic:
    case Nest::subscript:
      return Quoting::arithmetic;
    case Nest::here_document:
    case Nest::literal_here_document:
      return Quoting::here_document;
    case Nest::comment:
      return Quoting::comment;
  }
  return Quoting::none;
}

// Whether the condition around `at`, in a [[ ]] that opens at `start`, has an operator that evaluates its operands.
bool is_in_numeric_condition(std::string_view text, std::size_t start, std::size_t at) {
  std::size_t end = text.size();
  for (const std::string_view closing : {" ]]", "\t]]", "\n]]"}) end = std::min(end, text.find(closing, at));
  for (const std::string_view separator : {"&&", "||"}) {
    if (const std::size_t before = text.rfind(separator, at); before != std::string_view::npos)
      start = std::max(start, before);
    end = std::min(end, text.find(separator, at));
  }
  constexpr auto kOperators = std::to_array<std::string_view>({"-eq", "-ne", "-lt", "-le", "-gt", "-ge", "-v"});
  std::string condition(text.substr(start, end - start));
  std::ranges::replace_if(condition, [](char c) { return is_one_of(c, kWordBreaks); }, ' ');
  return std::ranges::any_of(split(condition, ' '),
                             [&](std::string_view word) { return std::ranges::count(kOperators, word) > 0; });
}

// Whether the text from `start` to `end` is part of a variable's name, as in $LR_{v}, ${LR_{v}} or LR_{v}=1.
bool is_in_name(std::string_view text, std::size_t start, std::size_t end) {
  while (start > 0 && is_name_character(text[start - 1])) --start;
  while (end < text.size() && is_name_character(text[end])) ++end;
  const std::string_view before = text.substr(0, start);
  return before.ends_with('$') || before.ends_with("${") ||
         (text.substr(end).starts_with('=') && !text.substr(end).starts_with("=="));
}

class ShellScanner {
 public:
  // Adds the pieces of `text` to `pieces`.
  ShellScanner(std::string_view text, Nest outermost, const Placeholders& values, std::vector<ShellPiece>& pieces)
      : text_(text), values_(values), pieces_(pieces), levels_{NestLevel{outermost}} {}

  void run() {
    while (at_ < text_.size()) {
      if (!take_placeholder()) step();
    }
    at_ = text_.size();
    end_piece();
  }

 private:
  bool sees(std::string_view next) const { return text_.substr(at_).starts_with(next); }
  char ahead(std::size_t count) const { return at_ + count < text_.size() ? text_[at_ + count] : '\n'; }
  bool starts_word() const { return at_ == 0 || is_one_of(text_[at_ - 1], kWordBreaks); }
  bool sees_word(std::string_view word) const {
    return starts_word() && sees(word) && is_one_of(ahead(word.size()), kWordBreaks);
  }

  bool starts_command() const {
    const std::string_view before = text_.substr(0, text_.substr(0, at_).find_last_not_of(" \t") + 1);
    return before.empty() || is_one_of(before.back(), "\n;&|(){!`") || before.ends_with("do") ||
           before.ends_with("then") || before.ends_with("else");
  }

  // Both pass over the `length` characters that open or close the level.
  void enter(Nest nest, std::size_t length) {
    levels_.push_back({nest});
    at_ += length;
  }
  void leave(std::size_t length = 1) {
    if (levels_.size() > 1) levels_.pop_back();
    at_ += length;
  }

  // Makes a piece of the text that has been passed since the last one.
  void end_piece() {
    const bool is_literal = levels_.front().nest == Nest::literal_here_document;
    if (at_ > piece_start_) {
      pieces_.push_back({is_literal ? ShellPiece::Kind::literal_text : ShellPiece::Kind::code,
                         text_.substr(piece_start_, at_ - piece_start_)});
    }
    piece_start_ = at_;
  }

  ShellPiece& take_piece(ShellPiece::Kind kind, std::size_t length) {
    end_piece();
    pieces_.push_back({kind, text_.substr(at_, length)});
    piece_start_ = at_ += length;
    return pieces_.back();
  }

  bool take_placeholder() {
    const auto* const placeholder = placeholder_at(text_, at_, values_);
    if (placeholder == nullptr) return false;
    ShellPiece& piece = take_piece(ShellPiece::Kind::placeholder, placeholder->first.size() + 2);
    piece.placeholder = placeholder;
    piece.quoting = quoting_within(levels_.back());
    piece.follows_backslash = std::exchange(follows_backslash_, false);
    piece.precedes_redirection = levels_.back().holds_commands() && is_one_of(ahead(0), "<>");
    piece.may_be_arithmetic = may_be_arithmetic();
    piece.is_in_name = is_in_name(text_, at_ - piece.text.size(), at_);
    return true;
  }

  bool may_be_arithmetic() const {
    // The outer levels count too, because the output of $(echo {v}) can itself be an operand.
    return std::ranges::any_of(levels_, [&](const NestLevel& level) {
      return level.is_arithmetic() || (level.test_start && is_in_numeric_condition(text_, *level.test_start, at_ - 1));
    });
  }

  void step() {
    switch (levels_.back().nest) {
      case Nest::commands:
      case Nest::backticks:
        return step_in_commands();
      case Nest::double_quotes:
        return sees("\"") ? leave() : step_over_expansion();
      case Nest::single_quotes:
        return sees("'") ? leave() : step_over_character();
      case Nest::ansi_c_quotes:
        if (sees("\\")) return step_over_backslash();
        return sees("'") ? leave() : step_over_character();
      case Nest::parameter:
        return step_in_parameter();
      case Nest::arithmetic:
        return step_in_brackets('(', ')');
      case Nest::subscript:
        return step_in_brackets('[', ']');
      case Nest::here_document:
        return step_over_expansion();
      case Nest::literal_here_document:
        return step_over_character();
      case Nest::comment:
        return step_in_comment();
    }
  }

  void step_over_character() { ++at_; }

  void step_over_backslash() {
    follows_backslash_ = placeholder_at(text_, at_ + 1, values_) != nullptr;
    at_ += follows_backslash_ ? 1 : 2;
  }

  // For what is special even within double quotes.
  void step_over_expansion() {
    if (sees("\\")) return step_over_backslash();
    if (sees("`")) return enter(Nest::backticks, 1);
    if (sees("$((") && is_double_bracket(at_ + 1)) return enter_arithmetic(3);
    if (sees("$(")) return enter(Nest::commands, 2);
    if (sees("$[")) return enter(Nest::subscript, 2);
    if (sees("${")) return enter_parameter();
    at_ += sees("$$") ? 2 : 1;
  }

  void step_in_word() {
    if (sees("\"")) return enter(Nest::double_quotes, 1);
    if (sees("'")) return enter(Nest::single_quotes, 1);
    if (sees("$'")) return enter(Nest::ansi_c_quotes, 2);
    step_over_expansion();
  }

  // Tells ((1 + 2)) from nested subshells such as ((a); b), as bash does: by whether both brackets close together.
  bool is_double_bracket(std::size_t first) const {
    int depth = 1;
    for (std::size_t at = first + 2; at < text_.size(); ++at) {
      if (text_[at] == '(') ++depth;
      if (text_[at] == ')' && --depth == 0) return text_.substr(at).starts_with("))");
    }
    return true;
  }

  void enter_arithmetic(std::size_t length) {
    enter(Nest::arithmetic, length);
    enter(Nest::arithmetic, 0);  // one level for each bracket
  }

  void step_in_brackets(char opening, char closing) {
    if (ahead(0) == opening) return enter(levels_.back().nest, 1);
    return ahead(0) == closing ? leave() : step_in_word();
  }

  void enter_parameter() {
    enter(Nest::parameter, 2);
    levels_.back().is_after_name = true;
    if (is_one_of(ahead(0), "#!@*")) ++at_;
    while (is_name_character(ahead(0))) ++at_;
  }

  void step_in_parameter() {
    NestLevel& level = levels_.back();
    if (level.is_after_name && sees("[")) return enter(Nest::subscript, 1);
    if (std::exchange(level.is_after_name, false)) level.is_substring = sees(":") && !is_one_of(ahead(1), "-=?+");
    if (sees("}")) return leave();
    // In "${name:-it's}", the single quote is an ordinary character.
    const Nest outer = levels_[levels_.size() - 2].nest;
    const bool is_quoted = outer == Nest::double_quotes || outer == Nest::here_document;
    return is_quoted && sees("'") ? step_over_character() : step_in_word();
  }

  void step_in_comment() {
    const bool ends_backticks = sees("`") && levels_[levels_.size() - 2].nest == Nest::backticks;
    return sees("\n") || ends_backticks ? leave(0) : step_over_character();
  }

  void step_in_commands() {
    note_keyword();
    const NestLevel& level = levels_.back();
    if (sees("`") && level.nest == Nest::backticks) return leave();
    if (sees(")") && level.nest == Nest::commands && level.open_cases == 0) return leave();
    if (sees("((") && is_double_bracket(at_)) return enter_arithmetic(2);
    if (sees("(")) return enter(Nest::commands, 1);
    if (sees("[") && is_assigned_element()) return enter(Nest::subscript, 1);
    if (sees("#") && starts_word()) return enter(Nest::comment, 1);
    // A document within a document is not followed, which keeps the recursion one level deep.
    if (sees("<<") && levels_.front().nest == Nest::commands) return read_redirection();
    if (sees("\n")) return read_here_documents();
    step_in_word();
  }

  void note_keyword() {
    NestLevel& level = levels_.back();
    if (sees_word("case") && starts_command()) ++level.open_cases;
    if (sees_word("esac") && level.open_cases > 0) --level.open_cases;
    if (sees_word("[[")) level.test_start = at_;
    if (sees_word("]]")) level.test_start.reset();
  }

  // At the bracket of name[index]=value.
  bool is_assigned_element() const {
    const std::size_t end = text_.find_first_of("]\n", at_);
    return end != std::string_view::npos &&
           (text_.substr(end).starts_with("]=") || text_.substr(end).starts_with("]+="));
  }

  // At <<. The document itself starts on the next line.
  void read_redirection() {
    if (sees("<<<")) {
      at_ += 3;
      return;
    }
    HereDocument document{.strips_tabs = sees("<<-")};
    at_ += document.strips_tabs ? 3 : 2;
    while (is_one_of(ahead(0), " \t")) ++at_;
    std::size_t length = 0;
    for (char quote = 0; ahead(length) != '\n' && (quote != 0 || !is_one_of(ahead(length), kWordBreaks)); ++length) {
      const char c = ahead(length);
      if (c == quote || (quote == 0 && is_one_of(c, "'\"\\"))) {
        document.is_literal = true;
        quote = c == quote || c == '\\' ? '\0' : c;
      } else {
        document.delimiter += c;
      }
    }
    take_piece(document.is_literal ? ShellPiece::Kind::literal_delimiter : ShellPiece::Kind::code, length);
    documents_.push_back(std::move(document));
  }

  // At the end of a line, where the documents that it announced follow.
  void read_here_documents() {
    ++at_;
    for (const HereDocument& document : std::exchange(documents_, {})) {
      end_piece();
      const std::size_t end = find_delimiter(document);
      const Nest nest = document.is_literal ? Nest::literal_here_document : Nest::here_document;
      ShellScanner(text_.substr(at_, end - at_), nest, values_, pieces_).run();
      piece_start_ = at_ = end;
      if (at_ == text_.size()) continue;
      take_piece(document.is_literal ? ShellPiece::Kind::literal_delimiter : ShellPiece::Kind::code,
                 document.delimiter.size());
      at_ = std::min(at_ + 1, text_.size());
    }
  }

  // Where the delimiter stands on a line of its own, or else the end of the text.
  std::size_t find_delimiter(const HereDocument& document) const {
    for (std::size_t start = at_; start < text_.size();) {
      const std::size_t end = std::min(text_.find('\n', start), text_.size());
      if (document.strips_tabs) start = std::min(text_.find_first_not_of('\t', start), end);
      if (text_.substr(start, end - start) == document.delimiter) return start;
      start = end + 1;
    }
    return text_.size();
  }

  std::string_view text_;
  const Placeholders& values_;
  std::vector<ShellPiece>& pieces_;
  std::vector<NestLevel> levels_;
  std::vector<HereDocument> documents_;  // announced on this line
  std::size_t at_ = 0;
  std::size_t piece_start_ = 0;
  bool follows_backslash_ = false;
};

}  // namespace

std::vector<ShellPiece> scan_shell_line(std::string_view line, const Placeholders& values) {
  std::vector<ShellPiece> pieces;
  ShellScanner(line, Nest::commands, values, pieces).run();
  return pieces;
}

}  // namespace gpuvane
