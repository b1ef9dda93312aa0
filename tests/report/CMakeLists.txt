gpuvane_test(report)
