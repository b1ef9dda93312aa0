gpuvane_test(base SOURCES text_test.cc units_test.cc)
