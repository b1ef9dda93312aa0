#include "report/html/chart_data.h"

#include <cmath>
#include <functional>

#include "text/json_writer.h"

namespace gpuvane::html {
namespace {

using charts::Bucket;
using charts::Chart;
using charts::ChartSet;
using charts::Slot;
using charts::Trace;
using Number = std::optional<std::int64_t>;

void append_code(std::string& text, std::uint64_t code) {
  constexpr std::string_view kDigits = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_";
  for (; code >= 32; code /= 32) text += kDigits[32 + code % 32];
  text += kDigits[code];
}

template <typename NumberAt>
std::string pack_each(std::size_t count, NumberAt number_at) {
  std::vector<Number> numbers(count);
  for (std::size_t i = 0; i < count; ++i) numbers[i] = number_at(i);
  return pack(numbers);
}

// Positions are written in thousandths of a second, or of a sample.
void write_axis(JsonWriter& json, const std::vector<Slot>& slots) {
  const auto column = [&](std::string_view key, auto number_of) {
    json.string_or_null(key, pack_each(slots.size(), [&](std::size_t i) -> Number { return number_of(slots[i]); }));
  };
  column("first", [](const Slot& slot) { return std::llround(slot.first * 1000); });
  column("length", [](const Slot& slot) { return std::llround((slot.last - slot.first) * 1000); });
  column("samples", [](const Slot& slot) { return static_cast<std::int64_t>(slot.samples); });
  column("afterGap", [](const Slot& slot) { return slot.after_gap ? 1 : 0; });
  // The local time minus the position, in ms. It changes only when the clock is set, and so packs into almost nothing.
  column("clock", [](const Slot& slot) -> Number {
    if (!slot.time) return std::nullopt;
    return (slot.time->time_since_epoch() + local_zone(*slot.time).offset) / 1ms - std::llround(slot.first * 1000);
  });
}

void write_trace(JsonWriter& json, const Trace& trace, std::size_t slots, double steps_per_unit) {
  const auto column = [&](auto reading_of) {
    return pack_each(slots, [&](std::size_t i) -> Number {
      const Bucket bucket = trace.series.at(i);
      return bucket.known() ? Number(std::llround(reading_of(bucket) * steps_per_unit)) : std::nullopt;
    });
  };
  json.string_or_null("name", trace.name);
  json.string_or_null("color", trace.color);
  json.integer("axis", trace.axis);
  json.boolean("isLayer", trace.shape == Trace::Shape::layer);
  const std::string mean = column(std::mem_fn(&Bucket::mean));
  json.string_or_null("mean", mean);
  if (trace.shape == Trace::Shape::layer) return;
  if (const std::string low = column(std::mem_fn(&Bucket::low)); low != mean) json.string_or_null("low", low);
  if (const std::string high = column(std::mem_fn(&Bucket::high)); high != mean) json.string_or_null("high", high);
}

void write_chart(JsonWriter& json, const ChartSet& set, const Chart& chart) {
  // Whole units are too coarse for a small range, such as an embedded GPU's watts.
  const double steps_per_unit = chart.scale.top() <= 50 ? 10 : 1;
  json.string("id", chart.id);
  json.string_or_null("unit", chart.unit);
  json.string_or_null("limitName", chart.limit_name);
  json.number("bottom", chart.scale.bottom());
  json.number("top", chart.scale.top());
  json.number("stepsPerUnit", steps_per_unit);
  json.objects("lanes", chart.lanes, [&](const charts::Lane& lane) {
    json.string_or_null("label", lane.label);
    json.number("limit", lane.limit);
    json.objects("traces", lane.traces, [&](const Trace& trace) {
      write_trace(json, trace, set.axes[trace.axis].slots().size(), steps_per_unit);
    });
    json.objects("flags", lane.flags, [&](const charts::Flag& flag) {
      json.integer("number", flag.number);
      json.string_or_null("severity", severity_name(flag.severity));
      json.string_or_null("message", flag.message);
      json.number("from", flag.from);
      json.number("to", flag.to);
    });
  });
}

std::string to_json(const ChartSet& set) {
  std::string out;
  JsonWriter json(out, JsonWriter::Layout::one_line);
  json.object("", [&] {
    json.boolean("isTimed", set.is_timed);
    json.number("length", set.length());
    json.integer("columns", set.columns());
    json.objects("axes", set.axes, [&](const charts::TimeAxis& axis) { write_axis(json, axis.slots()); });
    json.objects("phases", set.phases, [&](const charts::Stretch& phase) {
      json.string_or_null("name", phase.name);
      json.number("from", phase.from);
      json.number("to", phase.to);
    });
    json.objects("charts", set.charts, [&](const Chart& chart) { write_chart(json, set, chart); });
  });

  // Only a "<" can end the <script> element. In JSON it can occur only inside a string, where it may be escaped.
  std::string safe;
  for (const char& c : out) safe += c == '<' ? "\\u003c" : std::string_view(&c, 1);
  return safe;
}

}  // namespace

std::string pack(std::span<const Number> numbers) {
  constexpr std::uint64_t kUnknown = 0;
  constexpr std::uint64_t kRepeat = 1;
  constexpr std::uint64_t kFirstStep = 2;

  std::string text;
  std::int64_t last_known = 0;
  for (auto next = numbers.begin(); next != numbers.end();) {
    const Number number = *next++;
    const std::int64_t step = number.value_or(last_known) - last_known;
    last_known += step;
    append_code(text, number ? kFirstStep + (step < 0 ? -2 * step - 1 : 2 * step) : kUnknown);

    const auto run_end = std::find_if(next, numbers.end(), [&](const Number& other) { return other != number; });
    if (run_end - next <= 2) continue;
    append_code(text, kRepeat);
    append_code(text, run_end - next);
    next = run_end;
  }
  return text;
}

std::string chart_data(const ChartSet& set, std::size_t most_bytes) {
  std::size_t slots = 0;
  for (const charts::TimeAxis& axis : set.axes) slots = std::max(slots, axis.slots().size());
  std::string json = to_json(set);
  while (json.size() > most_bytes && slots > set.columns()) {
    slots = std::max((slots + 1) / 2, set.columns());
    json = to_json(set.coarsened(slots));
  }
  return json;
}

}  // namespace gpuvane::html
