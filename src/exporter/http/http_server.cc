#include "exporter/http/http_server.h"

#include <poll.h>
#include <sys/socket.h>
#include <sys/uio.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <vector>

#include "base/time.h"
#include "exporter/http/listener.h"

namespace gpuvane::exporter {
namespace {

constexpr std::size_t kMostConnections = 256;
// A client has this long to send a request, and as long again to read the response.
constexpr Duration kLongestExchange = 10s;
constexpr Duration kLongestIdle = 2min;   // between requests; longer than the usual scrape intervals
constexpr Duration kLongestGoodbye = 1s;  // for the client to close, after the last response

HttpResponse refusal(std::string_view status) { return {.status = status, .rest = std::string(status) + '\n'}; }

class Connection {
 public:
  Connection(Fd socket, SteadyTime now) : socket_(std::move(socket)), deadline_(now + kLongestExchange) {}

  pollfd interest() const {
    return {socket_.get(), static_cast<short>(stage_ == Stage::sending ? POLLOUT : POLLIN), 0};
  }
  SteadyTime deadline() const { return deadline_; }

  // Does what can be done without waiting.
  void advance(const HttpHandler& handler, SteadyTime now) {
    stage_ == Stage::sending ? send(now) : receive(now);
    // More than one request may have come at once.
    while (socket_ && stage_ == Stage::receiving) {
      const std::optional<HttpRequest> request = parse_request(input_);
      if (!request) return;
      prepare(*request, request->refusal.empty() ? handler(request->path) : refusal(request->refusal), now);
      send(now);
    }
  }

  bool is_over(SteadyTime now) const { return !socket_ || now >= deadline_; }

 private:
  enum class Stage { receiving, sending, leaving };

  void receive(SteadyTime now) {
    std::array<char, kLongestRequest> buffer;
    const auto count = read_some(socket_.get(), buffer);
    if (!count && count.error() == EAGAIN) return;
    if (count.value_or(0) == 0) return socket_.close();
    if (stage_ == Stage::leaving) return;
    input_.append(buffer.data(), *count);
    deadline_ = std::min(deadline_, now + kLongestExchange);
  }

  void prepare(const HttpRequest& request, HttpResponse response, SteadyTime now) {
    keeps_alive_ = request.keeps_alive;
    head_ = response_head(response, keeps_alive_);
    response_ = request.wants_body ? std::move(response) : HttpResponse();
    input_.erase(0, request.size);
    sent_ = 0;
    stage_ = Stage::sending;
    deadline_ = now + kLongestExchange;
  }

  void send(SteadyTime now) {
    const std::array<std::string_view, 3> parts{head_, response_.shared ? *response_.shared : std::string_view(),
                                                response_.rest};
    std::array<iovec, 3> unsent{};
    std::size_t size = 0;
    for (std::size_t i = 0; i < parts.size(); size += parts[i++].size()) {
      const std::string_view part = parts[i].substr(std::clamp(sent_, size, size + parts[i].size()) - size);
      unsent[i] = {const_cast<char*>(part.data()), part.size()};
    }
    const ssize_t count = writev(socket_.get(), unsent.data(), unsent.size());
    if (count < 0 && errno != EAGAIN && errno != EINTR) return socket_.close();
    sent_ += std::max<ssize_t>(count, 0);
    if (sent_ < size) return;

    response_ = {};
    stage_ = keeps_alive_ ? Stage::receiving : Stage::leaving;
    deadline_ = now + (keeps_alive_ ? kLongestIdle : kLongestGoodbye);
    // Closing with input unread would reset the connection, and the client might never see the response.
    if (!keeps_alive_) shutdown(socket_.get(), SHUT_WR);
  }

  Fd socket_;
  SteadyTime deadline_;
  Stage stage_ = Stage::receiving;
  std::string input_;
  std::string head_;
  HttpResponse response_;
  std::size_t sent_ = 0;
  bool keeps_alive_ = false;
};

void turn_away(const Fd& socket) {
  const HttpResponse busy{.status = "503 Service Unavailable", .rest = "Too many connections\n"};
  const std::string bytes = response_head(busy, /*keeps_alive=*/false) + busy.rest;
  std::ignore = write(socket.get(), bytes.data(), bytes.size());
}

// Accepts the waiting connections. Gives false if the process has no descriptor or memory left for another.
bool accept_waiting(const Fd& listener, std::vector<Connection>& connections, SteadyTime now) {
  for (std::size_t taken = 0; taken < kMostConnections; ++taken) {
    auto socket = accept_from(listener);
    if (!socket) return socket.error() == EAGAIN || socket.error() == ECONNABORTED;
    if (connections.size() < kMostConnections) {
      connections.emplace_back(std::move(*socket), now);
    } else {
      turn_away(*socket);
    }
  }
  return true;
}

}  // namespace

void serve_http(const Fd& listener, const Fd& stop, const HttpHandler& handler) {
  std::vector<Connection> connections;
  std::vector<pollfd> polled;
  for (bool can_accept = true;;) {
    SteadyTime now = system_clock().steady();
    SteadyTime wake = now + (can_accept ? Duration(1h) : 100ms);
    polled = {{stop.get(), POLLIN, 0}, {can_accept ? listener.get() : -1, POLLIN, 0}};
    for (const Connection& connection : connections) {
      polled.push_back(connection.interest());
      wake = std::clamp(connection.deadline(), now, wake);
    }
    poll(polled.data(), static_cast<nfds_t>(polled.size()),
         std::chrono::ceil<std::chrono::duration<int, std::milli>>(wake - now).count());
    if (polled[0].revents != 0) return;

    now = system_clock().steady();
    for (std::size_t i = 0; i < connections.size(); ++i) {
      if (polled[2 + i].revents != 0) connections[i].advance(handler, now);
    }
    std::erase_if(connections, [&](const Connection& connection) { return connection.is_over(now); });
    can_accept = polled[1].revents == 0 || accept_waiting(listener, connections, now);
  }
}

}  // namespace gpuvane::exporter
