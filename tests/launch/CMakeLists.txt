gpuvane_test(launch)
