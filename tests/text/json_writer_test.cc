#include "text/json_writer.h"

#include <string>

#include <gtest/gtest.h>

namespace gpuvane {
namespace {

TEST(JsonWriter, OnlyTheFormThatSaysSoWritesEmptyTextAsNull) {
  const std::string text = format_json_document([](JsonWriter& json) {
    json.string("a", "");
    json.string_or_null("b", "");
  });
  EXPECT_EQ(text, "{\n  \"schema\": 1,\n  \"a\": \"\",\n  \"b\": null\n}\n");
}

TEST(JsonWriter, EscapesControlCharactersInKeysAndValues) {
  std::string out;
  JsonWriter json(out, JsonWriter::Layout::one_line);
  json.object("", [&] { json.string("a\tb", std::string("\n\x1f\x7f\"\\é") + '\0'); });
  EXPECT_EQ(out, R"({"a\u0009b": "\u000a\u001f\u007f\"\\é\u0000"})" + std::string("\n"));
}

}  // namespace
}  // namespace gpuvane
