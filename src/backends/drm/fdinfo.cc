#include "backends/drm/fdinfo.h"

#include <algorithm>
#include <limits>

#include "base/text.h"
#include "base/units.h"

namespace gpuvane::drm {
namespace {

using Count = std::optional<std::uint64_t>;

// The kernel picks the largest unit that is exact, so one key's unit changes from read to read.
Count parse_count(std::string_view text) {
  constexpr auto kUnits = std::to_array<std::pair<std::string_view, std::uint64_t>>({{"", 1},
                                                                                     {"ns", 1},
                                                                                     {"KiB", 1 << 10},
                                                                                     {"kB", 1 << 10},
                                                                                     {"MiB", 1 << 20},
                                                                                     {"GiB", 1 << 30},
                                                                                     {"Hz", 1},
                                                                                     {"KHz", 1'000},
                                                                                     {"MHz", 1'000'000}});
  const std::size_t digits = std::min(text.find_first_of(" \t"), text.size());
  const auto number = parse_integer<std::uint64_t>(text.substr(0, digits));
  for (const auto& [unit, size] : kUnits) {
    if (number && unit == trim(text.substr(digits)) && *number <= std::numeric_limits<std::uint64_t>::max() / size) {
      return *number * size;
    }
  }
  return std::nullopt;
}

bool take_prefix(std::string_view& text, std::string_view prefix) {
  if (!text.starts_with(prefix)) return false;
  text.remove_prefix(prefix.size());
  return true;
}

bool add_to_engine(Fdinfo& client, std::string_view key, std::uint64_t count) {
  const auto engine = [&]() -> EngineCounters& { return client.engines[std::string(key)]; };
  if (take_prefix(key, "engine-capacity-")) {
    engine().capacity = std::max<std::uint64_t>(count, 1);
  } else if (take_prefix(key, "engine-")) {
    engine().busy_ns = count;
  } else if (take_prefix(key, "cycles-")) {
    engine().cycles = count;
  } else if (take_prefix(key, "total-cycles-")) {
    engine().total_cycles = count;
  } else if (take_prefix(key, "maxfreq-")) {
    engine().max_hertz = count;
  } else {
    return false;
  }
  return true;
}

void add_to_region(Fdinfo& client, std::string_view key, std::uint64_t bytes) {
  // "memory-" is amdgpu's old spelling of "resident-", and newer kernels print both.
  constexpr auto kParts = std::to_array<std::pair<std::string_view, Count MemoryRegion::*>>({
      {"total-", &MemoryRegion::total},
      {"shared-", &MemoryRegion::shared},
      {"resident-", &MemoryRegion::resident},
      {"memory-", &MemoryRegion::resident},
      {"purgeable-", &MemoryRegion::purgeable},
      {"active-", &MemoryRegion::active},
  });
  for (const auto& [prefix, part] : kParts) {
    if (!take_prefix(key, prefix)) continue;
    const std::string name = printable(key);
    auto region = std::ranges::find(client.regions, name, &MemoryRegion::name);
    if (region == client.regions.end()) region = client.regions.insert(region, {.name = name});
    (*region).*part = bytes;
    return;
  }
}

}  // namespace

Fdinfo parse_fdinfo(std::string_view text) {
  Fdinfo client;
  for (std::string_view line : split(text, '\n')) {
    const bool is_ours = take_prefix(line, "drm-");
    const std::size_t colon = line.find(':');
    if (!is_ours || colon == std::string_view::npos) continue;
    const std::string_view key = line.substr(0, colon);
    const std::string_view value = trim(line.substr(colon + 1));
    if (key == "driver") {
      client.driver = value;
    } else if (key == "pdev") {
      client.pci = value;
    } else if (key == "client-id") {
      client.client_id = parse_count(value);
    } else if (const Count count = parse_count(value); count && !add_to_engine(client, key, *count)) {
      add_to_region(client, key, *count);
    }
  }
  // v3d reports the jobs that it runs on the CPU as an engine named "cpu", which is no load on the GPU.
  std::erase_if(client.engines, [](const auto& engine) {
    return engine.first == "cpu" || (!engine.second.busy_ns && !engine.second.cycles);
  });
  return client;
}

std::optional<Field> field_of_engine(std::string_view name) {
  constexpr auto kClasses = std::to_array<std::pair<Field, std::string_view>>({
      {Field::render_percent, " render rcs gfx gpu fragment vertex-tiler panthor bin "},
      {Field::copy_percent, " copy bcs dma tfu "},
      {Field::video_percent, " video vcs dec enc enc_1 jpeg "},
      {Field::video_enhance_percent, " video-enhance vecs vpe "},
      {Field::compute_percent, " compute ccs csd "},
  });
  if (name.starts_with("npu")) return Field::compute_percent;
  const std::string word = ' ' + std::string(name) + ' ';
  for (const auto& [field, names] : kClasses) {
    if (names.find(word) != std::string_view::npos) return field;
  }
  return std::nullopt;
}

}  // namespace gpuvane::drm
