#pragma once

// As much of HTTP/1.1 as a scraper uses: GET and HEAD, without a body.

#include <cstddef>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

namespace gpuvane::exporter {

inline constexpr std::size_t kLongestRequest = std::size_t{8} << 10;

struct HttpResponse {
  std::string_view status = "200 OK";
  // The start of the body, shared among responses so that it is not copied; may be null.
  std::shared_ptr<const std::string> shared;
  std::string rest;  // the remainder of the body
};

struct HttpRequest {
  std::size_t size = 0;      // in bytes, so that the next request starts there
  std::string_view refusal;  // the status to answer with, if it cannot be served
  std::string_view path;     // without the query
  bool wants_body = true;
  bool keeps_alive = false;
};

// Parses the first request in `bytes`, or gives nothing while it is incomplete. The result points into `bytes`.
std::optional<HttpRequest> parse_request(std::string_view bytes);

// The status line and headers.
std::string response_head(const HttpResponse& response, bool keeps_alive);

}  // namespace gpuvane::exporter
