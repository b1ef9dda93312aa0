find_package(Threads REQUIRED)

gpuvane_library(engine
  SOURCES
    device_channel.cc
    engine.cc
    history.cc
    process_directory.cc
    read_plan.cc
    sampler.cc
    watch.cc
    threads/condition.cc
    threads/fork_guard.cc
    threads/reservation_poller.cc
    threads/thread_pool.cc
    threads/worker.cc
  PUBLIC gpuvane_backends Threads::Threads)
gpuvane_optimize_for_size(gpuvane_engine)
