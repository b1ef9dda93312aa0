#pragma once

#include <functional>
#include <string_view>

#include "base/file.h"
#include "exporter/http/http.h"

namespace gpuvane::exporter {

// It must not wait for anything.
using Handler = std::function<Response(std::string_view path)>;

// Serves all clients on this thread, waiting for none of them, until `stop` can be read. SIGPIPE must be harmless.
void serve_http(const Fd& listener, const Fd& stop, const Handler& handler);

}  // namespace gpuvane::exporter
