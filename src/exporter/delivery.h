#pragma once

// The two ways in which a page of metrics reaches Prometheus: over HTTP, or through node_exporter's textfile directory.

#include <string>
#include <string_view>

#include "base/error.h"
#include "exporter/collector.h"
#include "exporter/http/http.h"

namespace gpuvane::exporter {

// Answers a request for /, /metrics or /health from the latest collection, without waiting for a GPU.
HttpResponse answer_scraper(const MetricsCollector& collector, std::string_view path);

// Replaces the file in one step, so that a reader sees either the old page or the new one.
Result<> replace_textfile(const std::string& path, std::string_view text);

}  // namespace gpuvane::exporter
