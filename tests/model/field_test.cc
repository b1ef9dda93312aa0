#include "model/field.h"

#include <set>

#include <gmock/gmock.h>

namespace gpuvane {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

std::vector<Field> members(const FieldSet& set) {
  std::vector<Field> fields;
  for (const Field field : set) fields.push_back(field);
  return fields;
}

TEST(FieldTable, NoNameOrIdIsUsedTwice) {
  std::set<std::string_view> names;
  std::set<int> ids;
  for (const FieldInfo& field : kGpuFieldTable) {
    EXPECT_TRUE(names.insert(field.name).second) << field.name;
    EXPECT_TRUE(field.smi_name.empty() || names.insert(field.smi_name).second) << field.name;
    EXPECT_TRUE(field.dcgm_id == 0 || ids.insert(field.dcgm_id).second) << field.name;
  }
}

TEST(FieldTable, ParsesOurNamesAndNvidiaSmisInTheOrderGiven) {
  EXPECT_THAT(*parse_fields("power_w, utilization.gpu,power.draw"),
              ElementsAre(Field::power_w, Field::utilization_percent));
  EXPECT_EQ(parse_fields("all")->size(), kGpuFieldCount);
}

TEST(FieldTable, AnUnknownNameGetsASuggestion) {
  EXPECT_THAT(parse_fields("power").error().message, HasSubstr("Did you mean power_w?"));
  EXPECT_FALSE(parse_fields(""));
}

TEST(FieldSet, IteratesInTableOrderAcrossWords) {
  static_assert(position(Field::nvlink_rx_mib_per_s) >= 64);
  const FieldSet set{Field::nvlink_rx_mib_per_s, Field::power_w, Field::utilization_percent};
  EXPECT_THAT(members(set), ElementsAre(Field::utilization_percent, Field::power_w, Field::nvlink_rx_mib_per_s));
  EXPECT_THAT(members(set & FieldSet{Field::power_w, Field::fan_percent}), ElementsAre(Field::power_w));
  EXPECT_THAT(members({}), ElementsAre());
}

}  // namespace
}  // namespace gpuvane
