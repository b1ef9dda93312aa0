#include "process/shell_line.h"

#include <algorithm>
#include <cctype>
#include <iterator>

#include "base/text.h"
#include "process/shell_quote.h"
#include "process/shell_scanner.h"

namespace gpuvane {
namespace {

constexpr std::string_view kValueVariable = "GPUVANE_VALUE";
constexpr const char* kNeverSetVariable = "GPUVANE_REFUSED";
constexpr std::string_view kDocumentEnd = "GPUVANE_END_OF_DOCUMENT";

// GPUVANE_VALUE_lr. A name with '-' or '.' cannot be part of a variable's, so it is replaced by its position.
std::string variable_for(const std::string& name, const Placeholders& values) {
  if (name.find_first_of("-.") == std::string::npos) return fmt::format("{}_{}", kValueVariable, name);
  return fmt::format("{}{}", kValueVariable, std::distance(values.begin(), values.find(name)));
}

bool can_be_written_out(const ShellPiece& piece) {
  const std::string& value = piece.placeholder->second;
  const auto is_allowed = [&](char c) {
    return is_digit(c) || (piece.is_in_name && !piece.may_be_arithmetic &&
                           (c == '_' || std::isalpha(static_cast<unsigned char>(c)) != 0));
  };
  return !value.empty() && std::ranges::all_of(value, is_allowed) && !piece.follows_backslash &&
         value.find(kValueVariable) == std::string::npos && !piece.precedes_redirection;
}

// In arithmetic, bash evaluates what a variable holds, and a value such as a[$(command)] would
// run. So would a value that names the variable of such a value.
bool is_safe_in_arithmetic(std::string_view value) {
  return value.find_first_of("[]$`<>=") == std::string_view::npos &&
         value.find(kValueVariable) == std::string_view::npos;
}

// Makes an expansion such as ${NAME} give one literal word at a place with this quoting.
std::string quote_expansion(const std::string& expansion, Quoting quoting) {
  switch (quoting) {
    case Quoting::none:
      return '"' + expansion + '"';
    case Quoting::single_quotes:
      return "'\"" + expansion + "\"'";
    case Quoting::ansi_c_quotes:
      return "'\"" + expansion + "\"$'";
    case Quoting::double_quotes:
    case Quoting::here_document:
    case Quoting::arithmetic:
    case Quoting::comment:
      break;
  }
  return expansion;
}

std::string refer_to_value(const ShellPiece& piece, const Placeholders& values, EnvironmentChanges& environment) {
  const auto& [name, value] = *piece.placeholder;
  if (can_be_written_out(piece)) return value;
  std::string expansion;
  if (piece.may_be_arithmetic && !is_safe_in_arithmetic(value)) {
    // ${NAME?text} ends the shell with that text if the variable is not set.
    environment[kNeverSetVariable].reset();
    expansion =
        fmt::format("${{{}?the value of {} is used in arithmetic but is not a number}}", kNeverSetVariable, name);
  } else {
    const std::string variable = variable_for(name, values);
    environment[variable] = value;
    expansion = "${" + variable + '}';
  }
  // A backslash before the placeholder is doubled, or it would escape the first character of the reference.
  return (piece.follows_backslash ? "\\" : "") + quote_expansion(expansion, piece.quoting);
}

// A reference would not be expanded in a here-document with a quoted delimiter. So the delimiter is replaced by an
// unquoted one, and the document's own text is escaped to stay as it was.
std::string escape_for_here_document(std::string_view text) {
  std::string escaped;
  for (const char c : text) {
    if (c == '\\' || c == '$' || c == '`') escaped += '\\';
    escaped += c;
  }
  return escaped;
}

std::string show_value(const ShellPiece& piece) {
  const std::string& value = piece.placeholder->second;
  std::string word = quote_command({value});
  if (word == value) return word;
  switch (piece.quoting) {
    case Quoting::none:
    case Quoting::arithmetic:
      break;
    case Quoting::double_quotes:
      word = '"' + word + '"';
      break;
    case Quoting::single_quotes:
      word = '\'' + word + '\'';
      break;
    case Quoting::ansi_c_quotes:
      word = '\'' + word + "$'";
      break;
    case Quoting::here_document:
      return value;
    case Quoting::comment:
      std::ranges::replace(word, '\n', ' ');
      break;
  }
  return (piece.follows_backslash ? "\\" : "") + word;
}

}  // namespace

ShellLine fill_shell_line(std::string_view line, const Placeholders& values) {
  const std::vector<ShellPiece> pieces = scan_shell_line(line, values);
  // If no reference is needed, the here-documents can stay as the user wrote them.
  const bool has_references = std::ranges::any_of(
      pieces, [](const ShellPiece& piece) { return piece.placeholder != nullptr && !can_be_written_out(piece); });
  ShellLine filled;
  for (const ShellPiece& piece : pieces) {
    switch (piece.kind) {
      case ShellPiece::Kind::code:
        filled.text += piece.text;
        break;
      case ShellPiece::Kind::placeholder:
        filled.text += refer_to_value(piece, values, filled.environment);
        break;
      case ShellPiece::Kind::literal_text:
        filled.text += has_references ? escape_for_here_document(piece.text) : std::string(piece.text);
        break;
      case ShellPiece::Kind::literal_delimiter:
        filled.text += has_references ? kDocumentEnd : piece.text;
        break;
    }
  }
  return filled;
}

std::string show_shell_line(std::string_view line, const Placeholders& values) {
  std::string shown;
  for (const ShellPiece& piece : scan_shell_line(line, values))
    shown += piece.placeholder != nullptr ? show_value(piece) : std::string(piece.text);
  return shown;
}

}  // namespace gpuvane
