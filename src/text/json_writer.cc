#include "text/json_writer.h"

#include <cmath>

#include <fmt/format.h>

#include "base/units.h"

namespace gpuvane {

void JsonWriter::string(std::string_view key, std::string_view value) {
  literal(key, "");
  quote(value);
}

void JsonWriter::string_or_null(std::string_view key, std::string_view value) {
  if (value.empty()) return literal(key, "null");
  string(key, value);
}

void JsonWriter::number(std::string_view key, std::optional<double> value) {
  literal(key, value && std::isfinite(*value) ? format_number(*value, 6) : "null");
}

void JsonWriter::exact(std::string_view key, std::optional<double> value) {
  literal(key, value && std::isfinite(*value) ? fmt::to_string(*value) : "null");
}

void JsonWriter::fixed(std::string_view key, double value) { literal(key, fmt::format("{:f}", value)); }

void JsonWriter::boolean(std::string_view key, std::optional<bool> value) {
  if (!value) return literal(key, "null");
  literal(key, *value ? "true" : "false");
}

void JsonWriter::time(std::string_view key, std::optional<WallTime> value) {
  string_or_null(key, value ? format_utc(*value) : "");
}

void JsonWriter::seconds(std::string_view key, std::optional<Duration> value) {
  number(key, value ? std::optional(to_seconds(*value)) : std::nullopt);
}

void JsonWriter::open(std::string_view key, char bracket) {
  literal(key, {&bracket, 1});
  ++depth_;
  is_first_ = true;
}

void JsonWriter::close(char bracket) {
  --depth_;
  if (!is_first_) new_line();
  out_ += bracket;
  is_first_ = false;
  if (depth_ == 0) out_ += '\n';
}

void JsonWriter::literal(std::string_view key, std::string_view json) {
  if (!is_first_) out_ += layout_ == Layout::one_line ? ", " : ",";
  is_first_ = false;
  if (depth_ > 0) new_line();
  if (!key.empty()) {
    quote(key);
    out_ += ": ";
  }
  out_ += json;
}

void JsonWriter::quote(std::string_view text) {
  out_ += '"';
  for (const char c : text) {
    if (const auto code = static_cast<unsigned char>(c); code < ' ' || c == '\x7f') {
      out_ += fmt::format("\\u{:04x}", code);
      continue;
    }
    if (c == '"' || c == '\\') out_ += '\\';
    out_ += c;
  }
  out_ += '"';
}

void JsonWriter::new_line() {
  if (layout_ == Layout::indented) out_.append("\n").append(2 * depth_, ' ');
  if (layout_ == Layout::tabbed) out_.append("\n").append(depth_, '\t');
}

}  // namespace gpuvane
