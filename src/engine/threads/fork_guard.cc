#include "engine/threads/fork_guard.h"

#include <pthread.h>
#include <unistd.h>

#include <atomic>
#include <cstdlib>
#include <mutex>
#include <thread>
#include <vector>

#include "base/time.h"

namespace gpuvane {
namespace {

// How long a fork waits for a driver call. The slowest healthy call is the first read of the profiling fields, which
// takes 0.1 s.
constexpr Duration kLongestDrain = 250ms;

// The barrier is made of atomics and short sleeps, because a fork could leave a mutex locked in the child.
std::atomic<int> calls_under_way = 0;
std::atomic<int> barrier_closings = 0;  // the forks and exits under way; the barrier is open at 0
std::atomic<SteadyTime> latest_call_began;
std::atomic<std::uint64_t> forks_survived = 0;

void close_barrier() {
  ++barrier_closings;
  const SteadyTime give_up = latest_call_began.load() + kLongestDrain;
  while (calls_under_way > 0 && system_clock().steady() < give_up) std::this_thread::sleep_for(100us);
}

// The descriptors that a child closes. The forking thread holds the mutex across the fork. This is never destroyed,
// because a thread may still use it while the program exits.
struct PrivateDescriptors {
  std::mutex mutex;
  std::vector<int> numbers;
};

PrivateDescriptors& private_descriptors() {
  static auto* const descriptors = new PrivateDescriptors;
  return *descriptors;
}

void before_fork() {
  close_barrier();
  private_descriptors().mutex.lock();
}

void after_fork_in_parent() {
  private_descriptors().mutex.unlock();
  --barrier_closings;
}

void after_fork_in_child() {
  for (const int descriptor : private_descriptors().numbers) close(descriptor);
  private_descriptors().numbers.clear();
  private_descriptors().mutex.unlock();
  calls_under_way = 0;
  barrier_closings = 0;
  ++forks_survived;
}

}  // namespace

void guard_forks() {
  static std::atomic_flag is_guarded;
  if (!is_guarded.test_and_set()) pthread_atfork(before_fork, after_fork_in_parent, after_fork_in_child);
}

void guard_exit() {
  static std::atomic_flag is_guarded;
  if (!is_guarded.test_and_set()) std::atexit(close_barrier);
}

DriverCall::DriverCall() {
  for (;;) {
    while (barrier_closings > 0) std::this_thread::sleep_for(1ms);
    latest_call_began = system_clock().steady();
    ++calls_under_way;
    if (barrier_closings == 0) return;
    --calls_under_way;
  }
}

DriverCall::~DriverCall() { --calls_under_way; }

ClosedInChildren::ClosedInChildren(int descriptor) : descriptor_(descriptor) {
  const std::lock_guard lock(private_descriptors().mutex);
  private_descriptors().numbers.push_back(descriptor);
}

ClosedInChildren::~ClosedInChildren() {
  const std::lock_guard lock(private_descriptors().mutex);
  std::erase(private_descriptors().numbers, descriptor_);
}

std::uint64_t fork_generation() { return forks_survived; }

}  // namespace gpuvane
