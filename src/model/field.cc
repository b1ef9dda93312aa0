#include "model/field.h"

#include <algorithm>

#include "base/text.h"

namespace gpuvane {
namespace {

std::string suggestion_for(std::string_view unknown) {
  for (const FieldInfo& field : kGpuFieldTable) {
    if (!unknown.empty() && field.name.find(unknown) != std::string_view::npos) {
      return fmt::format("Did you mean {}? ", field.name);
    }
  }
  return "";
}

}  // namespace

std::string_view column_title(Field field) {
  constexpr std::array<std::string_view, kClassicFields.size()> kTitles{"UTIL", "MEM-BUSY", "MEM-USED", "MEM-TOTAL",
                                                                        "TEMP"};
  const auto classic = std::ranges::find(kClassicFields, field);
  return classic == kClassicFields.end() ? info(field).name : kTitles[classic - kClassicFields.begin()];
}

std::optional<Field> find_field(std::string_view name) {
  if (name.empty()) return std::nullopt;
  for (const Field field : FieldSet::all_of_gpu()) {
    if (info(field).name == name || info(field).smi_name == name) return field;
  }
  return std::nullopt;
}

Result<std::vector<Field>> parse_fields(std::string_view list) {
  std::vector<Field> fields;
  const auto add = [&](Field field) {
    if (std::ranges::find(fields, field) == fields.end()) fields.push_back(field);
  };
  for (const std::string_view item : split(list, ',')) {
    const std::string_view name = trim(item);
    if (name == "all") {
      for (const Field field : FieldSet::all_of_gpu()) add(field);
    } else if (const auto field = find_field(name)) {
      add(*field);
    } else {
      return bad_input("unknown field '{}'. {}`gpuvane fields` lists them all", printable(name), suggestion_for(name));
    }
  }
  return fields;
}

}  // namespace gpuvane
