#pragma once

// The signatures and readers that the table in log_formats.cc lists. Each format has a file in this folder.

#include <memory>

#include "importers/frame_builder.h"
#include "importers/log_reader.h"
#include "importers/warnings.h"

namespace gpuvane::importers {

bool is_dcgmi_header(const Line& line);
bool is_gpustat_row(const Line& line);
bool is_smi_query_banner(const Line& line);
bool has_wandb_key(const Line& line);

std::unique_ptr<LogReader> make_dcgmi_reader(FrameBuilder& frames, Warnings& warnings);
std::unique_ptr<LogReader> make_gpustat_reader(FrameBuilder& frames, Warnings& warnings);
std::unique_ptr<LogReader> make_smi_query_reader(FrameBuilder& frames, Warnings& warnings);
std::unique_ptr<LogReader> make_smi_screen_reader(FrameBuilder& frames, Warnings& warnings);
std::unique_ptr<LogReader> make_smi_xml_reader(FrameBuilder& frames, Warnings& warnings);
std::unique_ptr<LogReader> make_tegrastats_reader(FrameBuilder& frames, Warnings& warnings);
std::unique_ptr<LogReader> make_wandb_reader(FrameBuilder& frames, Warnings& warnings);

}  // namespace gpuvane::importers
