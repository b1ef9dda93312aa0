#pragma once

// Regular expressions in the notation of Python and Perl, for searching text that a job wrote.
//
// Neither library at hand will do: std::regex overflows the stack on a long line, and regcomp() has no \d and no lazy
// repeats. This one backtracks, but never tries a choice twice at one position, so its time is linear in the text. The
// price is that it has no back-references and no look-around.

#include <bitset>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"

namespace gpuvane {

class Pattern {
 public:
  static Result<Pattern> parse(std::string_view text);

  struct Match {
    std::string_view group;  // the first; empty if it took no part
    std::size_t end;
  };

  // Goes through the matches from position `from` on, which do not overlap, and gives the last that ends by `until`.
  std::optional<Match> last_match(std::string_view line, std::size_t from = 0,
                                  std::size_t until = std::string_view::npos) const;

  bool has_group() const { return has_group_; }

  // Text that every match contains. It may be empty.
  const std::string& required_text() const { return required_text_; }

 private:
  class Parser;
  class Search;

  struct Characters {
    std::bitset<128> ascii;
    std::vector<std::string> others;  // in UTF-8
    bool inverts_others = false;
  };

  struct Step {
    enum class Kind { character, choice, jump, open, close, line_start, line_end, word_edge, no_word_edge, accept };

    Kind kind;
    int next = 1;   // relative to this step
    int other = 0;  // of a choice: where to go if `next` fails
    int index = 0;  // of a character, in `sets_`; of a choice, among the choices
  };

  std::vector<Step> steps_;
  std::vector<Characters> sets_;
  std::size_t choices_ = 0;
  bool has_group_ = false;
  std::string required_text_;
};

}  // namespace gpuvane
