#pragma once

// The values of nvidia-smi's options, in the spellings that it accepts.

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"
#include "model/frame.h"
#include "model/gpu_selection.h"

namespace gpuvane {

struct SmiFormat {
  bool has_header = true;
  bool has_units = true;
};

// Rewrites the options that getopt would not take: "-lms 100", "-i=0", and "-l" without a number.
void respell_smi(std::vector<std::string>& words);

// Parses the value of --format, such as "csv,noheader,nounits".
Result<SmiFormat> parse_smi_format(std::string_view list);

// Parses the value of --id: indices, UUIDs and PCI addresses. An address may leave out its domain or leading zeros.
Result<GpuSelection> parse_smi_ids(std::string_view list, std::span<const Device> devices);

}  // namespace gpuvane
