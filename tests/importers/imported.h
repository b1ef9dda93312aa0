#pragma once

#include <algorithm>
#include <cstdlib>
#include <ctime>
#include <string>
#include <string_view>
#include <vector>

#include "base/units.h"
#include "importers/import.h"

namespace gpuvane {

// All that came of importing one text.
struct Imported final : FrameSink {
  std::vector<Frame> frames;
  std::string host;
  std::vector<std::string> warnings;
  std::string error;

  // The text arrives in pieces of `piece` bytes, as from a pipe.
  explicit Imported(std::string_view text, const ImportOptions& options = {}, std::size_t piece = 4096) {
    const ByteSource source = [&](std::span<char> buffer) -> Result<std::size_t> {
      const std::size_t count = text.copy(buffer.data(), std::min(piece, buffer.size()));
      text.remove_prefix(count);
      return count;
    };
    const auto result = import_log(source, options, *this);
    if (result) {
      host = result->host;
      warnings = result->warnings;
    } else {
      error = result.error().message;
    }
  }

  void add(const Frame& frame) override { frames.push_back(frame); }

  // "0:87 1:12 | 0:90 1:no_data": each round's GPUs, with their values of one field.
  std::string rounds(Field field = Field::utilization_percent) const {
    std::string text = error;
    for (const Frame& frame : frames) {
      if (!text.empty()) text += " |";
      for (const DeviceSample& gpu : frame.gpus) {
        const Value value = gpu.metrics[field];
        text += fmt::format("{}{}:{}", text.empty() ? "" : " ", gpu.index(),
                            value.number() ? format_number(*value.number()) : std::string(status_name(value.status())));
      }
    }
    return text;
  }

  // "utilization_percent=87 temperature_c=66": the known values of the first GPU in the first round.
  std::string first_values() const {
    if (frames.empty()) return error;
    const Metrics& metrics = frames.front().gpus.front().metrics;
    std::string text;
    for (const Field field : metrics.fields()) {
      if (const auto number = metrics.number(field)) {
        text += fmt::format("{}{}={}", text.empty() ? "" : " ", info(field).name, format_number(*number));
      }
    }
    return text;
  }

  // -1 where a frame has none.
  std::vector<double> elapsed_s() const {
    std::vector<double> seconds;
    seconds.reserve(frames.size());
    for (const Frame& frame : frames) seconds.push_back(to_seconds(frame.elapsed.value_or(-1s)));
    return seconds;
  }

  std::string first_time() const {
    if (frames.empty()) return error;
    return frames.front().time ? format_utc(*frames.front().time) : "none";
  }

  // The value of --columns that the error suggests.
  std::string suggested_columns() const {
    constexpr std::string_view kFlag = "--columns ";
    const std::size_t flag = error.rfind(kFlag);
    return flag == std::string::npos ? "" : error.substr(flag + kFlag.size());
  }
};

// Central Europe, spelled out so that no zone database is needed. Summer time ended on 2026-10-25 at 03:00.
inline void use_central_european_time() {
  setenv("TZ", "CET-1CEST,M3.5.0,M10.5.0/3", 1);
  tzset();
}

}  // namespace gpuvane
