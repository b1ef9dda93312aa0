#include "backends/apple/ioreg.h"

#include <algorithm>

#include "base/text.h"
#include "base/units.h"

namespace gpuvane::apple {
namespace {

// ioreg prints a tree, which is read here as a flat list of objects: each accelerator is followed by its clients.
struct RegistryObject {
  std::string model;
  std::string creator;  // "pid 440, WindowServer"
  decltype(Accelerator::statistics) statistics;
  double gpu_time_ns = 0;

  // Takes one value of `property`. If the property is a dictionary, `key` is the value's name in it. The key alone is
  // not enough, because other properties repeat the names of the statistics.
  void add(std::string_view property, std::string_view key, std::string_view value) {
    const auto number = parse_quantity(value);
    if (property == "model") model = value;
    if (property == "IOUserClientCreator") creator = value;
    if (!number || number->number < 0 || number->number > 0x1p64) return;
    if (property == "PerformanceStatistics") statistics[std::string(key)] = number->number;
    if (property == "AppUsage" && key == "accumulatedGPUTime") gpu_time_ns += number->number;
  }
};

// Returns the text before the first `end`, and removes both from `text`.
std::string_view take_until(std::string_view& text, std::string_view end) {
  const std::string_view taken = text.substr(0, text.find(end));
  text.remove_prefix(std::min(text.size(), taken.size() + end.size()));
  return taken;
}

// Parses one property, such as `"AppUsage" = ({"API"="Metal","accumulatedGPUTime"=5})`.
void add_line(RegistryObject& object, std::string_view line) {
  take_until(line, "\"");
  const std::string_view property = take_until(line, "\" = ");
  // A text is in quotes. On an Intel Mac the model is in angle brackets as well: <"Radeon Pro 560">.
  if (line.starts_with('"') || line.starts_with("<\"")) {
    take_until(line, "\"");
    object.add(property, property, line.substr(0, line.rfind('"')));
    return;
  }
  if (property != "PerformanceStatistics" && property != "AppUsage") return;
  while (take_until(line, "\""), !line.empty()) {
    const std::string_view key = take_until(line, "\"");
    if (line.starts_with('=')) object.add(property, key, line.substr(1, line.find_first_of(",})") - 1));
  }
}

std::vector<RegistryObject> registry_objects(std::string_view output) {
  std::vector<RegistryObject> objects;
  for (const std::string_view line : split(output, '\n')) {
    const std::string_view content = line.substr(std::min(line.find_first_not_of(" \t|"), line.size()));
    if (content.starts_with("+-o ")) objects.emplace_back();
    if (content.starts_with('"') && !objects.empty()) add_line(objects.back(), content);
  }
  return objects;
}

}  // namespace

std::vector<Accelerator> parse_ioreg(std::string_view output) {
  std::vector<Accelerator> accelerators;
  for (RegistryObject& object : registry_objects(output)) {
    if (!object.statistics.empty()) accelerators.push_back({printable(object.model), std::move(object.statistics)});
    std::string_view creator = object.creator;
    take_until(creator, "pid ");
    const auto pid = parse_integer<int>(take_until(creator, ", "));
    if (!pid || accelerators.empty()) continue;
    UserClient& client = accelerators.back().clients[*pid];
    client.name = printable(creator);
    client.gpu_time_ns += object.gpu_time_ns;
  }
  return accelerators;
}

}  // namespace gpuvane::apple
