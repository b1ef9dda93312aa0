#include "process/message.h"

#include <sys/wait.h>

#include <gmock/gmock.h>
#include <rapidcheck/gtest.h>

#include "process/child.h"

namespace gpuvane {
namespace {

// The expected line follows docs/stored-formats.md.
TEST(Message, IsEncodedAsDocumented) {
  EXPECT_EQ(encode_message({"kind", "a b", "", "50%@\t\né"}), "@kind\ta b\t\t50%25%40%09%0Aé\n");
}

TEST(Message, AMissingFieldIsEmpty) {
  const Message message{"gpus", "2", "x", "3"};
  const MessageFields fields(message);
  EXPECT_EQ(fields.text(9), "");
  EXPECT_EQ(fields.integer(2), std::nullopt);
  EXPECT_THAT(fields.integers(), testing::ElementsAre(2, 3));
}

TEST(Message, CarriesAnErrorWithItsKind) {
  for (const Error::Kind kind : {Error::Kind::failure, Error::Kind::bad_input}) {
    const Error received = error_in(error_message({kind, "no GPU"})).value();
    EXPECT_EQ(received.kind, kind);
    EXPECT_EQ(received.message, "no GPU");
  }
  EXPECT_FALSE(error_in({"fits"}));
}

RC_GTEST_PROP(Message, SurvivesArrivingInAnyPieces, (std::vector<Message> sent)) {
  std::string stream;
  for (Message& message : sent) {
    message.insert(message.begin(), "kind");
    stream += encode_message(message);
  }
  LineBuffer lines;
  std::vector<Message> received;
  for (std::size_t at = 0; at < stream.size();) {
    const auto length = *rc::gen::inRange<std::size_t>(1, 400);
    lines.append(std::string_view(stream).substr(at, length));
    at += length;
    while (const auto line = lines.next()) received.push_back(decode_message(*line).value());
  }
  RC_ASSERT(received == sent);
}

TEST(MessageChannel, CarriesMoreThanTheSocketHoldsAndShowsTheOtherEndClosing) {
  auto ends = MessageChannel::make_pair().value();
  const Message large{"large", std::string(1'000'000, '\0')};
  const int child = fork_child([&] { return ends.second.send(large) ? 0 : 1; }).value();
  ends.second.close();
  EXPECT_TRUE(ends.first.receive() == large);
  waitpid(child, nullptr, 0);
  EXPECT_EQ(ends.first.receive(), std::nullopt);
  EXPECT_FALSE(ends.first.send({"anyone"}));
}

}  // namespace
}  // namespace gpuvane
