#include "options/metric_option.h"

#include <algorithm>

#include "base/units.h"

namespace gpuvane {
namespace {

constexpr std::size_t kMostMetrics = 32;
constexpr std::size_t kLongestMetricName = 64;

// A longer line is searched in parts, which overlap by enough for a match of kLongestMetricMatch.
constexpr std::size_t kMetricWindow = 32 * 1024;
constexpr std::size_t kLongestMetricMatch = 2 * 1024;

bool is_metric_name(std::string_view name) {
  return !name.empty() && name.size() <= kLongestMetricName &&
         lower_case(name).find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_.-/@") == std::string::npos;
}

// "12,345.6" becomes "12345.6". Any other comma stays, as it may be a decimal one.
std::string without_thousands_commas(std::string_view text) {
  const auto groups = split(text.substr(0, text.find('.')), ',');
  const std::string_view first = groups.front().substr(groups.front().starts_with('-') ? 1 : 0);
  const bool is_grouped = !first.empty() && first.size() <= 3 && first[0] != '0' &&
                          std::all_of(groups.begin() + 1, groups.end(), [](auto group) { return group.size() == 3; });
  std::string plain(text);
  if (is_grouped) std::erase(plain, ',');
  return plain;
}

// A loose group such as (\S+) often takes the punctuation after the number too.
std::optional<double> metric_number(std::string_view group) {
  group = trim(group);
  group = group.substr(0, group.find_last_not_of(".,;:%)]}") + 1);
  const std::string plain = without_thousands_commas(group.substr(group.starts_with('+') ? 1 : 0));
  const auto quantity = parse_quantity(plain);
  return quantity && quantity->unit.empty() ? std::optional(quantity->number) : std::nullopt;
}

// Searches the lines from the last to the first. `from` applies to the first line.
std::optional<Pattern::Match> last_match_in_lines(const Pattern& pattern, std::string_view lines, std::size_t from) {
  if (lines.find(pattern.required_text(), from) == std::string_view::npos) return std::nullopt;
  for (auto end = lines.rfind('\n'); end != std::string_view::npos; end = lines.rfind('\n')) {
    if (auto match = pattern.last_match(lines.substr(end + 1))) return match;
    lines = lines.substr(0, end);
  }
  return pattern.last_match(lines, from);
}

}  // namespace

Result<OutputMetric> parse_metric(std::string_view text) {
  const auto equals = text.find('=');
  const std::string_view name = text.substr(0, equals);
  if (equals == std::string_view::npos || !is_metric_name(name)) {
    return bad_input("'{}' is not NAME=REGEX, with a name of letters, digits and _ . - / @, as in 'loss=loss: (\\S+)'",
                     ellipsize(printable(text), 80));
  }
  const std::string_view expression = text.substr(equals + 1);
  const std::string shown = ellipsize(printable(expression), 80);
  auto pattern = Pattern::parse(expression);
  if (!pattern) return bad_input("cannot use the regular expression '{}': {}", shown, pattern.error().message);
  if (!pattern->has_group()) return bad_input("'{}' needs a group around the number, as in 'loss: (\\S+)'", shown);
  return OutputMetric{std::string(name), std::string(text), std::move(*pattern)};
}

Result<std::vector<OutputMetric>> parse_metrics(std::span<const std::string> texts) {
  if (texts.size() > kMostMetrics) return bad_input("there can be at most {} metrics", kMostMetrics);
  std::vector<OutputMetric> metrics;
  for (const std::string& text : texts) {
    auto metric = parse_metric(text);
    if (!metric) return propagate(metric);
    if (std::ranges::count(metrics, metric->name, &OutputMetric::name) > 0)
      return bad_input("two metrics have the name '{}'", metric->name);
    metrics.push_back(std::move(*metric));
  }
  return metrics;
}

Result<std::vector<OutputMetric>> read_metric_options(const Arguments& arguments) {
  const auto given = arguments.settings.find(kMetricOption.name);
  if (given == arguments.settings.end()) return std::vector<OutputMetric>();
  auto metrics = parse_metrics(given->second.values);
  if (!metrics) return bad_input("{}: {}", given->second.origin, metrics.error().message);
  return metrics;
}

MetricReader::MetricReader(std::vector<OutputMetric> metrics) {
  for (OutputMetric& metric : metrics) tracked_.push_back({std::move(metric)});
}

void MetricReader::feed(std::string_view piece) {
  while (!piece.empty() && !tracked_.empty()) {
    const std::string_view part = piece.substr(0, kMetricWindow);
    piece.remove_prefix(part.size());
    const std::size_t before = text_.size();
    append_without_escapes(part);
    std::replace(text_.begin() + before, text_.end(), '\r', '\n');
    if (text_.find('\n', before) != std::string::npos) search_whole_lines();
    if (text_.size() > kMetricWindow) search_long_line();
  }
}

std::vector<std::optional<double>> MetricReader::values() const {
  std::vector<std::optional<double>> values;
  for (const Tracked& tracked : tracked_) {
    const auto match = tracked.metric.pattern.last_match(text_, tracked.searched);
    values.push_back(match ? metric_number(match->group) : tracked.value);
  }
  return values;
}

void MetricReader::append_without_escapes(std::string_view piece) {
  while (!piece.empty()) {
    if (escape_ == Escape::none) {
      const std::string_view plain = piece.substr(0, piece.find('\x1b'));
      text_ += plain;
      piece.remove_prefix(plain.size());
      if (piece.empty()) return;
    }
    const char c = piece.front();
    piece.remove_prefix(1);
    if (c == '\x1b') {
      escape_ = Escape::started;
    } else if (c == '\n' || c == '\r') {
      // A sequence that is never finished must not swallow the lines after it.
      text_ += c;
      escape_ = Escape::none;
    } else if (escape_ == Escape::started && (c == '[' || c == ']')) {
      escape_ = c == '[' ? Escape::control : Escape::title;
    } else if (escape_ == Escape::title ? c == '\a' : c >= (escape_ == Escape::control ? '@' : '0')) {
      escape_ = Escape::none;
    }
  }
}

void MetricReader::search_whole_lines() {
  const std::string_view lines = std::string_view(text_).substr(0, text_.rfind('\n'));
  for (Tracked& tracked : tracked_) {
    const auto match = last_match_in_lines(tracked.metric.pattern, lines, tracked.searched);
    if (match) tracked.value = metric_number(match->group);
    tracked.searched = 0;
  }
  text_.erase(0, lines.size() + 1);
}

void MetricReader::search_long_line() {
  // A match near the end may go on in the next piece, so it is left for later. One more byte is kept than will be
  // searched, so that ^ and \b do not take the cut for a start.
  const std::size_t dropped = text_.size() - 2 * kLongestMetricMatch - 1;
  for (Tracked& tracked : tracked_) {
    const auto match = tracked.metric.pattern.last_match(text_, tracked.searched, text_.size() - kLongestMetricMatch);
    if (match) tracked.value = metric_number(match->group);
    tracked.searched = match && match->end > dropped ? match->end - dropped : 1;
  }
  text_.erase(0, dropped);
}

}  // namespace gpuvane
