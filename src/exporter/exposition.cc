#include "exporter/exposition.h"

#include "base/units.h"

namespace gpuvane::exporter {
namespace {

std::string with_backslashes(std::string_view text, std::string_view special) {
  std::string escaped;
  for (const char c : text) {
    if (special.find(c) != std::string_view::npos) escaped += '\\';
    escaped += c;
  }
  return escaped;
}

}  // namespace

Labels Labels::with(std::string_view name, std::string_view value) const {
  Labels one;
  one.text_ = fmt::format("{}=\"{}\"", name, with_backslashes(value, "\\\""));
  return with(one);
}

Labels Labels::with(const Labels& more) const {
  Labels all = *this;
  all.text_.append(text_.empty() || more.text_.empty() ? "" : ",").append(more.text_);
  return all;
}

void Family::add(const Labels& labels, std::optional<double> number) {
  if (number) add_written(labels, format_number(*number, 6));
}

void Family::add_written(const Labels& labels, std::string_view number) {
  samples_ += name_;
  if (!labels.text().empty()) samples_.append("{").append(labels.text()).append("}");
  samples_.append(" ").append(number).append("\n");
}

void Family::append_to(std::string& page) const {
  if (samples_.empty()) return;
  page += fmt::format("# HELP {0} {1}\n# TYPE {0} {2}\n", name_, with_backslashes(help_, "\\"), type_);
  page += samples_;
}

}  // namespace gpuvane::exporter
