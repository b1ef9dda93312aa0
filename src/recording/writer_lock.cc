#include "recording/writer_lock.h"

#include <fcntl.h>
#include <unistd.h>

namespace gpuvane {
namespace {

// The lock is on a byte that no recording reaches, because on SMB a lock keeps others from reading what it covers. It
// is fcntl()'s kind, which a forked child does not inherit, and which can be looked at without taking it.
struct flock writers_byte() {
  struct flock request{};
  request.l_type = F_WRLCK;
  request.l_whence = SEEK_SET;
  request.l_start = off_t{1} << 60;
  request.l_len = 1;
  return request;
}

}  // namespace

void mark_as_being_written(int fd) {
  struct flock request = writers_byte();
  fcntl(fd, F_SETLK, &request);
}

bool is_being_written(int fd) {
  struct flock request = writers_byte();
  return fcntl(fd, F_GETLK, &request) == 0 && request.l_type != F_UNLCK;
}

}  // namespace gpuvane
