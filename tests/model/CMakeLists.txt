gpuvane_test(model SOURCES field_test.cc gpu_selection_test.cc)
