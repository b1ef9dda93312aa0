gpuvane_test(launch SOURCES placement_test.cc slurm_test.cc sweep_test.cc)
