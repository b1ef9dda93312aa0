#include "importers/json/json_text.h"

#include "base/text.h"

namespace gpuvane::importers {
namespace {

constexpr int kMaxDepth = 64;
constexpr std::size_t kMaxObjectBytes = std::size_t{32} << 20;
// Once parsed, a value of two characters takes up to 150 bytes of memory, so the number of values is limited too. A
// status with 65,536 processes has 850,000.
constexpr std::size_t kMaxValues = 1'000'000;

// The position of the quotation mark that ends a string, or one past the line.
std::size_t end_of_string(std::string_view line, std::size_t at) {
  while (at < line.size() && line[at] != '"') at += line[at] == '\\' ? 2 : 1;
  return at;
}

}  // namespace

Result<std::string_view> JsonText::append(std::string_view line) {
  std::size_t size = 0;
  while (size < line.size()) {
    const char c = line[size++];
    count_values(c);
    if (c == '"') size = end_of_string(line, size) + 1;
    if ((c == '{' || c == '[') && ++depth_ > kMaxDepth)
      return bad_input("JSON is nested deeper than the limit of {}", kMaxDepth);
    if ((c == '}' || c == ']') && --depth_ == 0) break;
  }
  text_ += line.substr(0, size);
  if (text_.size() > kMaxObjectBytes) return bad_input("a JSON object is larger than the limit of 32 MiB");
  if (values_ > kMaxValues) return bad_input("a JSON object holds more than the limit of 1,000,000 values");
  if (size <= line.size()) return line.substr(size);
  // The line ended inside a string. A line end there makes the parser fail. Without it, the parser would take the next
  // line's strings for structure, which the limits above have not counted.
  text_ += '\n';
  is_torn_ = true;
  return "";
}

void JsonText::clear() {
  text_.clear();
  depth_ = 0;
  values_ = 0;
  expects_value_ = true;
  is_torn_ = false;
}

void JsonText::count_values(char c) {
  if (is_space(c)) return;
  if (expects_value_ && c != '}' && c != ']') ++values_;
  expects_value_ = c == '{' || c == '[' || c == ',';
}

}  // namespace gpuvane::importers
