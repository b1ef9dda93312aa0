gpuvane_test(text SOURCES escape_test.cc)
