#include "ssh/ask.h"

#include <algorithm>
#include <memory>
#include <optional>
#include <utility>

#include "base/duration_text.h"
#include "process/shell_quote.h"
#include "ssh/connection.h"

namespace gpuvane::ssh {
namespace {

// By default sshd drops some connections while ten others are logging in, which a jump host for a whole lab meets at
// once. Those hosts are tried again, after ever longer pauses.
constexpr int kMostAttempts = 6;
constexpr Duration kRetryStep = 200ms;

class Question {
 public:
  Question(std::string host, std::string_view script) : host_(std::move(host)), script_(script) {}

  void advance(SteadyTime now, SteadyTime deadline) {
    if (answer_) return;
    if (!connection_) return connect(now);
    if (auto reply = connection_->take_reply()) return settle(std::move(*reply));
    if (connection_->error().empty()) return;
    next_attempt_ = now + attempts_ * kRetryStep;
    if (!connection_->transcript().was_turned_away() || attempts_ == kMostAttempts || next_attempt_ >= deadline)
      return settle(failure("{}", connection_->error()));
    connection_.reset();
  }

  bool is_answered() const { return answer_.has_value(); }
  Connection* connection() const { return connection_.get(); }
  SteadyTime next_attempt() const { return next_attempt_; }

  Result<std::string> take_answer(Duration timeout) {
    if (answer_) return std::move(*answer_);
    if (connection_) return failure("{}", connection_->describe_silence(timeout));
    return failure("no answer in {}", format_duration(timeout));
  }

 private:
  void connect(SteadyTime now) {
    if (now < next_attempt_) return;
    ++attempts_;
    auto opened = Connection::open(host_, script_);
    if (!opened) return settle(propagate(opened));
    connection_ = std::move(*opened);
  }

  void settle(Result<std::string> answer) {
    answer_ = std::move(answer);
    connection_.reset();
  }

  std::string host_;
  std::string_view script_;
  std::unique_ptr<Connection> connection_;
  int attempts_ = 0;
  SteadyTime next_attempt_;
  std::optional<Result<std::string>> answer_;
};

}  // namespace

Replies ask_hosts(std::span<const std::string> hosts, std::string_view script, Duration timeout) {
  const Clock& clock = system_clock();
  const SteadyTime deadline = clock.steady() + timeout;
  make_room_for_connections(hosts.size());
  std::vector<Question> questions;
  for (const std::string& host : hosts) questions.emplace_back(host, script);

  for (;;) {
    std::vector<Connection*> connections;
    SteadyTime wake_at = deadline;
    for (Question& question : questions) {
      question.advance(clock.steady(), deadline);
      if (question.connection() != nullptr) {
        connections.push_back(question.connection());
      } else if (!question.is_answered()) {
        wake_at = std::min(wake_at, question.next_attempt());
      }
    }
    if (std::ranges::all_of(questions, &Question::is_answered) || clock.steady() >= deadline) break;
    Connection::wait_for_any(connections, wake_at - clock.steady());
  }

  Replies replies;
  for (Question& question : questions) replies.push_back(question.take_answer(timeout));
  return replies;
}

Replies run_gpuvane_on(std::span<const std::string> hosts, const std::vector<std::string>& arguments,
                       Duration timeout) {
  const std::string script = fmt::format(
      "command -v gpuvane >/dev/null || {{ echo 'gpuvane is not installed there' >&2; exit 127; }}\n"
      "run gpuvane {} --help >/dev/null 2>&1\n"
      "[ $? != 2 ] || {{ echo 'the gpuvane there is too old for this' >&2; exit 2; }}\n"
      "run gpuvane {} --hosts none && end_reply",
      quote_command({arguments.front()}), quote_command(arguments));
  return ask_hosts(hosts, script, timeout);
}

}  // namespace gpuvane::ssh
