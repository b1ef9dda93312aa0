#include "base/text_decoder.h"

#include <poll.h>

#include <thread>

#include <gmock/gmock.h>

#include "base/file.h"

namespace gpuvane {
namespace {

using namespace std::string_view_literals;

// "a°\n🚀", whose last character is the pair of units D83D DE80.
constexpr std::string_view kLittleEndian = "\xFF\xFE\x61\0\xB0\0\n\0\x3D\xD8\x80\xDE"sv;
constexpr std::string_view kBigEndian = "\xFE\xFF\0\x61\0\xB0\0\n\xD8\x3D\xDE\x80"sv;

std::string decoded(std::string_view bytes) {
  const auto text = decode_text(bytes);
  return text ? *text : text.error().message;
}

TEST(TextDecoder, TheByteOrderMarkChoosesTheEncoding) {
  for (const std::string_view bytes : {"a°\n🚀"sv, "\uFEFFa°\n🚀"sv, kLittleEndian, kBigEndian}) {
    EXPECT_EQ(decoded(bytes), "a°\n🚀");
  }
  EXPECT_THAT(decoded(kLittleEndian.substr(2)), testing::HasSubstr("UTF-16 without a byte order mark"));
}

TEST(TextDecoder, APieceMayEndWithinACharacter) {
  for (const std::string_view bytes : {kLittleEndian, kBigEndian}) {
    for (std::size_t size = 2; size <= bytes.size(); ++size) {
      TextDecoder decoder;
      std::string text;
      ASSERT_TRUE(decoder.append(bytes.substr(0, size), text));
      ASSERT_TRUE(decoder.append(bytes.substr(size), text));
      EXPECT_EQ(text, "a°\n🚀") << size;
    }
  }
}

TEST(TextDecoder, HalfOfASurrogatePairIsAnError) {
  EXPECT_THAT(decoded("\xFF\xFE\x3D\xD8\x61\0"sv), testing::HasSubstr("not valid UTF-16"));
  EXPECT_THAT(decoded("\xFF\xFE\x80\xDE"sv), testing::HasSubstr("not valid UTF-16"));
}

TEST(TextDecoder, BytesThatAreNotUtf8StayAsTheyAre) { EXPECT_EQ(decoded("cat caf\xE9\n"), "cat caf\xE9\n"); }

TEST(TextDecoder, ACarriageReturnEndsLinesOnlyInAFileWithoutLineFeeds) {
  EXPECT_EQ(decoded("a\rb\r"), "a\nb\n");
  EXPECT_EQ(decoded("a\rb\r\n"), "a\rb\r\n");
}

TEST(ReadTextFile, ReadsAPipeToItsEnd) {
  Pipe pipe = make_pipe().value();
  ASSERT_TRUE(write_all(pipe.write_end.get(), "a = 1\n"));
  std::thread writer([&] {
    // The second line comes only once the first has been read by itself.
    for (pollfd unread{pipe.read_end.get(), POLLIN, 0}; poll(&unread, 1, 0) > 0;) std::this_thread::yield();
    EXPECT_TRUE(write_all(pipe.write_end.get(), "b = 2\n"));
    pipe.write_end.close();
  });
  EXPECT_EQ(read_text_file(fmt::format("/dev/fd/{}", pipe.read_end.get())).value(), "a = 1\nb = 2\n");
  writer.join();
}

}  // namespace
}  // namespace gpuvane
