gpuvane_test(history)

add_executable(play_history play_history.cc)
target_link_libraries(play_history PRIVATE gpuvane_history)
