# Joins files into a variable, and configures again when one of them changes.
function(read_assets variable)
  set(joined "")
  foreach(file IN LISTS ARGN)
    file(READ ${file} text)
    string(APPEND joined "${text}")
  endforeach()
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${ARGN})
  set(${variable} "${joined}" PARENT_SCOPE)
endfunction()

read_assets(chart_css charts/chart.css)
read_assets(sheet_css charts/sheet.css)
read_assets(page_css html/page.css)
read_assets(page_js html/series.js html/axis.js html/plot.js html/tooltip.js html/page.js)
configure_file(assets.cc.in assets.cc @ONLY)

# Sweeps exist only where the launcher does.
if(NOT CMAKE_SYSTEM_NAME STREQUAL Linux)
  set(left_out "^sweep/")
endif()

gpuvane_library(report EXCLUDE ${left_out} GENERATED ${CMAKE_CURRENT_BINARY_DIR}/assets.cc
  PUBLIC gpuvane_analysis gpuvane_launch)
gpuvane_optimize_for_size(gpuvane_report)
