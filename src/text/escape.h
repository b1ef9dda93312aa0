#pragma once

// Keeps printable text from meaning anything to whatever reads a report.

#include <string>
#include <string_view>

namespace gpuvane {

// Within a line of Markdown, or a cell of its tables.
std::string escape_markdown(std::string_view text);

// The same where it starts a block, and so could pass for a heading, a quotation or a list.
std::string escape_markdown_block(std::string_view text);

// For HTML and XML, in an element or a quoted attribute.
std::string escape_markup(std::string_view text);

// With an apostrophe before it if a spreadsheet would take it for a formula.
std::string defuse_formula(std::string_view text);

// The same, and quoted if need be.
std::string csv_cell(std::string_view text);

}  // namespace gpuvane
