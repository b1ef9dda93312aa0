#include "model/shared_state.h"

#include <fcntl.h>
#include <linux/futex.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <climits>
#include <ctime>
#include <stdexcept>
#include <system_error>

namespace sim {
namespace {

timespec to_timespec(double seconds) {
  const auto nanoseconds = static_cast<long>(std::clamp(seconds, 0.0, 1e9) * 1e9);
  return {nanoseconds / 1'000'000'000, nanoseconds % 1'000'000'000};
}

// Holds the state file open and locked, so that only one process sets it up.
class LockedFile {
 public:
  // Linux may refuse O_CREAT on another user's file in a sticky folder, so that is only the second try.
  explicit LockedFile(const std::string& path) : fd_(open(path.c_str(), O_RDWR | O_CLOEXEC)) {
    if (fd_ < 0) fd_ = open(path.c_str(), O_RDWR | O_CLOEXEC | O_CREAT, 0666);
    if (fd_ < 0) throw std::system_error(errno, std::generic_category(), "cannot open " + path);
    while (flock(fd_, LOCK_EX) != 0 && errno == EINTR) continue;
  }
  LockedFile(const LockedFile&) = delete;
  LockedFile& operator=(const LockedFile&) = delete;
  ~LockedFile() {
    flock(fd_, LOCK_UN);  // closing is not enough: a mapping keeps the lock
    close(fd_);
  }

  int fd() const { return fd_; }

 private:
  int fd_;
};

}  // namespace

double now() {
  timespec time{};
  clock_gettime(CLOCK_MONOTONIC, &time);
  return static_cast<double>(time.tv_sec) + static_cast<double>(time.tv_nsec) / 1e9;
}

void sleep_for(double seconds) {
  timespec left = to_timespec(seconds);
  while (nanosleep(&left, &left) != 0 && errno == EINTR) continue;
}

void RobustMutex::initialize() {
  pthread_mutexattr_t attributes;
  pthread_mutexattr_init(&attributes);
  pthread_mutexattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
  pthread_mutexattr_setrobust(&attributes, PTHREAD_MUTEX_ROBUST);
  pthread_mutex_init(&mutex_, &attributes);
  pthread_mutexattr_destroy(&attributes);
}

void RobustMutex::lock() {
  if (pthread_mutex_lock(&mutex_) == EOWNERDEAD) pthread_mutex_consistent(&mutex_);
}

bool RobustMutex::try_lock() {
  const int result = pthread_mutex_trylock(&mutex_);
  if (result == EOWNERDEAD) pthread_mutex_consistent(&mutex_);
  return result == 0 || result == EOWNERDEAD;
}

void RobustMutex::unlock() { pthread_mutex_unlock(&mutex_); }

SharedState& SharedState::open(const std::string& scenario_path) {
  const std::string path = scenario_path + ".state";
  const LockedFile file(path);
  const off_t size = lseek(file.fd(), 0, SEEK_END);
  if (size != 0 && size != sizeof(SharedState)) throw std::runtime_error(path + " is from another build; delete it");
  // Other users' workloads write to it, whatever our umask is.
  if (size == 0 && (fchmod(file.fd(), 0666) != 0 || ftruncate(file.fd(), sizeof(SharedState)) != 0)) {
    throw std::system_error(errno, std::generic_category(), "cannot set up " + path);
  }
  void* memory = mmap(nullptr, sizeof(SharedState), PROT_READ | PROT_WRITE, MAP_SHARED, file.fd(), 0);
  if (memory == MAP_FAILED) throw std::system_error(errno, std::generic_category(), "cannot map " + path);
  // Reading ahead would fill the holes, and count towards the resident memory of the program being measured.
  madvise(memory, sizeof(SharedState), MADV_RANDOM);

  auto& state = *static_cast<SharedState*>(memory);
  if (state.revision == 0) {
    for (RobustMutex& mutex : state.card_mutexes) mutex.initialize();
    state.driver_lock.initialize();
    state.revision = 1;
  }
  return state;
}

void SharedState::announce_revision() {
  ++revision;
  syscall(SYS_futex, &revision, FUTEX_WAKE, INT_MAX);
}

void SharedState::wait_for_revision_after(std::uint32_t seen, double timeout_s) {
  const timespec timeout = to_timespec(timeout_s);
  syscall(SYS_futex, &revision, FUTEX_WAIT, seen, &timeout);
}

}  // namespace sim
