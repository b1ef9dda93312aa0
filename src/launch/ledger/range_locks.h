#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "base/error.h"
#include "base/file.h"

namespace gpuvane {

struct ByteRange {
  std::uint64_t start = 0;
  std::uint64_t length = 0;

  std::uint64_t end() const { return start + length; }
  friend bool operator==(const ByteRange&, const ByteRange&) = default;
};

// Locks on byte ranges of a file or directory. They belong to the open file description: every copy of the
// descriptor holds them, and the kernel drops them with the last one.
class RangeLocks {
 public:
  explicit RangeLocks(Fd file) : file_(std::move(file)) {}

  // Takes a shared lock. It never has to wait.
  Result<> lock(ByteRange range) const;

  // False if another description has a lock there. The file must be open for writing.
  Result<bool> try_exclusive(ByteRange range) const;
  void unlock(ByteRange range) const;

  // The locks of all other descriptions that touch `within`, in order.
  Result<std::vector<ByteRange>> list(ByteRange within) const;

  int descriptor() const { return file_.get(); }

 private:
  Fd file_;
};

}  // namespace gpuvane
