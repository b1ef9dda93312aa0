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

gpuvane_library(report
  SOURCES
    cells.cc
    report_writer.cc
    charts/chart.cc
    charts/chart_svg.cc
    charts/collector.cc
    charts/memory_stack.cc
    charts/overlay.cc
    charts/run_charts.cc
    charts/scale.cc
    charts/series.cc
    charts/topic.cc
    charts/trace_svg.cc
    compare/comparison_json.cc
    compare/comparison_markdown.cc
    compare/comparison_tables.cc
    html/chart_data.cc
    html/comparison_html.cc
    html/page.cc
    html/summary_html.cc
    status/diagnosis.cc
    status/fleet_status.cc
    status/frame_json.cc
    status/sample_printer.cc
    status/status_text.cc
    summary/cluster_report.cc
    summary/run_heading.cc
    summary/summary_json.cc
    summary/summary_markdown.cc
    summary/summary_svg.cc
    summary/summary_tables.cc
    trace/trace_events.cc
    trace/trace_writer.cc
    ${CMAKE_CURRENT_BINARY_DIR}/assets.cc
  PUBLIC gpuvane_analysis gpuvane_launch)
gpuvane_optimize_for_size(gpuvane_report)
