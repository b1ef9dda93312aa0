#include "report/status/sample_printer.h"

#include <algorithm>

#include "base/units.h"
#include "report/cells.h"
#include "report/status/frame_json.h"
#include "text/escape.h"
#include "text/table.h"

namespace gpuvane {
namespace {

constexpr std::size_t kTimeWidth = std::string_view("2026-03-01 10:00:00.123").size();

// Each line is printed before the next is known, so the widths are fixed in advance. A longer cell pushes the rest of
// its line to the right.
void append_cell(std::string& line, Field field, std::string_view cell) {
  const std::size_t room_for_value = info(field).unit == "MiB" ? 10 : 5;
  line.append("  ").append(pad(cell, std::max(column_title(field).size(), room_for_value), Align::right));
}

void append_text_row(std::string& out, const SampleLayout& layout, std::string_view time, const DeviceSample& gpu) {
  out += fmt::format("{:<{}}  {:>3}", time, kTimeWidth, gpu.index());
  for (const Field field : layout.columns) append_cell(out, field, field_cell(field, gpu.metrics.number(field)));
  if (gpu.state != DeviceState::ok) out.append("  ").append(state_name(gpu.state));
  out += '\n';
}

// A frame without a date gets the seconds since the first frame.
std::string csv_time(const Frame& frame) {
  if (frame.time) return format_utc(*frame.time);
  return frame.elapsed ? format_number(to_seconds(*frame.elapsed)) : "";
}

void append_csv_row(std::string& out, const SampleLayout& layout, std::string_view time, const DeviceSample& gpu) {
  out += fmt::format("{},{}", time, gpu.index());
  if (layout.names_devices) out += fmt::format(",{},{}", csv_cell(gpu.device->uuid), csv_cell(gpu.device->name));
  for (const Field field : layout.columns) {
    out += ',';
    if (const auto number = gpu.metrics.number(field)) out += format_number(*number);
  }
  out += fmt::format(",{}\n", state_name(gpu.state));
}

}  // namespace

std::string format_header(const SampleLayout& layout) {
  std::string header;
  if (layout.format == OutputFormat::text) {
    header = pad("TIME", kTimeWidth, Align::left) + "  GPU";
    for (const Field field : layout.columns) append_cell(header, field, column_title(field));
    header += '\n';
  } else if (layout.format == OutputFormat::csv) {
    header = layout.names_devices ? "time,index,uuid,name" : "time,index";
    for (const Field field : layout.columns) header.append(",").append(info(field).name);
    header += ",state\n";
  }
  return header;
}

std::string format_samples(const SampleLayout& layout, const Frame& frame) {
  std::string out;
  if (layout.format == OutputFormat::jsonl) {
    JsonWriter json(out, JsonWriter::Layout::one_line);
    write_frame(json, layout.host, frame, FieldSet(layout.columns));
  } else if (layout.format == OutputFormat::csv) {
    const std::string time = csv_time(frame);
    for (const DeviceSample& gpu : frame.gpus) append_csv_row(out, layout, time, gpu);
  } else {
    const std::string time = frame.time ? format_local(*frame.time) : std::string(kUnknown);
    for (const DeviceSample& gpu : frame.gpus) append_text_row(out, layout, time, gpu);
  }
  return out;
}

}  // namespace gpuvane
