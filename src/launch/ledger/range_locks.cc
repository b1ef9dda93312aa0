#include "launch/ledger/range_locks.h"

#include <fcntl.h>

#include <algorithm>
#include <cerrno>
#include <limits>

namespace gpuvane {
namespace {

// F_OFD_GETLK and F_OFD_SETLK. Linux has had them since 3.15, but glibc 2.17 does not name them.
constexpr int kGetOpenFileLock = 36;
constexpr int kSetOpenFileLock = 37;

struct flock lock_request(short type, ByteRange range) {
  struct flock request{};
  request.l_type = type;
  request.l_whence = SEEK_SET;
  request.l_start = static_cast<off_t>(range.start);
  request.l_len = static_cast<off_t>(range.length);
  return request;
}

}  // namespace

Result<> RangeLocks::lock(ByteRange range) const {
  struct flock request = lock_request(F_RDLCK, range);
  if (fcntl(file_.get(), kSetOpenFileLock, &request) != 0) return failure("{}", errno_text(errno));
  return {};
}

Result<bool> RangeLocks::try_exclusive(ByteRange range) const {
  struct flock request = lock_request(F_WRLCK, range);
  if (fcntl(file_.get(), kSetOpenFileLock, &request) == 0) return true;
  if (errno == EAGAIN || errno == EACCES) return false;
  return failure("{}", errno_text(errno));
}

void RangeLocks::unlock(ByteRange range) const {
  struct flock request = lock_request(F_UNLCK, range);
  fcntl(file_.get(), kSetOpenFileLock, &request);
}

Result<std::vector<ByteRange>> RangeLocks::list(ByteRange within) const {
  std::vector<ByteRange> found;
  // The kernel names one conflict at a time, and not the lowest, so both sides of each are searched.
  for (std::vector pending{within}; !pending.empty();) {
    const ByteRange span = pending.back();
    pending.pop_back();
    struct flock probe = lock_request(F_WRLCK, span);
    if (fcntl(file_.get(), kGetOpenFileLock, &probe) != 0) return failure("{}", errno_text(errno));
    if (probe.l_type == F_UNLCK) continue;
    const off_t length = probe.l_len == 0 ? std::numeric_limits<off_t>::max() - probe.l_start : probe.l_len;
    const ByteRange held{static_cast<std::uint64_t>(probe.l_start), static_cast<std::uint64_t>(length)};
    found.push_back(held);
    if (held.start > span.start) pending.push_back({span.start, held.start - span.start});
    if (held.end() < span.end()) pending.push_back({held.end(), span.end() - held.end()});
  }
  std::ranges::sort(found, {}, &ByteRange::start);
  return found;
}

}  // namespace gpuvane
