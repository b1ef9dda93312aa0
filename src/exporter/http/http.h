#pragma once

// As much of HTTP/1.1 as a scraper uses: GET and HEAD, without a body.

#include <cstddef>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

namespace gpuvane::exporter {

inline constexpr std::size_t kLongestRequest = std::size_t{8} << 10;

struct Response {
  std::string_view status = "200 OK";
  std::shared_ptr<const std::string> shared;  // the start of the body, which many responses send; may be null
  std::string rest;
};

struct Request {
  std::size_t size = 0;
  std::string_view refusal;  // the status to answer with, if it cannot be served
  std::string_view path;     // without the query
  bool wants_body = true;
  bool keeps_alive = false;
};

// The first request in `bytes`, or nothing while it is incomplete. It points into them.
std::optional<Request> parse_request(std::string_view bytes);

// The status line and headers.
std::string response_head(const Response& response, bool keeps_alive);

}  // namespace gpuvane::exporter
