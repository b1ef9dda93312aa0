gpuvane_test(monitor)
