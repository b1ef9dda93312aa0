#include "backends/kernel/pmu.h"

#include <cerrno>

#include "base/text.h"
#include "base/units.h"
#include "host/entries.h"

namespace gpuvane::kernel {
namespace {

// This path bypasses the read log, so that no capture includes the units. Their type numbers would select unrelated
// units on the machine that replays the capture.
Path units_of(const Platform& platform) { return Path({.root = platform.root}) / "sys/bus/event_source/devices"; }

template <typename Integer>
std::optional<Integer> first_of_list(std::string_view text) {
  return parse_integer<Integer>(text.substr(0, text.find_first_of(",-")));
}

}  // namespace

Pmu::Pmu(const Platform& platform, std::string_view name)
    : name_(name), folder_(units_of(platform) / name), open_counter_(platform.open_counter) {}

std::vector<std::string> Pmu::list(const Platform& platform, std::string_view prefix) {
  std::vector<std::string> names;
  for (const Path& unit : units_of(platform).children()) {
    if (unit.name().starts_with(prefix)) names.emplace_back(unit.name());
  }
  return names;
}

tl::expected<Sources::Read, Status> Pmu::open(std::string_view event, std::string_view terms) const {
  const Path description = folder_ / "events" / event;
  const auto type = parse_integer<std::uint32_t>((folder_ / "type").text());
  const auto config = encode(terms.empty() ? description.text() : fmt::format("{},{}", description.text(), terms));
  if (!type || !config) return tl::unexpected(Status::not_supported);

  const int cpu = first_of_list<int>((folder_ / "cpumask").text()).value_or(0);
  auto counter = open_counter_({*type, *config, cpu});
  if (!counter) {
    const bool is_refusal = counter.error() == EACCES || counter.error() == EPERM;
    return tl::unexpected(is_refusal ? Status::no_permission : Status::not_supported);
  }
  const double scale = (folder_ / fmt::format("events/{}.scale", event)).number().number().value_or(1);
  return [counter = std::move(*counter), scale]() -> Reading {
    const auto count = counter();
    return count ? Value::known(static_cast<double>(*count) * scale) : Value::unknown(Status::error);
  };
}

// Packs terms such as "event=0xff,umask=0x20" into perf's config word. A file such as format/umask gives the bits of
// each term, as in "config:8-15".
std::optional<std::uint64_t> Pmu::encode(std::string_view terms) const {
  std::uint64_t config = 0;
  for (const std::string_view term : split(terms, ',')) {
    const auto sides = split(term, '=');
    if (sides.size() != 2) return std::nullopt;
    const bool is_hex = sides[1].starts_with("0x");
    const auto value = parse_integer<std::uint64_t>(sides[1].substr(is_hex ? 2 : 0), is_hex ? 16 : 10);
    const std::string format = sides[0] == "config" ? "config:0" : (folder_ / "format" / sides[0]).text();
    const auto first_bit = first_of_list<unsigned>(find_entry(format, "config", ':'));
    if (!value || !first_bit || *first_bit >= 64) return std::nullopt;
    config |= *value << *first_bit;
  }
  return config;
}

}  // namespace gpuvane::kernel
