#pragma once

// Prometheus's text format, version 0.0.4.

#include <optional>
#include <string>
#include <string_view>

namespace gpuvane::exporter {

// The labels of a sample, as they are written between its braces.
class Labels {
 public:
  // Gives a copy with one more label. The value must have been through printable().
  [[nodiscard]] Labels with(std::string_view name, std::string_view value) const;
  [[nodiscard]] Labels with(const Labels& more) const;

  const std::string& text() const { return text_; }

 private:
  std::string text_;
};

// The samples of one metric. The format requires them to stand together, under one HELP and TYPE.
class Family {
 public:
  // The texts must outlive it.
  Family(std::string_view name, std::string_view type, std::string_view help) : name_(name), type_(type), help_(help) {}

  // An unknown number gives no sample.
  void add(const Labels& labels, std::optional<double> number);
  void add_written(const Labels& labels, std::string_view number);

  // Appends nothing if there are no samples.
  void append_to(std::string& page) const;

 private:
  std::string_view name_;
  std::string_view type_;
  std::string_view help_;
  std::string samples_;
};

}  // namespace gpuvane::exporter
