gpuvane_test(analysis)
