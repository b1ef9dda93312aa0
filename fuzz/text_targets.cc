#include <algorithm>
#include <cmath>

#include "analysis/checks/comparison_checks.h"
#include "analysis/death/last_error.h"
#include "base/duration_text.h"
#include "base/text.h"
#include "base/text_decoder.h"
#include "base/units.h"
#include "dropin/smi_csv.h"
#include "exporter/counters.h"
#include "exporter/http/http.h"
#include "importers/runs/run_filter.h"
#include "launch/limits/limit_values.h"
#include "model/gpu_selection.h"
#include "model/stored_limits.h"
#include "monitor/mailbox.h"
#include "monitor/mark_client.h"
#include "options/metric_option.h"
#include "target.h"
#include "tui/terminal/keys.h"

namespace gpuvane::fuzz {
namespace {

void outside_text(std::string_view input) {
  const std::string safe = printable(input);
  require(printable(safe) == safe);
  // A JSON parser takes only valid UTF-8 without C0 controls.
  std::string plain = safe;
  std::ranges::replace_if(plain, [](char c) { return c == '"' || c == '\\'; }, ' ');
  require_json('"' + plain + '"');
  for (std::size_t i = 0; i < safe.size(); ++i) {
    const bool is_c1 = safe[i] == '\xC2' && static_cast<unsigned char>(safe[i + 1]) < 0xA0;
    require(safe[i] != '\x7F' && !is_c1);
  }
  for (const std::size_t width : {0, 1, 7}) {
    require_printable(ellipsize(safe, width));
    require(display_width(ellipsize(safe, width)) <= width);
  }
}

void quantities(std::string_view input) {
  if (const auto duration = parse_duration(input); succeeded(duration)) {
    require(*duration >= 0s);
    require_printable(format_duration(*duration));
  }
  if (const auto interval = parse_interval(input); succeeded(interval)) require(*interval >= 1ms);
  if (const auto mib = parse_size_mib(input); succeeded(mib)) {
    require(*mib >= 0 && parse_size_mib(fmt::format("{}MiB", *mib)).value_or(-1) == *mib);
  }
  // The quick reader agrees with the standard library's.
  std::string_view rest = input;
  if (const double quick = take_plain_number(rest); !std::isnan(quick)) {
    require(parse_quantity(input.substr(0, input.size() - rest.size()))->number == quick);
  }
  succeeded(parse_reservation_size(input));
  succeeded(parse_utilization_limit(input));
  succeeded(parse_cpu_window(input));
  succeeded(parse_shares(input));
  succeeded(parse_positive(input));
  if (const auto bound = TimeBound::parse(input); succeeded(bound)) format_utc(bound->before(WallTime(1'772'359'200s)));
}

void option_lists(std::string_view input) {
  static const std::array devices{Device{0, "GPU-8a1f"}, Device{1, "GPU-8a2f"}, Device{255, "MIG-1"}};
  if (const auto gpus = GpuSelection::parse(input); succeeded(gpus)) succeeded(gpus->resolve(devices));
  succeeded(parse_fields(input));
  for (const auto subject : {SmiQuery::Subject::gpus, SmiQuery::Subject::processes}) {
    if (const auto query = SmiQuery::parse(subject, input); succeeded(query)) require_lines(query->header());
  }
  if (const auto checks = parse_checks(input, true); succeeded(checks)) {
    const Summary run{.duration = 1s};
    const CheckOutcome outcome = check_compared_run(*checks, compare_runs({{{"a", run}}, {{"b", run}}}), 1);
    for (const auto* sentences : {&outcome.tripped, &outcome.unknown, &outcome.doubts}) {
      for (const std::string& sentence : *sentences) require_printable(sentence);
    }
  }
}

void counters_csv(std::string_view input) {
  const auto text = decode_text(input);
  if (!succeeded(text)) return;
  const auto counters = exporter::parse_counters(*text);
  if (!succeeded(counters)) return;
  for (const std::string& warning : counters->warnings) require_printable(warning);
  for (const exporter::Counter& counter : counters->list) {
    require(counter.field != nullptr &&
            lower_case(counter.name).find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_") == std::string::npos);
    require_printable(counter.help);
  }
}

void http_request(std::string_view input) {
  const auto request = exporter::parse_request(input);
  require(request || input.size() < exporter::kLongestRequest);
  if (!request || !request->refusal.empty()) return;
  // The request's size must be exact, because the next request starts there.
  require(request->size > 0 && request->size <= input.size());
  require(!exporter::parse_request(input.substr(0, request->size - 1)));
  require(exporter::parse_request(input.substr(0, request->size))->path == request->path);
}

void terminal_keys(std::string_view input) {
  tui::KeyDecoder trickled;
  std::vector<tui::Key> keys;
  for (const char& byte : input) std::ranges::copy(trickled.feed({&byte, 1}), std::back_inserter(keys));
  require(tui::KeyDecoder().feed(input) == keys);
}

void monitor_mailbox(std::string_view input) {
  auto mailbox = Mailbox::anonymous().value();
  mailbox.post(input.substr(0, 4096));
  mailbox.receive(false);
  for (const Mark& mark : mailbox.marks()->take(SteadyTime(), system_clock().steady())) {
    require_printable(mark.name);
    require(mark.name.size() <= 3 * kLongestMark && mark.elapsed >= 0s);
  }
  // A recording cannot store a status or a time outside these ranges.
  if (const auto& exit = mailbox.command_exit()) {
    require(exit->status >= 0 && exit->status <= 255 && exit->run_time >= 0s && exit->run_time <= kLongestRun);
  }
}

void output_metric(std::string_view input) {
  const auto metric = parse_metric(take_line(input));
  if (!succeeded(metric)) return;
  // A line that is longer than this is searched in parts, whose edges depend on the pieces.
  input = input.substr(0, 4096);
  MetricReader whole({*metric});
  MetricReader trickled({*metric});
  whole.feed(input);
  for (const char& byte : input) trickled.feed({&byte, 1});
  require(whole.values() == trickled.values() && std::isfinite(whole.values().front().value_or(0)));
}

void job_output(std::string_view input) {
  require_printable(find_last_error(input));
  require_printable(find_last_line(input));
  may_need_more_gpu_memory(input);
}

}  // namespace

std::span<const Target> text_targets() {
  static constexpr auto kTargets = std::to_array<Target>({
      {"text", outside_text},
      {"quantities", quantities},
      {"option_lists", option_lists},
      {"counters", counters_csv},
      {"http", http_request},
      {"keys", terminal_keys},
      {"job_output", job_output},
      {"metric", output_metric},
      {"mailbox", monitor_mailbox},
  });
  return kTargets;
}

}  // namespace gpuvane::fuzz
