#pragma once
// The one table of output formats, and which of them each command writes. docs/reports.md describes them.

#include <array>
#include <span>
#include <string>
#include <string_view>

#include "base/error.h"

namespace gpuvane {

enum class OutputFormat { text, markdown, trace, json, jsonl, csv, html, svg };

struct FormatInfo {
  OutputFormat id;
  std::string_view name;                       // as --format takes it
  std::array<std::string_view, 2> extensions;  // in lower case; those that are not needed are empty
};

// The first row whose extension fits a path names its format, so ".trace.json" must come before ".json".
inline constexpr auto kFormatTable = std::to_array<FormatInfo>({
    {OutputFormat::text, "text", {}},
    {OutputFormat::markdown, "markdown", {".md", ".markdown"}},
    {OutputFormat::trace, "trace", {".trace", ".trace.json"}},
    {OutputFormat::json, "json", {".json"}},
    {OutputFormat::jsonl, "jsonl", {".jsonl"}},
    {OutputFormat::csv, "csv", {".csv"}},
    {OutputFormat::html, "html", {".html", ".htm"}},
    {OutputFormat::svg, "svg", {".svg"}},
});

// The formats that one kind of output can take. The first is its default.
using FormatList = std::span<const OutputFormat>;

inline constexpr std::array kStatusFormats{OutputFormat::text, OutputFormat::json, OutputFormat::csv};
inline constexpr std::array kJobTableFormats{OutputFormat::text, OutputFormat::csv, OutputFormat::json};
inline constexpr std::array kSampleFormats{OutputFormat::text, OutputFormat::csv, OutputFormat::jsonl};
inline constexpr std::array kSummaryFormats{OutputFormat::markdown, OutputFormat::json};
inline constexpr std::array kDoctorFormats{OutputFormat::text, OutputFormat::json};
inline constexpr std::array kFieldListFormats{OutputFormat::text, OutputFormat::markdown, OutputFormat::json};
inline constexpr std::array kReportFormats{OutputFormat::markdown, OutputFormat::json,  OutputFormat::html,
                                           OutputFormat::svg,      OutputFormat::trace, OutputFormat::csv,
                                           OutputFormat::jsonl};
inline constexpr std::array kFleetReportFormats{OutputFormat::markdown, OutputFormat::json, OutputFormat::html};
inline constexpr std::array kBenchFormats{OutputFormat::text, OutputFormat::markdown, OutputFormat::json,
                                          OutputFormat::html};
inline constexpr std::array kUsageFormats{OutputFormat::text, OutputFormat::csv, OutputFormat::json,
                                          OutputFormat::html};
inline constexpr std::array kHistoryStatusFormats{OutputFormat::text, OutputFormat::json};
inline constexpr std::array kComparisonFormats{OutputFormat::markdown, OutputFormat::json, OutputFormat::html};

std::string_view format_name(OutputFormat format);
// "text|json|csv", with "|" as the separator.
std::string join_format_names(FormatList formats, std::string_view separator);

// Takes the value of --format.
Result<OutputFormat> parse_format(std::string_view name, FormatList allowed);

// The format that a file's extension asks for, or the default if the table lacks the extension. Fails if it asks for a
// format that is not allowed, so that no file is given content that belies its name.
Result<OutputFormat> format_for_path(std::string_view path, FormatList allowed);

// Whether the extension is that of any format, in which case a binary recording does not belong in the file.
bool names_a_report(std::string_view path);

}  // namespace gpuvane
