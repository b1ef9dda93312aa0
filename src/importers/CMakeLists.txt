find_package(nlohmann_json REQUIRED)

gpuvane_library(importers
  SOURCES
    frame_builder.cc
    import.cc
    timeline.cc
    warnings.cc
    columns/column_profile.cc
    columns/header.cc
    columns/heading_checks.cc
    columns/headings.cc
    columns/inference.cc
    intel/intel_gpu_top_reader.cc
    intel/intel_sample.cc
    json/json_reader.cc
    json/json_text.cc
    prometheus/api.cc
    prometheus/curl.cc
    prometheus/fleet_builder.cc
    prometheus/fleet_reader.cc
    runs/run_filter.cc
    runs/stored_run.cc
    table/cell_value.cc
    table/row.cc
    table/row_order.cc
    table/stray_lines.cc
    table/table.cc
    table/table_reader.cc
    text/line_reader.cc
    text/split_cells.cc
    text/text_decoder.cc
    text/timestamp.cc
  PUBLIC gpuvane_process gpuvane_recording
  PRIVATE nlohmann_json::nlohmann_json)

# As in the analysis: GCC's budget for inlining is meant for smaller units.
target_compile_options(gpuvane_importers PRIVATE $<$<AND:$<CONFIG:Release>,$<CXX_COMPILER_ID:GNU>>:--param=inline-unit-growth=100>)
