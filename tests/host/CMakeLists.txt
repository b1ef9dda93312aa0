gpuvane_test(host)
