#include "model/vendor.h"

#include <gtest/gtest.h>

namespace gpuvane {
namespace {

TEST(VendorTable, NamesAreThoseThatJsonAndRecordingsHold) {
  EXPECT_EQ(info(Vendor::nvidia).name, "nvidia");
  EXPECT_EQ(info(Vendor::amd).name, "amd");
  EXPECT_EQ(info(Vendor::intel).name, "intel");
  EXPECT_EQ(info(Vendor::huawei).name, "huawei");
}

TEST(VendorTable, FindsAVendorByItsNameOrAlias) {
  EXPECT_EQ(find_vendor("amd").id, Vendor::amd);
  EXPECT_EQ(find_vendor("huawei").id, Vendor::huawei);
  EXPECT_EQ(find_vendor("ascend").id, Vendor::huawei);
  EXPECT_EQ(vendor_of(Device{.vendor = "intel"}).id, Vendor::intel);
}

// The empty name must not match a row that has no alias, and an NPU is not one of its maker's GPUs.
TEST(VendorTable, AnyOtherNameIsAVendorWithoutAMask) {
  for (const char* name : {"", "apple", "intel-npu"}) {
    EXPECT_EQ(find_vendor(name).id, Vendor::other) << name;
    EXPECT_EQ(find_vendor(name).mask_variable, nullptr) << name;
  }
  EXPECT_EQ(info(Vendor::other).mask_variable, nullptr);
}

TEST(VendorTable, MasksAreTheVariablesThatTheRuntimesRead) {
  EXPECT_STREQ(info(Vendor::nvidia).mask_variable, "CUDA_VISIBLE_DEVICES");
  EXPECT_STREQ(info(Vendor::amd).mask_variable, "ROCR_VISIBLE_DEVICES");
  EXPECT_STREQ(info(Vendor::intel).mask_variable, "ZE_AFFINITY_MASK");
  EXPECT_STREQ(info(Vendor::huawei).mask_variable, "ASCEND_RT_VISIBLE_DEVICES");
}

TEST(VendorTable, AnInstanceIsLabelledInItsVendorsWords) {
  const Instance instance{.gpu_instance = 2, .compute_instance = 1};
  EXPECT_EQ(instance_label(Device{.vendor = "nvidia"}, instance), "MIG 2/1");
  EXPECT_EQ(instance_label(Device{.vendor = "amd"}, instance), "partition 2");
  EXPECT_EQ(instance_label(Device(), instance), "MIG 2/1");  // a log that names no vendor
}

}  // namespace
}  // namespace gpuvane
