gpuvane_test(library LIBRARIES gpuvane_api gpuvane_dcgm)
target_compile_definitions(library_test PRIVATE SIMULATOR_FOLDER="${PROJECT_BINARY_DIR}/sim")
add_dependencies(library_test simulator)
