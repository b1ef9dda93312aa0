#include "exporter/http/http.h"

#include <algorithm>
#include <span>

#include <fmt/format.h>

#include "base/text.h"

namespace gpuvane::exporter {

std::optional<HttpRequest> parse_request(std::string_view bytes) {
  bytes = bytes.substr(0, kLongestRequest);
  // Someone who types a request may end its lines with a bare line feed.
  const std::size_t end = std::min(bytes.find("\n\r\n"), bytes.find("\n\n"));
  if (end == std::string_view::npos) {
    if (bytes.size() < kLongestRequest) return std::nullopt;
    return HttpRequest{.refusal = "431 Request Header Fields Too Large"};
  }
  const auto lines = split(bytes.substr(0, end), '\n');
  const auto words = split(trim(lines.front()), ' ');
  if (words.size() != 3 || !words[2].starts_with("HTTP/1.")) return HttpRequest{.refusal = "400 Bad Request"};
  if (words[0] != "GET" && words[0] != "HEAD") return HttpRequest{.refusal = "405 Method Not Allowed"};

  HttpRequest request{.size = bytes.find('\n', end + 1) + 1,
                      .path = words[1].substr(0, words[1].find('?')),
                      .wants_body = words[0] == "GET",
                      .keeps_alive = words[2] != "HTTP/1.0"};
  for (const std::string_view line : std::span(lines).subspan(1)) {
    const std::size_t colon = line.find(':');
    if (colon == std::string_view::npos) return HttpRequest{.refusal = "400 Bad Request"};
    const std::string name = lower_case(line.substr(0, colon));
    const std::string value = lower_case(trim(line.substr(colon + 1)));
    if (name == "transfer-encoding" || (name == "content-length" && value != "0"))
      return HttpRequest{.refusal = "413 Content Too Large"};
    if (name == "connection" && value.find("close") != std::string::npos) request.keeps_alive = false;
  }
  return request;
}

std::string response_head(const HttpResponse& response, bool keeps_alive) {
  return fmt::format(
      "HTTP/1.1 {}\r\nContent-Type: text/plain; version=0.0.4; charset=utf-8\r\nContent-Length: {}\r\n{}{}\r\n",
      response.status, (response.shared ? response.shared->size() : 0) + response.rest.size(),
      response.status.starts_with("405") ? "Allow: GET, HEAD\r\n" : "", keeps_alive ? "" : "Connection: close\r\n");
}

}  // namespace gpuvane::exporter
