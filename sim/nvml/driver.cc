#include "nvml/driver.h"

#include <pthread.h>

#include <algorithm>
#include <cmath>
#include <csignal>
#include <cstdio>
#include <exception>
#include <utility>

#include "nvml/call_costs.h"

namespace sim {
namespace {

// A real fault ends the process even where its signal is blocked.
void crash() {
  sigset_t fault;
  sigemptyset(&fault);
  sigaddset(&fault, SIGSEGV);
  pthread_sigmask(SIG_UNBLOCK, &fault, nullptr);
  std::raise(SIGSEGV);
}

void complain(const std::exception& error) { std::fprintf(stderr, "simulated NVML: %s\n", error.what()); }

// The kernel lengthens every sleep by about 50 µs, so a time shorter than that is spent spinning.
void spend(double seconds) {
  constexpr double kShortestSleepS = 50e-6;
  if (seconds >= kShortestSleepS) return sleep_for(seconds);
  for (const double end = now() + seconds; now() < end;) continue;
}

}  // namespace

Driver* Driver::get() {
  static Driver* const driver = []() -> Driver* {
    try {
      return new Driver(scenario_path());
    } catch (const std::exception& error) {
      complain(error);
      return nullptr;
    }
  }();
  return driver;
}

Driver::Driver(std::string path) : path_(std::move(path)), state_(SharedState::open(path_)) {
  latest_ = &revisions_.emplace_back(Revision{state_.revision, load_scenario(path_)});
  // A child cannot use its parent's NVML; it has to initialise its own.
  pthread_atfork(nullptr, nullptr, [] { get()->attached_ = 0; });
}

const Driver::Revision& Driver::latest() {
  if (const Revision* known = latest_; known->number == state_.revision) return *known;
  const std::lock_guard lock(reload_mutex_);
  const std::uint32_t number = state_.revision;
  if (revisions_.back().number == number) return revisions_.back();
  try {
    revisions_.push_back({number, load_scenario(path_)});
  } catch (const std::exception& error) {
    complain(error);
    revisions_.push_back({number, revisions_.back().scenario});
  }
  latest_ = &revisions_.back();
  return revisions_.back();
}

nvmlReturn_t Driver::suffer_faults(Function function, std::optional<unsigned> gpu) {
  for (bool hanging = false;; hanging = true) {
    const Scenario& current = scenario();
    if (current.faults.empty()) return NVML_SUCCESS;
    const double time = age();
    Fault sum;
    for (const Fault& fault : current.faults) {
      if (fault.field || !fault.strikes(function, gpu, time)) continue;
      if (fault.crashes) crash();
      sum.hangs |= fault.hangs;
      sum.delay += fault.delay;
      if (sum.code == NVML_SUCCESS) sum.code = fault.code;
    }
    if (!sum.hangs) {
      if (sum.delay > 0) sleep_for(sum.delay);
      return sum.code;
    }
    if (!hanging) ++state_.hangs;
    wait_for_change(current, time, kNever);
  }
}

void Driver::pay_for(Function function) {
  const std::optional<Realism>& realism = scenario().realism;
  if (!realism) return;
  const CallCost& cost = cost_of(function);
  const double seconds = realism->call_s.value_or(cost.seconds);
  std::unique_lock lock(state_.driver_lock, std::defer_lock);
  if (realism->lock == Realism::Lock::all || (realism->lock == Realism::Lock::lists && cost.lists_processes)) {
    lock.lock();
    state_.driver_locked_us += std::llround(seconds * 1e6);
  }
  spend(seconds);
}

void Driver::wait_for_change(const Scenario& seen, double time, double deadline) {
  const Revision& revision = latest();
  if (&revision.scenario != &seen) return;
  state_.wait_for_revision_after(revision.number, std::min(seen.next_change_after(time), deadline) - age());
}

}  // namespace sim
