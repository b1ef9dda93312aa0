# Reservations need open file description locks, subreapers and /proc, which only Linux has.
if(CMAKE_SYSTEM_NAME STREQUAL Linux)
  set(sources
    ledger/holders.cc
    ledger/ledger.cc
    ledger/queue.cc
    ledger/range_locks.cc
    ledger/reservations.cc
    limits/host_limits.cc
    limits/host_use.cc
    limits/limit_options.cc
    limits/limit_values.cc
    limits/user_use.cc
    placement/candidates.cc
    placement/decision.cc
    placement/gpu_slot.cc
    placement/placement.cc
    placement/rotation.cc
    run/admission.cc
    run/keeper.cc
    run/occupancy_reader.cc
    run/overuse_watcher.cc
    run/pick_reservation.cc
    slurm/client.cc
    slurm/launcher.cc
    slurm/task.cc
    slurm/tracker.cc
    sweep/attempt.cc
    sweep/backlog.cc
    sweep/catalog.cc
    sweep/folder.cc
    sweep/interrupts.cc
    sweep/job_keeper.cc
    sweep/job_meter.cc
    sweep/journal.cc
    sweep/launcher.cc
    sweep/plan.cc
    sweep/progress.cc
    sweep/state.cc)
else()
  set(sources ledger/no_reservations.cc)
endif()

gpuvane_library(launch
  SOURCES ${sources}
  PUBLIC gpuvane_analysis gpuvane_engine gpuvane_options gpuvane_process gpuvane_recording)
gpuvane_optimize_for_size(gpuvane_launch)
