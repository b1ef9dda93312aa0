#include "stacks/loaded_image.h"

#include <algorithm>
#include <string>

namespace gpuvane {
namespace {

// These are as in elf(5). macOS has no <elf.h>.
struct ElfHeader {
  std::array<char, 16> identity;
  std::array<char, 16> unused;
  std::uint64_t segments;
  std::array<char, 16> also_unused;
  std::uint16_t segment_count;
};

struct ElfSegment {
  std::uint32_t type, flags;
  std::uint64_t offset, address, physical_address, file_size, memory_size, alignment;
};

struct ElfDynamicEntry {
  std::uint64_t tag, value;
};

struct ElfSymbol {
  std::uint32_t name;
  std::uint8_t info, other;
  std::uint16_t section;  // 0 if the symbol is defined elsewhere
  std::uint64_t value, size;
};

struct GnuHashHeader {
  std::uint32_t bucket_count, first_symbol, filter_words, filter_shift;
};

constexpr std::string_view kElf64LittleEndian = "\177ELF\2\1";
constexpr std::uint32_t kLoadSegment = 1;
constexpr std::uint32_t kDynamicSegment = 2;
constexpr std::uint64_t kClassicHashTag = 4;
constexpr std::uint64_t kNamesTag = 5;
constexpr std::uint64_t kSymbolsTag = 6;
constexpr std::uint64_t kGnuHashTag = 0x6fff'fef5;

// No real list of segments, of dynamic entries or of symbols with one hash is longer.
constexpr std::size_t kLongestElfList = 256;

}  // namespace

std::optional<LoadedImage> LoadedImage::at(const Memory& memory, Address start) {
  const auto header = memory.value_at<ElfHeader>(start);
  if (!header || std::string_view(header->identity.data(), kElf64LittleEndian.size()) != kElf64LittleEndian)
    return std::nullopt;

  std::optional<Address> bias;
  std::optional<Address> dynamic;
  const std::size_t count = std::min<std::size_t>(header->segment_count, kLongestElfList);
  for (std::size_t index = 0; index < count && !(bias && dynamic); ++index) {
    const auto segment = memory.value_at<ElfSegment>(start + header->segments + index * sizeof(ElfSegment));
    if (!segment) return std::nullopt;
    if (segment->type == kLoadSegment && !bias) bias = start - (segment->address - segment->offset);
    if (segment->type == kDynamicSegment) dynamic = segment->address;
  }
  if (!bias || !dynamic) return std::nullopt;

  LoadedImage image(memory);
  image.bias_ = *bias;
  image.read_dynamic_section(*bias + *dynamic, start);
  return image;
}

void LoadedImage::read_dynamic_section(Address section, Address start) {
  for (std::size_t index = 0; index < kLongestElfList; ++index) {
    const auto entry = memory_->value_at<ElfDynamicEntry>(section + index * sizeof(ElfDynamicEntry));
    if (!entry || entry->tag == 0) return;
    // glibc adds the bias to these entries when it loads the file, and musl does not.
    const Address address = entry->value < start ? entry->value + bias_ : entry->value;
    if (entry->tag == kSymbolsTag) symbols_ = address;
    if (entry->tag == kNamesTag) names_ = address;
    if (entry->tag == kGnuHashTag) gnu_hash_ = address;
    if (entry->tag == kClassicHashTag) classic_hash_ = address;
  }
}

std::optional<Address> LoadedImage::find(std::string_view symbol) const {
  return gnu_hash_ != 0 ? find_by_gnu_hash(symbol) : find_by_classic_hash(symbol);
}

std::optional<Address> LoadedImage::find_by_gnu_hash(std::string_view symbol) const {
  std::uint32_t hash = 5381;
  for (const char c : symbol) hash = hash * 33 + static_cast<unsigned char>(c);
  const auto table = memory_->value_at<GnuHashHeader>(gnu_hash_);
  if (!table || table->bucket_count == 0) return std::nullopt;
  const Address buckets = gnu_hash_ + sizeof(GnuHashHeader) + Address{8} * table->filter_words;
  const Address hashes = buckets + Address{4} * table->bucket_count;

  std::uint32_t index =
      memory_->value_at<std::uint32_t>(buckets + Address{4} * (hash % table->bucket_count)).value_or(0);
  for (std::size_t step = 0; index != 0 && step < kLongestElfList; ++step, ++index) {
    // The lowest bit marks the bucket's last symbol.
    const auto stored = memory_->value_at<std::uint32_t>(hashes + Address{4} * (index - table->first_symbol));
    if (!stored) break;
    if ((*stored | 1) == (hash | 1)) {
      if (const auto address = address_if_named(index, symbol)) return address;
    }
    if ((*stored & 1) != 0) break;
  }
  return std::nullopt;
}

std::optional<Address> LoadedImage::find_by_classic_hash(std::string_view symbol) const {
  std::uint32_t hash = 0;
  for (const char c : symbol) {
    hash = (hash << 4) + static_cast<unsigned char>(c);
    hash = (hash ^ ((hash >> 24) & 0xf0)) & 0x0fff'ffff;
  }
  const auto word = [&](Address position) {
    return memory_->value_at<std::uint32_t>(classic_hash_ + 4 * position).value_or(0);
  };
  const Address bucket_count = word(0);
  if (bucket_count == 0) return std::nullopt;
  std::uint32_t index = word(2 + hash % bucket_count);
  for (std::size_t step = 0; index != 0 && step < kLongestElfList; ++step, index = word(2 + bucket_count + index)) {
    if (const auto address = address_if_named(index, symbol)) return address;
  }
  return std::nullopt;
}

std::optional<Address> LoadedImage::address_if_named(std::uint32_t index, std::string_view symbol) const {
  const auto entry = memory_->value_at<ElfSymbol>(symbols_ + sizeof(ElfSymbol) * index);
  if (!entry || entry->section == 0) return std::nullopt;
  std::string name(symbol.size() + 1, '?');
  memory_->read(names_ + entry->name, name);
  if (name.back() != '\0' || !name.starts_with(symbol)) return std::nullopt;
  return bias_ + entry->value;
}

}  // namespace gpuvane
