find_package(CLI11 REQUIRED)

set(version_source ${CMAKE_CURRENT_BINARY_DIR}/version.cc)
set(write_version ${CMAKE_COMMAND} -DSOURCE_DIR=${PROJECT_SOURCE_DIR} -DVERSION=${PROJECT_VERSION}
                  -DOUTPUT=${version_source} -P ${PROJECT_SOURCE_DIR}/cmake/version.cmake)
execute_process(COMMAND ${write_version} COMMAND_ERROR_IS_FATAL ANY)  # for clang-tidy, which needs no build
add_custom_target(gpuvane_version COMMAND ${write_version} BYPRODUCTS ${version_source} COMMENT "Looking up the commit")

add_executable(gpuvane
  checks.cc
  command.cc
  command_line.cc
  console.cc
  fleet_access.cc
  follow.cc
  gpu_access.cc
  main.cc
  node_report.cc
  output.cc
  progress.cc
  run_reader.cc
  commands/compare_command.cc
  commands/doctor_command.cc
  commands/export_command.cc
  commands/export_options.cc
  commands/fields_command.cc
  commands/intel_gpu_top_command.cc
  commands/mark_command.cc
  commands/monitor_command.cc
  commands/report_command.cc
  commands/smi_command.cc
  commands/status_command.cc
  commands/stop_command.cc
  commands/top_command.cc
  monitor/detached.cc
  monitor/outputs.cc
  monitor/session.cc
  monitor/slurm_step.cc
  monitor/wrapped.cc
  usage/completion_command.cc
  usage/help.cc
  usage/manual_command.cc
  usage/suggestion.cc
  ${version_source})
if(CMAKE_SYSTEM_NAME STREQUAL Linux)
  target_sources(gpuvane PRIVATE
    launch/admission_process.cc
    launch/commands.cc
    launch/dry_run.cc
    launch/job_table.cc
    launch/jobs_command.cc
    launch/pick_command.cc
    launch/run_command.cc
    launch/shell_init_command.cc
    launch/sweep_command.cc
    launch/sweep_input.cc
    launch/sweep_progress.cc
    launch/sweep_settings.cc)
else()
  target_sources(gpuvane PRIVATE launch/unavailable.cc)
endif()
target_link_libraries(gpuvane PRIVATE gpuvane_dropin gpuvane_exporter gpuvane_importers gpuvane_monitor gpuvane_options
                                      gpuvane_tui CLI11::CLI11)
# Of a template that several layers use, the linker keeps the first copy. With what `monitor` runs linked first, from the
# bottom up, it stays out of the pages of the other layers, which saves 0.3 MiB of resident memory.
foreach(layer base model text host process backends engine recording analysis monitor)
  target_sources(gpuvane PRIVATE $<TARGET_OBJECTS:gpuvane_${layer}>)
endforeach()
set_source_files_properties(command_line.cc ${version_source} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
add_dependencies(gpuvane gpuvane_version)
set_target_properties(gpuvane PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
gpuvane_self_contained(gpuvane)
gpuvane_precompile_headers(gpuvane program)
gpuvane_optimize_for_size(gpuvane)
