#include "process/message.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstring>

#include "base/text.h"

namespace gpuvane {
namespace {

constexpr char kMessageStart = '@';

std::string unescape_field(std::string_view field) {
  std::string text;
  for (std::size_t at = 0; at < field.size(); ++at) {
    const auto code = field[at] == '%' && at + 2 < field.size()
                          ? parse_integer<unsigned char>(field.substr(at + 1, 2), 16)
                          : std::nullopt;
    text += code ? static_cast<char>(*code) : field[at];
    at += code ? 2 : 0;
  }
  return text;
}

// A descriptor can be sent only along with some data, which here is one byte.
struct DescriptorPacket {
  DescriptorPacket() {
    header.msg_iov = &data;
    header.msg_iovlen = 1;
    header.msg_control = control.data();
    header.msg_controllen = sizeof control;
  }
  DescriptorPacket(const DescriptorPacket&) = delete;
  DescriptorPacket& operator=(const DescriptorPacket&) = delete;
  ~DescriptorPacket() = default;

  char byte = '\n';
  iovec data{&byte, 1};
  alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof(int))> control{};
  msghdr header{};
};

bool is_readable_by(const Fd& socket, SteadyTime deadline) {
  pollfd readable{socket.get(), POLLIN, 0};
  for (;;) {
    const auto left = std::chrono::ceil<std::chrono::milliseconds>(deadline - system_clock().steady());
    const int ready = poll(&readable, 1, static_cast<int>(std::max(left, 0ms).count()));
    if (ready >= 0 || errno != EINTR) return ready > 0;
  }
}

}  // namespace

std::string encode_message(const Message& message) {
  std::string line;
  for (const std::string& field : message) {
    line += line.empty() ? kMessageStart : '\t';
    for (const char c : field) {
      const auto byte = static_cast<unsigned char>(c);
      line += byte < ' ' || c == '%' || c == kMessageStart ? fmt::format("%{:02X}", byte) : std::string(1, c);
    }
  }
  return line + '\n';
}

std::optional<Message> decode_message(std::string_view line) {
  const std::size_t start = line.rfind(kMessageStart);
  if (start == std::string_view::npos) return std::nullopt;
  if (line.ends_with('\r')) line.remove_suffix(1);
  Message message;
  for (const std::string_view field : split(line.substr(start + 1), '\t')) message.push_back(unescape_field(field));
  return message;
}

std::vector<int> MessageFields::integers() const {
  std::vector<int> numbers;
  for (std::size_t position = 1; position < message_.size(); ++position) {
    if (const auto number = integer(position)) numbers.push_back(*number);
  }
  return numbers;
}

Message error_message(const Error& error) {
  return {error.kind == Error::Kind::bad_input ? "bad_input" : "failure", error.message};
}

std::optional<Error> error_in(const Message& message) {
  const MessageFields fields(message);
  if (fields.kind() == "bad_input") return Error{Error::Kind::bad_input, std::string(fields.text(1))};
  if (fields.kind() == "failure") return Error{Error::Kind::failure, std::string(fields.text(1))};
  return std::nullopt;
}

void LineBuffer::append(std::string_view bytes) {
  bytes_.erase(0, taken_);
  searched_ -= std::exchange(taken_, 0);
  bytes_ += bytes;
}

std::optional<std::string> LineBuffer::next() {
  const std::size_t end = bytes_.find('\n', searched_);
  if (end == std::string::npos) {
    searched_ = bytes_.size();
    return std::nullopt;
  }
  std::string line = bytes_.substr(taken_, end - taken_);
  searched_ = taken_ = end + 1;
  return line;
}

Result<std::pair<MessageChannel, MessageChannel>> MessageChannel::make_pair() {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM, 0, ends.data()) != 0)
    return failure("cannot make a socket pair: {}", errno_text(errno));
  for (const int end : ends) fcntl(end, F_SETFD, FD_CLOEXEC);  // macOS has no SOCK_CLOEXEC
  return std::pair(MessageChannel(Fd(ends[0])), MessageChannel(Fd(ends[1])));
}

bool MessageChannel::send(const Message& message) const {
  const std::string line = encode_message(message);
  for (std::size_t sent = 0; sent < line.size();) {
    const ssize_t count = ::send(socket_.get(), line.data() + sent, line.size() - sent, MSG_NOSIGNAL);
    if (count < 0 && errno != EINTR) return false;
    if (count > 0) sent += static_cast<std::size_t>(count);
  }
  return true;
}

std::optional<Message> MessageChannel::receive() { return receive_before(std::nullopt); }

std::optional<Message> MessageChannel::receive_within(Duration longest) {
  return receive_before(system_clock().steady() + longest);
}

std::optional<Message> MessageChannel::receive_before(std::optional<SteadyTime> deadline) {
  std::array<char, 4096> buffer;
  for (;;) {
    while (const auto line = lines_.next()) {
      if (auto message = decode_message(*line)) return message;
    }
    if (deadline && !is_readable_by(socket_, *deadline)) return std::nullopt;
    const std::size_t count = read_some(socket_.get(), buffer).value_or(0);
    is_closed_ = count == 0;
    if (is_closed_) return std::nullopt;
    lines_.append({buffer.data(), count});
  }
}

bool MessageChannel::send_descriptor(int descriptor) const {
  DescriptorPacket packet;
  cmsghdr* const rights = CMSG_FIRSTHDR(&packet.header);
  rights->cmsg_level = SOL_SOCKET;
  rights->cmsg_type = SCM_RIGHTS;
  rights->cmsg_len = CMSG_LEN(sizeof descriptor);
  std::memcpy(CMSG_DATA(rights), &descriptor, sizeof descriptor);
  return sendmsg(socket_.get(), &packet.header, MSG_NOSIGNAL) == 1;
}

Fd MessageChannel::receive_descriptor() const {
  DescriptorPacket packet;
  ssize_t count = 0;
  do count = recvmsg(socket_.get(), &packet.header, 0);
  while (count < 0 && errno == EINTR);
  cmsghdr* const rights = count == 1 ? CMSG_FIRSTHDR(&packet.header) : nullptr;
  if (rights == nullptr) return {};
  int descriptor = -1;
  std::memcpy(&descriptor, CMSG_DATA(rights), sizeof descriptor);
  fcntl(descriptor, F_SETFD, FD_CLOEXEC);
  return Fd(descriptor);
}

}  // namespace gpuvane
