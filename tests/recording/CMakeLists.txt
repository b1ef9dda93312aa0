gpuvane_test(recording)
