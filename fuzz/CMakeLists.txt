find_package(nlohmann_json REQUIRED)

# The last two files are compiled again here, which saves building the whole of their layers with Clang.
add_executable(fuzz
  argument_targets.cc consumers.cc launch_targets.cc machine_targets.cc main.cc run_targets.cc stack_targets.cc
  target.cc text_targets.cc ../src/cli/option_words.cc ../src/tui/terminal/keys.cc)
target_include_directories(fuzz PRIVATE ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(fuzz PRIVATE gpuvane_dropin gpuvane_exporter gpuvane_importers gpuvane_launch gpuvane_monitor
                                   gpuvane_history gpuvane_ssh nlohmann_json::nlohmann_json)

if(GPUVANE_LIBFUZZER)
  target_compile_definitions(fuzz PRIVATE GPUVANE_LIBFUZZER)
  target_link_options(fuzz PRIVATE -fsanitize=fuzzer)
else()
  target_compile_options(fuzz PRIVATE -O0)
  add_test(NAME Fuzz.SeedsMeetTheRequirements COMMAND fuzz ${CMAKE_CURRENT_SOURCE_DIR}/seeds)
endif()
