#pragma once

// Requests go through the curl program, so that this binary has no TLS to keep up to date.

#include <functional>
#include <string>
#include <string_view>

#include "importers/prometheus/api.h"

namespace gpuvane {

struct CurlTarget {
  std::string url;     // without a final slash
  std::string name;    // the URL without its password
  std::string token;   // may be empty
  std::string config;  // a file of curl's options; may be empty
};

// Takes a server's base URL, in which "http://" may be left out.
Result<CurlTarget> parse_server_url(std::string url);

// A server that is asked by running curl. Each of its warnings is passed on only once, since every query may repeat it.
prometheus::ApiServer curl_server(CurlTarget target, std::function<void(std::string_view)> on_warning);

}  // namespace gpuvane
