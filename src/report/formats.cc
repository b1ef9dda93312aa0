#include "report/formats.h"

#include <algorithm>

#include "base/text.h"

namespace gpuvane {
namespace {

bool has_extension_of(const FormatInfo& format, std::string_view path) {
  const std::string lower = lower_case(path);
  return std::ranges::any_of(
      format.extensions, [&](std::string_view extension) { return !extension.empty() && lower.ends_with(extension); });
}

}  // namespace

std::string_view format_name(OutputFormat format) {
  return std::ranges::find(kFormatTable, format, &FormatInfo::id)->name;
}

std::string join_format_names(FormatList formats, std::string_view separator) {
  std::string names;
  for (const OutputFormat format : formats) names.append(names.empty() ? "" : separator).append(format_name(format));
  return names;
}

Result<OutputFormat> parse_format(std::string_view name, FormatList allowed) {
  const auto found = std::ranges::find(allowed, name, format_name);
  if (found != allowed.end()) return *found;
  return bad_input("'{}' is not one of {}", printable(name), join_format_names(allowed, ", "));
}

Result<OutputFormat> format_for_path(std::string_view path, FormatList allowed) {
  const FormatInfo* refused = nullptr;
  for (const FormatInfo& format : kFormatTable) {
    if (!has_extension_of(format, path)) continue;
    if (std::ranges::count(allowed, format.id) > 0) return format.id;
    refused = &format;
  }
  if (refused == nullptr) return allowed.front();
  return bad_input("the name {} asks for {}, but this output can only be one of {}", printable(path), refused->name,
                   join_format_names(allowed, ", "));
}

bool names_a_report(std::string_view path) {
  return std::ranges::any_of(kFormatTable, [&](const FormatInfo& format) { return has_extension_of(format, path); });
}

}  // namespace gpuvane
