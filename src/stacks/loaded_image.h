#pragma once

#include <optional>
#include <string_view>

#include "stacks/memory.h"

namespace gpuvane {

// An ELF program or library as it lies in memory. Its exported symbols are looked up there, as the dynamic linker does
// it, so the file may be stripped, deleted or in another container.
class LoadedImage {
 public:
  // `start` is where the file's first byte is mapped. The memory must outlive the result.
  static std::optional<LoadedImage> at(const Memory& memory, Address start);

  std::optional<Address> find(std::string_view symbol) const;

 private:
  explicit LoadedImage(const Memory& memory) : memory_(&memory) {}

  void read_dynamic_section(Address section, Address start);
  std::optional<Address> find_by_gnu_hash(std::string_view symbol) const;
  std::optional<Address> find_by_classic_hash(std::string_view symbol) const;
  std::optional<Address> address_if_named(std::uint32_t index, std::string_view symbol) const;

  const Memory* memory_;
  Address bias_ = 0;  // is added to an address in the file
  Address symbols_ = 0;
  Address names_ = 0;
  Address gnu_hash_ = 0;
  Address classic_hash_ = 0;
};

}  // namespace gpuvane
