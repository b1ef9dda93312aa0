gpuvane_test(base)
