#include "ssh/transcript.h"

#include <gtest/gtest.h>

namespace gpuvane::ssh {
namespace {

TEST(Transcript, GivesTheSameRepliesHoweverTheOutputIsCut) {
  constexpr std::string_view kOutput =
      "Welcome\n@gpuvane end\nno line end@gpuvane start\n"
      "one\n@gpuvane end\n"
      "@gpuvane end\n"
      "812 ann echo @gpuvane end\n@gpuvane start\n@gpuvane end\n"
      "unfinished\n@gpuvane en";
  for (std::size_t piece = 1; piece <= kOutput.size(); ++piece) {
    SCOPED_TRACE(piece);
    Transcript transcript;
    for (std::size_t at = 0; at < kOutput.size(); at += piece)
      ASSERT_TRUE(transcript.add_output(kOutput.substr(at, piece)));
    EXPECT_EQ(transcript.take_reply(), "one\n");
    EXPECT_EQ(transcript.take_reply(), "");
    EXPECT_EQ(transcript.take_reply(), "812 ann echo @gpuvane end\n@gpuvane start\n");
    EXPECT_FALSE(transcript.take_reply());
  }
}

std::string last_message_of(std::string_view messages) {
  Transcript transcript;
  transcript.add_messages(messages);
  return transcript.last_message();
}

TEST(Transcript, FindsTheCauseOfAFailure) {
  EXPECT_EQ(last_message_of("A banner\n@gpuvane start\n"), "");
  EXPECT_EQ(last_message_of("A banner\r\nann@a: Permission denied.\r\n"), "ann@a: Permission denied.");
  EXPECT_EQ(last_message_of("gpuvane: slow\ngpuvane: no GPU found:\n  no driver\n"), "no GPU found: no driver");
  EXPECT_EQ(last_message_of("gpuvane: no GPU found.\nSet a path\n"), "no GPU found. Set a path");
  EXPECT_EQ(last_message_of("gpuvane: slow\nTimeout, server a not responding.\r\n"),
            "Timeout, server a not responding.");
  EXPECT_EQ(last_message_of("channel 0: open failed: connect failed: No route to host\r\nstdio forwarding failed\r\n"
                            "kex_exchange_identification: Connection closed by remote host\r\n"
                            "Connection closed by UNKNOWN port 65535\r\n"),
            "channel 0: open failed: connect failed: No route to host");
}

}  // namespace
}  // namespace gpuvane::ssh
