#include "ssh/transcript.h"

#include <algorithm>
#include <array>
#include <utility>

#include "base/text.h"

namespace gpuvane::ssh {
namespace {

constexpr std::size_t kKeptMessageBytes = 4096;
constexpr std::size_t kWidestMessage = 300;
constexpr std::string_view kOwnPrefix = "gpuvane: ";

// Behind a jump host, ssh follows the cause of a failure with some of these.
constexpr std::array<std::string_view, 3> kAfterthoughts{"stdio forwarding failed", "exchange_identification",
                                                         "UNKNOWN port 65535"};

bool mentions(std::string_view text, std::string_view part) { return text.find(part) != std::string_view::npos; }

void keep_last(std::string& text, std::size_t bytes) { text.erase(0, text.size() - std::min(text.size(), bytes)); }

}  // namespace

Result<> Transcript::add_output(std::string_view bytes) {
  // A line that we look for may have begun in the previous piece.
  std::size_t from = unfinished_.size() - std::min(unfinished_.size(), kEndLine.size());
  unfinished_ += bytes;
  if (!has_started_) {
    const std::size_t start = unfinished_.find(kStartLine);
    has_started_ = start != std::string::npos;
    keep_last(unfinished_, has_started_ ? unfinished_.size() - start - kStartLine.size() : kStartLine.size());
    if (!has_started_) return {};
    from = 0;
  }

  std::size_t taken = 0;
  for (std::size_t end = 0; (end = unfinished_.find(kEndLine, from)) != std::string::npos;) {
    from = end + kEndLine.size();
    // A command line in a reply may end with the same words.
    if (end > taken && unfinished_[end - 1] != '\n') continue;
    replies_.push_back(unfinished_.substr(taken, end - taken));
    taken = from;
  }
  unfinished_.erase(0, taken);
  if (unfinished_.size() > kLongestReplyMib << 20)
    return failure("its reply is larger than the limit of {} MiB", kLongestReplyMib);
  return {};
}

void Transcript::add_messages(std::string_view bytes) {
  messages_ += bytes;
  if (const std::size_t start = messages_.rfind(kStartLine); start != std::string::npos)
    messages_.erase(0, start + kStartLine.size());
  keep_last(messages_, kKeptMessageBytes);
}

std::optional<std::string> Transcript::take_reply() {
  if (replies_.empty()) return std::nullopt;
  std::string reply = std::move(replies_.front());
  replies_.pop_front();
  return reply;
}

std::string Transcript::last_message() const {
  std::string message;
  bool is_own = false;
  for (const std::string_view line : split(messages_, '\n')) {
    const bool is_afterthought = std::ranges::any_of(kAfterthoughts, [&](auto words) { return mentions(line, words); });
    if (trim(line).empty() || (is_afterthought && !message.empty())) continue;
    // A further line of gpuvane's message is indented, or follows a full stop, which a last line lacks.
    if (is_own && !line.starts_with(kOwnPrefix) && (is_space(line.front()) || message.ends_with('.'))) {
      message.append(" ").append(trim(line));
    } else {
      is_own = line.starts_with(kOwnPrefix);
      message = trim(line.substr(is_own ? kOwnPrefix.size() : 0));
    }
  }
  return ellipsize(printable(message), kWidestMessage);
}

bool Transcript::was_turned_away() const { return !has_started_ && mentions(messages_, "exchange_identification"); }

bool Transcript::was_denied() const {
  return !has_started_ && (mentions(messages_, "Permission denied") || mentions(messages_, "authentication failures"));
}

}  // namespace gpuvane::ssh
