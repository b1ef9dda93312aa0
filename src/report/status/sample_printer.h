#pragma once

#include <string>
#include <vector>

#include "model/frame.h"

namespace gpuvane {

enum class SampleFormat { text, csv, jsonl };

struct SampleLayout {
  SampleFormat format = SampleFormat::text;
  std::vector<Field> columns;
  std::string host;
  bool names_devices = false;  // csv gets a UUID and a name in each row
};

// What goes before the first frame.
std::string format_header(const SampleLayout& layout);

// A line for each GPU, or for jsonl one in all. src/importers reads all three formats back.
std::string format_samples(const SampleLayout& layout, const Frame& frame);

}  // namespace gpuvane
