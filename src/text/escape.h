#pragma once

// Escapes printable text, so that whatever reads a report takes it as text and never as markup or a formula.

#include <string>
#include <string_view>

namespace gpuvane {

// For text within a line of Markdown, or in a cell of a Markdown table.
std::string escape_markdown(std::string_view text);

// For text that starts a block of Markdown, where it could also pass for a heading, a quotation or a list.
std::string escape_markdown_block(std::string_view text);

// For HTML and XML, in an element or a quoted attribute.
std::string escape_markup(std::string_view text);

// Puts an apostrophe before text that a spreadsheet would take for a formula.
std::string defuse_formula(std::string_view text);

// Defuses a formula, and quotes the cell if it holds a separator or a quotation mark.
std::string csv_cell(std::string_view text);

}  // namespace gpuvane
