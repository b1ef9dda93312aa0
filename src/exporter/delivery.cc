#include "exporter/delivery.h"

#include <sys/stat.h>

#include <utility>

#include "base/file_creation.h"
#include "base/text.h"

namespace gpuvane::exporter {

HttpResponse answer_scraper(const MetricsCollector& collector, std::string_view path) {
  if (path == "/") return {.rest = "gpuvane serves /metrics and /health\n"};
  if (path != "/metrics" && path != "/health") return {.status = "404 Not Found", .rest = "Try /metrics or /health\n"};
  MetricsPage page = collector.page();
  if (path == "/metrics") return {.shared = std::move(page.values), .rest = std::move(page.ages)};
  if (page.values) return {.rest = "OK\n"};
  return {.status = "503 Service Unavailable", .rest = "No collection has finished lately\n"};
}

Result<> replace_textfile(const std::string& path, std::string_view text) {
  struct stat old{};
  if (lstat(path.c_str(), &old) == 0 && !S_ISREG(old.st_mode))
    return bad_input("--textfile: {} is not a plain file, and would be replaced by one", printable(path));
  // node_exporter ignores the temporary file that this writes first, because its name does not end in ".prom".
  return replace_file(path, Privacy::open, text);
}

}  // namespace gpuvane::exporter
