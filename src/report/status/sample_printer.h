#pragma once

#include <string>
#include <vector>

#include "model/frame.h"
#include "report/formats.h"

namespace gpuvane {

struct SampleLayout {
  OutputFormat format = OutputFormat::text;  // one of kSampleFormats
  std::vector<Field> columns;
  std::string host;
  bool names_devices = false;  // whether each row of CSV has the GPU's UUID and name
};

// The line of column titles that goes before the first frame. jsonl has none.
std::string format_header(const SampleLayout& layout);

// A line for each GPU, or in jsonl one line for the whole frame. src/importers reads all three formats back.
std::string format_samples(const SampleLayout& layout, const Frame& frame);

}  // namespace gpuvane
