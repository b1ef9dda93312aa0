gpuvane_test(tui)
target_compile_definitions(tui_test PRIVATE SNAPSHOT_FOLDER="${CMAKE_CURRENT_SOURCE_DIR}/snapshots")
