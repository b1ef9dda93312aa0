#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <optional>
#include <span>
#include <utility>

#include "base/file.h"

namespace gpuvane {

using Address = std::uint64_t;

// The memory of another 64-bit process, live or saved. Nothing in it can be trusted, and it can change between reads.
class Memory {
 public:
  virtual ~Memory() = default;

  // Fills the start of `buffer`, and returns how many bytes there were before the first that is not mapped.
  virtual std::size_t read(Address address, std::span<char> buffer) const = 0;

  template <typename T = Address>
  std::optional<T> value_at(Address address) const {
    T value{};
    if (read(address, {reinterpret_cast<char*>(&value), sizeof value}) != sizeof value) return std::nullopt;
    return value;
  }
};

// Reads through a descriptor of /proc/PID/mem, which gives nothing once the process has ended or called exec.
class LiveMemory final : public Memory {
 public:
  explicit LiveMemory(Fd file) : file_(std::move(file)) {}

  std::size_t read(Address address, std::span<char> buffer) const override;

 private:
  Fd file_;
};

// A stretch of memory that was copied in one read, so that its parts are from nearly the same moment.
template <std::size_t Capacity>
class MemoryCopy {
 public:
  void fill(const Memory& memory, Address start, std::size_t size = Capacity) {
    start_ = start;
    size_ = memory.read(start, std::span(bytes_).first(size < Capacity ? size : Capacity));
  }

  bool holds(Address address, std::size_t size) const {
    return address >= start_ && size <= size_ && address - start_ <= size_ - size;
  }

  // A value that was not copied reads as 0.
  template <typename T = Address>
  T value_at(Address address) const {
    T value{};
    if (holds(address, sizeof value)) std::memcpy(&value, bytes_.data() + (address - start_), sizeof value);
    return value;
  }

 private:
  std::array<char, Capacity> bytes_{};
  Address start_ = 0;
  std::size_t size_ = 0;
};

}  // namespace gpuvane
