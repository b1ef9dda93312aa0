#pragma once

// Requests go through the curl program, so that this binary has no TLS to keep up to date.

#include <string>

#include "importers/prometheus/api.h"

namespace gpuvane {

struct CurlTarget {
  std::string url;     // without a final slash
  std::string name;    // the URL without its password
  std::string token;   // may be empty
  std::string config;  // a file of curl's options; may be empty
};

Result<prometheus::Reply> curl_get(const CurlTarget& target, std::string_view path,
                                   const prometheus::Parameters& parameters);

}  // namespace gpuvane
