#pragma once

// Finds the placeholders in a bash command, and what kind of quotes each stands in.
//
// This is not a full parser, and can be wrong about unusual syntax. shell_line.h keeps values out of the command's
// text, so a mistake here can split a value into words or leave it unexpanded, but does not turn it into code.

#include <string_view>
#include <vector>

#include "process/placeholders.h"

namespace gpuvane {

enum class Quoting { none, double_quotes, single_quotes, ansi_c_quotes, here_document, arithmetic, comment };

struct ShellPiece {
  enum class Kind {
    code,
    placeholder,
    // These two are for a here-document with a quoted delimiter, as in <<'END', in which the shell expands nothing.
    literal_text,
    literal_delimiter,  // the word after <<, or the one that ends the document
  };

  Kind kind = Kind::code;
  std::string_view text;

  // The rest are for a placeholder.
  const Placeholders::value_type* placeholder = nullptr;
  Quoting quoting = Quoting::none;
  bool follows_backslash = false;
  bool precedes_redirection = false;  // as in {n}>file, where digits would be taken for a descriptor
  bool may_be_arithmetic = false;     // bash may evaluate what stands here as an expression
  bool is_in_name = false;            // of a variable, as in $LR_{v} or LR_{v}=1
};

// The pieces, put together, are the line. They point into both arguments.
std::vector<ShellPiece> scan_shell_line(std::string_view line, const Placeholders& values);

}  // namespace gpuvane
