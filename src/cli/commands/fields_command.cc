#include "base/enum_names.h"
#include "cli/command.h"
#include "cli/console.h"
#include "cli/output.h"
#include "model/field.h"
#include "text/json_writer.h"
#include "text/table.h"

namespace gpuvane {
namespace {

constexpr EnumNames<FieldKind, 3> kKindNames{{"gauge", "counter", "code"}};
constexpr EnumNames<FieldCost, 4> kCycleNames{{"fast", "slow", "rare", "fixed"}};

std::string as_text() {
  Table table({{"FIELD"}, {"MEANING"}});
  for (const FieldInfo& field : kGpuFieldTable) table.add({std::string(field.name), std::string(field.description)});
  return table.text();
}

std::string as_markdown() {
  Table table({{"Field"}, {"Kind"}, {"Cycle"}, {"DCGM"}, {"nvidia-smi"}, {"Meaning"}});
  for (const FieldInfo& field : kGpuFieldTable) {
    table.add({std::string(field.name), std::string(kKindNames.name(field.kind)),
               std::string(kCycleNames.name(field.cost)), field.dcgm_id != 0 ? std::to_string(field.dcgm_id) : "",
               std::string(field.smi_name), std::string(field.description)});
  }
  return table.markdown();
}

std::string as_json() {
  return format_json_document([](JsonWriter& json) {
    json.objects("fields", kGpuFieldTable, [&](const FieldInfo& field) {
      json.string_or_null("name", field.name);
      json.string_or_null("unit", field.unit);
      json.string_or_null("kind", kKindNames.name(field.kind));
      json.string_or_null("cycle", kCycleNames.name(field.cost));
      json.number("dcgm_id", field.dcgm_id != 0 ? std::optional<double>(field.dcgm_id) : std::nullopt);
      json.string_or_null("nvidia_smi", field.smi_name);
      json.string_or_null("description", field.description);
    });
  });
}

Result<int> fields_main(const Arguments& arguments) {
  const auto format = choose_format(arguments, kFieldListFormats);
  if (!format) return propagate(format);
  if (*format == OutputFormat::json) return print(as_json());
  return print(*format == OutputFormat::markdown ? as_markdown() : as_text());
}

}  // namespace

Command fields_command() {
  return {.name = "fields",
          .summary = "List the metrics that --fields takes",
          .examples = "  gpuvane fields | grep power\n",
          .options = {format_option<kFieldListFormats>()},
          .run = fields_main};
}

}  // namespace gpuvane
