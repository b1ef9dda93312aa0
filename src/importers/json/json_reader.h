#pragma once

#include <array>
#include <cstddef>
#include <memory>
#include <string_view>

#include "base/error.h"
#include "importers/frame_builder.h"
#include "importers/json/json_text.h"
#include "importers/text/line_reader.h"
#include "importers/warnings.h"
#include "model/fleet.h"
#include "model/frame.h"

namespace gpuvane::importers {

// Reads one status object, with its reservations and queue entries, as if it had been written at `now`.
Result<FleetHost> parse_host_status(std::string_view text, WallTime now);

// Reads gpuvane's status objects, whether each has one line or many.
class JsonReader {
 public:
  JsonReader(FrameBuilder& frames, Warnings& warnings) : frames_(frames), warnings_(warnings) {}

  // Whether the line opens an object, or continues the one that is open.
  bool wants(const Line& line) const {
    return line.text.starts_with('{') || (is_within_object() && continues_object(line));
  }
  bool is_within_object() const { return object_.depth() > 0; }
  Result<> read(const Line& line);
  // Counts an object that was left open as skipped.
  void finish();

 private:
  bool continues_object(const Line& line) const;
  // Returns false if the object is not a status.
  Result<bool> read_object();

  FrameBuilder& frames_;
  Warnings& warnings_;
  JsonText object_;
  std::size_t first_line_ = 0;
  std::size_t line_count_ = 0;
  // The latest device at each index. It is reused while it is unchanged, because consumers compare the pointers.
  std::array<std::shared_ptr<const Device>, kMaxDevices> devices_;
};

}  // namespace gpuvane::importers
