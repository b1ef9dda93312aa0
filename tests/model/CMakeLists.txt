gpuvane_test(model)
