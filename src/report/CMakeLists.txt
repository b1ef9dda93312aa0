read_assets(chart_css charts/chart.css)
read_assets(sheet_css charts/sheet.css)
read_assets(page_css html/page.css)
read_assets(page_js html/series.js html/axis.js html/plot.js html/tooltip.js html/page.js)
configure_file(assets.cc.in assets.cc @ONLY)

# Benchmarks and sweeps exist only where the launcher does.
if(NOT CMAKE_SYSTEM_NAME STREQUAL Linux)
  set(left_out "^(bench|sweep)/")
endif()

gpuvane_library(report EXCLUDE ${left_out} GENERATED ${CMAKE_CURRENT_BINARY_DIR}/assets.cc
  PUBLIC gpuvane_analysis gpuvane_launch)
gpuvane_optimize_for_size(gpuvane_report)
