#include "backends/intel/vram.h"

#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/stat.h>

#include <cerrno>
#include <cstring>

#include "backends/rate.h"
#include "base/file.h"

namespace gpuvane::intel {
namespace {

// These constants and structs are those of the kernel's i915_drm.h and xe_drm.h.
constexpr unsigned long kI915Query = 0xC010'6479;
constexpr unsigned long kXeQuery = 0xC028'6440;
constexpr std::uint64_t kI915MemoryRegions = 4;
constexpr std::uint32_t kXeMemoryRegions = 1;
constexpr std::uint16_t kDeviceMemory = 1;

struct I915Query {
  std::uint32_t item_count;
  std::uint32_t flags;
  std::uint64_t items;
};

struct I915QueryItem {
  std::uint64_t id;
  std::int32_t length;
  std::uint32_t flags;
  std::uint64_t data;
};

struct XeQuery {
  std::uint64_t extensions;
  std::uint32_t id;
  std::uint32_t length;
  std::uint64_t data;
  std::array<std::uint64_t, 2> reserved;
};

// The two drivers' replies differ only in the size of the header and in the meaning of `other`.
struct Region {
  std::uint16_t memory_class;
  std::uint16_t instance;
  std::uint32_t unused;
  std::uint64_t total;
  std::uint64_t other;  // i915: unallocated; xe: used
  std::array<std::uint64_t, 8> rest;
};

static_assert(sizeof(I915Query) == 16 && sizeof(XeQuery) == 40 && sizeof(Region) == 88);

// The driver creates a context each time the node is opened, so the answer is cached for this long.
constexpr Duration kVramPeriod = 450ms;

// Fills `reply` and returns its size. If `reply` is empty, the driver only returns the size that it needs.
std::optional<std::size_t> ask_for_regions(int node, bool is_xe, std::string& reply) {
  const auto data = reinterpret_cast<std::uintptr_t>(reply.data());
  if (is_xe) {
    XeQuery query{.id = kXeMemoryRegions, .length = static_cast<std::uint32_t>(reply.size()), .data = data};
    return ioctl(node, kXeQuery, &query) == 0 ? std::optional(query.length) : std::nullopt;
  }
  I915QueryItem item{.id = kI915MemoryRegions, .length = static_cast<std::int32_t>(reply.size()), .data = data};
  I915Query query{.item_count = 1, .items = reinterpret_cast<std::uintptr_t>(&item)};
  return ioctl(node, kI915Query, &query) == 0 && item.length > 0 ? std::optional(item.length) : std::nullopt;
}

// In a saved tree the node is a plain file, which holds the reply.
tl::expected<std::string, Status> query_regions(const kernel::Path& node, bool is_xe) {
  struct stat kind{};
  if (stat(node.actual().c_str(), &kind) != 0) return tl::unexpected(Status::not_supported);
  if (S_ISREG(kind.st_mode)) return node.read();
  // The node is closed again after each query. Otherwise gpuvane would appear among the card's processes.
  const Fd file(open(node.actual().c_str(), O_RDONLY | O_CLOEXEC));
  if (!file) return tl::unexpected(errno == EACCES || errno == EPERM ? Status::no_permission : Status::error);
  std::string reply;
  reply.resize(ask_for_regions(file.get(), is_xe, reply).value_or(0));
  if (reply.empty() || !ask_for_regions(file.get(), is_xe, reply)) return tl::unexpected(Status::error);
  node.note(ReadLog::Entry::Kind::file, reply);
  return reply;
}

struct Vram {
  Reading used;
  Reading total;
};

Vram read_vram(const kernel::Path& node, bool is_xe) {
  const auto reply = query_regions(node, is_xe);
  if (!reply) {
    const Reading missing(
        Value::unknown(reply.error()),
        reply.error() == Status::no_permission
            ? Advice{"the render node may not be opened", "sudo usermod -aG render $USER, and log in again"}
            : Advice{.reason = "the render node is missing or does not answer"});
    return {missing, missing};
  }
  double total = 0;
  double used = 0;
  const std::size_t header_bytes = is_xe ? 8 : 16;
  for (std::size_t offset = header_bytes; offset + sizeof(Region) <= reply->size(); offset += sizeof(Region)) {
    Region region{};
    std::memcpy(&region, reply->data() + offset, sizeof region);
    if (region.memory_class != kDeviceMemory) continue;
    total += static_cast<double>(region.total);
    used += static_cast<double>(is_xe ? region.other : region.total - std::min(region.other, region.total));
  }
  if (total == 0) return {Value::unknown(Status::not_supported), Value::unknown(Status::not_supported)};
  // The driver itself always uses some memory, so a figure of zero means that it is withholding the real one.
  const Reading withheld(Value::unknown(Status::no_permission),
                         {"the driver tells that only to a program with CAP_PERFMON", "run gpuvane as root"});
  return {used > 0 ? Reading(mib_of(Value::known(used))) : withheld, mib_of(Value::known(total))};
}

// The sum is only a lower bound, because the driver's own buffers belong to no client.
Reading sum_of_clients(drm::ClientMeter& clients, const Reading& withheld) {
  std::optional<double> mib;
  for (const Process& process : clients.usage().processes) {
    if (const auto used = process.metrics.number(Field::memory_used_mib)) mib = mib.value_or(0) + *used;
  }
  return {mib ? Value::known(rounded(*mib), Status::partial) : Value::unknown(Status::no_data), withheld.advice};
}

}  // namespace

void add_vram_sources(const drm::Context& context, Sources& sources) {
  const kernel::Path node = context.root / "dev/dri" / context.card.nodes.back();
  const auto vram = cached(*context.platform.clock, kVramPeriod,
                           [node, is_xe = context.card.driver == "xe"] { return read_vram(node, is_xe); });
  const Sources::Read total = [vram] { return vram().total; };
  add_memory(sources, "ioctl on " + node.shown(), [vram] { return vram().used; }, total);
  add_memory(
      sources, std::string(drm::kFdinfoSource),
      [vram, clients = context.clients] { return sum_of_clients(*clients, vram().used); }, total);
}

}  // namespace gpuvane::intel
