find_package(nlohmann_json REQUIRED)

gpuvane_library(importers PUBLIC gpuvane_process gpuvane_recording PRIVATE gpuvane_dcgm nlohmann_json::nlohmann_json)

# As in the analysis: GCC's budget for inlining is meant for smaller units.
target_compile_options(gpuvane_importers PRIVATE $<$<AND:$<CONFIG:Release>,$<CXX_COMPILER_ID:GNU>>:--param=inline-unit-growth=100>)
