gpuvane_test(ssh)
