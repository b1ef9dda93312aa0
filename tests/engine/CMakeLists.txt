gpuvane_test(engine)
