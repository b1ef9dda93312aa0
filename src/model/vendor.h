#pragma once

// What gpuvane must know about a vendor outside its backend. A new vendor is one row here and a backend.

#include <algorithm>
#include <array>
#include <span>
#include <string_view>

#include "model/frame.h"

namespace gpuvane {

enum class Vendor { nvidia, amd, intel, huawei, other };

struct VendorInfo {
  Vendor id = Vendor::other;
  std::string_view name;   // as in `Device::vendor` and JSON
  std::string_view alias;  // another word that --vendor takes
  // The words with which its product names begin, which a narrow column leaves out.
  std::span<const std::string_view> brands;

  // The environment variable that limits a program to some of the cards. It is null if the vendor has none.
  const char* mask_variable = nullptr;

  double idle_memory_mib = 0;         // the memory that the card's own software uses while no job runs
  bool may_hide_memory_use = false;   // the driver may withhold used memory from ordinary users
  bool instances_are_slots = false;   // a job can be given one instance of a divided card
  std::string_view divided = "MIG";   // how `status` marks a card that has instances
  std::string_view instance = "MIG";  // what one instance is called
  bool has_compute_instances = true;  // an instance has two numbers, as in "MIG 1/0"
};

namespace vendor_lists {

inline constexpr auto kNvidiaBrands = std::to_array<std::string_view>({"NVIDIA", "GeForce", "Tesla"});
inline constexpr auto kAmdBrands = std::to_array<std::string_view>({"AMD", "Instinct"});
inline constexpr auto kIntelBrands = std::to_array<std::string_view>({"Intel", "Intel(R)", "Data Center GPU"});
inline constexpr auto kHuaweiBrands = std::to_array<std::string_view>({"Huawei"});

}  // namespace vendor_lists

inline constexpr auto kVendorTable = std::to_array<VendorInfo>({
    {.id = Vendor::nvidia,
     .name = "nvidia",
     .brands = vendor_lists::kNvidiaBrands,
     .mask_variable = "CUDA_VISIBLE_DEVICES",
     .instances_are_slots = true},
    {.id = Vendor::amd,
     .name = "amd",
     .brands = vendor_lists::kAmdBrands,
     .mask_variable = "ROCR_VISIBLE_DEVICES",
     .divided = "partitioned",
     .instance = "partition",
     .has_compute_instances = false},
    {.id = Vendor::intel,
     .name = "intel",
     .brands = vendor_lists::kIntelBrands,
     .mask_variable = "ZE_AFFINITY_MASK",
     .may_hide_memory_use = true},
    {.id = Vendor::huawei,
     .name = "huawei",
     .alias = "ascend",
     .brands = vendor_lists::kHuaweiBrands,
     .mask_variable = "ASCEND_RT_VISIBLE_DEVICES",
     .idle_memory_mib = 3072},
});

// Stands for every vendor without a row, such as Apple and Qualcomm, and for a log that names none.
inline constexpr VendorInfo kOtherVendor;

constexpr const VendorInfo& info(Vendor id) {
  const auto row = std::ranges::find(kVendorTable, id, &VendorInfo::id);
  return row != kVendorTable.end() ? *row : kOtherVendor;
}

// Finds a vendor by its name or its alias. Any other word gives kOtherVendor.
constexpr const VendorInfo& find_vendor(std::string_view name) {
  const auto row = std::ranges::find_if(
      kVendorTable, [&](const VendorInfo& vendor) { return vendor.name == name || vendor.alias == name; });
  return row != kVendorTable.end() && !name.empty() ? *row : kOtherVendor;
}

inline const VendorInfo& vendor_of(const Device& device) { return find_vendor(device.vendor); }

// "MIG 1/0", "partition 2"
inline std::string instance_label(const Device& device, const Instance& instance) {
  const VendorInfo& vendor = vendor_of(device);
  const std::string label = fmt::format("{} {}", vendor.instance, instance.gpu_instance);
  return vendor.has_compute_instances ? fmt::format("{}/{}", label, instance.compute_instance) : label;
}

}  // namespace gpuvane
