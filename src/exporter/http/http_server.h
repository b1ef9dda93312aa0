#pragma once

// The server is our own, because it needs only two paths, and because slow clients can stall a server that has a thread
// for each connection.

#include <functional>
#include <string_view>

#include "base/file.h"
#include "exporter/http/http.h"

namespace gpuvane::exporter {

// A handler must not block, because one thread serves all clients.
using HttpHandler = std::function<HttpResponse(std::string_view path)>;

// Serves all clients on this thread with poll(), so that a slow one holds up no other. Returns when `stop` becomes
// readable. The caller must have made SIGPIPE harmless.
void serve_http(const Fd& listener, const Fd& stop, const HttpHandler& handler);

}  // namespace gpuvane::exporter
