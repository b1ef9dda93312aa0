#pragma once

#include <concepts>
#include <optional>
#include <string>
#include <string_view>

#include "base/time.h"

namespace gpuvane {

// The version of all JSON output. Keys may be added under the same number.
inline constexpr int kJsonSchema = 1;

// Appends JSON to a string as it goes. It runs once a sample, where building a tree would cost more than the sampling.
class JsonWriter {
 public:
  enum class Layout { one_line, indented, tabbed };

  JsonWriter(std::string& out, Layout layout) : out_(out), layout_(layout) {}

  // Inside an array, and at the top, the key is empty.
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

  // Empty text and absent values are null. Text must be printable.
  void text(std::string_view key, std::string_view value);
  void number(std::string_view key, std::optional<double> value);
  void fixed(std::string_view key, double value);  // always six decimals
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

}  // namespace gpuvane
