gpuvane_test(text)
