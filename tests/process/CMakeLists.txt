gpuvane_test(process)
