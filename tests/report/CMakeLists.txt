gpuvane_test(report SOURCES charts_test.cc)
