#pragma once

#include <concepts>
#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

#include "base/time.h"

namespace gpuvane {

// The version of all JSON output. Keys may be added under the same number.
inline constexpr int kJsonSchema = 1;

// Appends JSON to a string as it goes. It builds no tree, because it runs for every sample, and building one would cost
// more than the sampling does.
class JsonWriter {
 public:
  enum class Layout { one_line, indented, tabbed };

  JsonWriter(std::string& out, Layout layout) : out_(out), layout_(layout) {}

  // Every function takes the key under which it writes. Inside an array, and for the outermost value, pass "".
  template <std::invocable Body>
  void object(std::string_view key, Body body) {
    open(key, '{');
    body();
    close('}');
  }

  template <typename Range, typename Each>
  void array(std::string_view key, const Range& items, Each each) {
    open(key, '[');
    for (const auto& item : items) each(item);
    close(']');
  }

  // An array with an object for each item.
  template <typename Range, typename Each>
  void objects(std::string_view key, const Range& items, Each each) {
    array(key, items, [&](const auto& item) { object("", [&] { each(item); }); });
  }

  // The outermost object of one of gpuvane's own formats, whose first member is always "schema".
  template <std::invocable Body>
  void document(Body body) {
    object("", [&] {
      integer("schema", kJsonSchema);
      body();
    });
  }

  // Always writes a string, even an empty one. The text must be valid UTF-8; control characters are escaped.
  void string(std::string_view key, std::string_view value);
  // For text that is empty when it is unknown, such as a GPU's UUID.
  void string_or_null(std::string_view key, std::string_view value);

  void null(std::string_view key) { literal(key, "null"); }

  // These write null for an absent value.
  void number(std::string_view key, std::optional<double> value);
  void exact(std::string_view key, std::optional<double> value);  // with every digit, however small it is
  void fixed(std::string_view key, double value);                 // always six decimals
  void integer(std::string_view key, std::integral auto value) { literal(key, std::to_string(value)); }
  void boolean(std::string_view key, std::optional<bool> value);
  void time(std::string_view key, std::optional<WallTime> value);
  void seconds(std::string_view key, std::optional<Duration> value);

 private:
  void open(std::string_view key, char bracket);
  void close(char bracket);
  void literal(std::string_view key, std::string_view json);
  void quote(std::string_view text);
  void new_line();

  std::string& out_;
  Layout layout_;
  std::size_t depth_ = 0;
  bool is_first_ = true;
};

// A whole document, indented for people to read. `write_members` is given the writer, after "schema" has been written.
template <std::invocable<JsonWriter&> Members>
std::string format_json_document(Members write_members) {
  std::string out;
  JsonWriter json(out, JsonWriter::Layout::indented);
  json.document([&] { write_members(json); });
  return out;
}

}  // namespace gpuvane
