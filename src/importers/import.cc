#include "importers/import.h"

#include <algorithm>
#include <memory>

#include "importers/formats/log_formats.h"
#include "importers/frame_builder.h"
#include "importers/frame_pipe.h"
#include "importers/json/json_reader.h"
#include "importers/table/column_names.h"
#include "importers/table/table_reader.h"
#include "importers/text/line_reader.h"
#include "importers/warnings.h"

namespace gpuvane {
namespace importers {
namespace {

constexpr std::size_t kFewestSurveyedLines = 100;

// Gives each line to the reader of the log's format. A log without a signature is a table, or gpuvane's own JSON.
class LogRouter {
 public:
  LogRouter(std::span<const TableColumn> given_columns, FrameBuilder& frames, Warnings& warnings)
      : frames_(frames),
        warnings_(warnings),
        given_width_(given_columns.size()),
        json_(frames, warnings),
        table_(given_columns, frames, warnings) {}

  bool is_hopeless() const { return table_.is_hopeless(); }

  Result<> read(const Line& line) {
    if (line.number > surveyed_lines_ && !reader_ && table_.has_nothing()) {
      if (const auto chosen = choose_format(line); !chosen) return propagate(chosen);
    }
    const auto read = reader_ ? reader_->read(line) : json_.wants(line) ? json_.read(line) : table_.read(line);
    if (!read) return bad_input("line {}: {}", line.number, read.error().message);
    return {};
  }

  Result<> finish() {
    if (const auto finished = reader_ ? reader_->finish() : Result<>(); !finished) return propagate(finished);
    frames_.finish();
    if (frames_.count() == 0 && json_.is_within_object()) return cut_off_log();
    json_.finish();
    if (frames_.count() > 0) return {};
    if (!reader_) return tl::unexpected(table_.explain_no_samples());
    return bad_input("no GPU samples: this is {}, but it is cut off or has no readings that gpuvane knows",
                     format_name_);
  }

 private:
  // A job may print more than the buffer holds before its first sample, so this is repeated with the text after that.
  Result<> choose_format(const Line& line) {
    surveyed_lines_ =
        line.number + std::max<std::size_t>(std::ranges::count(line.onwards, '\n') / 2, kFewestSurveyedLines);
    const LogFormat* const format = find_log_format(line, given_width_, warnings_);
    if (format == nullptr || (format->make_reader == nullptr && given_width_ > 0)) return {};
    if (format->make_reader == nullptr)
      return bad_input("this is {}, which gpuvane does not read; {}", format->name, format->advice);
    if (given_width_ > 0) warnings_.add(fmt::format("did not use --columns, since this is {}", format->name));
    reader_ = format->make_reader(frames_, warnings_);
    format_name_ = format->name;
    return {};
  }

  FrameBuilder& frames_;
  Warnings& warnings_;
  std::size_t given_width_;
  JsonReader json_;
  TableReader table_;
  std::unique_ptr<LogReader> reader_;
  std::string_view format_name_;
  std::size_t surveyed_lines_ = 0;
};

}  // namespace
}  // namespace importers

Result<ImportResult> import_log(const ByteSource& source, const ImportOptions& options, FrameSink& sink) {
  using namespace importers;

  Warnings warnings;
  const auto given_columns = parse_columns(options.columns, warnings);
  if (!given_columns) return propagate(given_columns);

  FramePipe pipe(sink);
  FrameBuilder frames(pipe, options.interval, warnings);
  LogRouter router(*given_columns, frames, warnings);
  const ByteSource in_turn_with_sink = [&](std::span<char> buffer) { return pipe.read(source, buffer); };
  LineReader lines(in_turn_with_sink);
  while (!router.is_hopeless()) {
    const auto line = lines.next();
    if (!line) return propagate(line);
    if (*line == nullptr) break;
    if (const auto read = router.read(**line); !read) return propagate(read);
  }
  if (const auto finished = router.finish(); !finished) return propagate(finished);
  if (const auto delivered = pipe.finish(); !delivered) return propagate(delivered);
  return ImportResult{frames.first_host(), warnings.all()};
}

}  // namespace gpuvane
