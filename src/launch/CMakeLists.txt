# Reservations need open file description locks, subreapers and /proc, which only Linux has.
if(CMAKE_SYSTEM_NAME STREQUAL Linux)
  set(left_out no_reservations)
else()
  set(left_out exit_watch interrupts "^(bench|limits|placement|run|slurm|submit|sweep)/"
    "^ledger/(holders|ledger|own_reservations|queue|range_locks|reservations|turns)")
endif()

gpuvane_library(launch EXCLUDE ${left_out}
  PUBLIC gpuvane_analysis gpuvane_engine gpuvane_options gpuvane_process gpuvane_recording)
gpuvane_optimize_for_size(gpuvane_launch)
