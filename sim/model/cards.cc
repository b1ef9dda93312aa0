#include "model/cards.h"

#include <array>

// Sizes, limits, clocks and what is supported come from nvidia-smi's output on real cards, as do the H100's power and
// temperatures and the idle ones of the H200 and the GeForce. The other loads are estimates, and so is the GB10.
// nvidia-smi's used, free and reserved memory add up to 1 MiB over the total, so the true figures are not whole.

namespace sim {
namespace {

constexpr Card kH100{
    .model = "h100",
    .name = "NVIDIA H100 80GB HBM3",
    .pci_device_id = 0x233010DE,
    .pci_subsystem_id = 0x16C110DE,
    .architecture = NVML_DEVICE_ARCH_HOPPER,
    .compute_capability = 90,
    .total_mib = 81559,
    .reserved_mib = 478.5,
    .bar1_mib = 131072,
    .power_w = {69.85, 631.95},
    .power_limit_w = 700,
    .min_power_limit_w = 200,
    .max_power_limit_w = 700,
    .temperature_c = {41, 59},
    .margin_ends_at_c = 85,
    .memory_temperature_c = Range{48, 54},
    .clock_mhz = {345, 1980},
    .video_clock_mhz = {765, 1545},
    .memory_clock_mhz = Range{2619, 2619},
    .max_clock_mhz = 1980,
    .max_memory_clock_mhz = 2619,
    .pcie_generation = {5, 5},
    .nvlinks = 18,
    .ecc = true,
    .remaps_rows = true,
    .gpm = true,
    .mig_capable = true,
};

constexpr auto kH200Partition = std::to_array<MigDevice>({
    {"1c.3g.71gb", 2, 0, 3, 1, 71424, 21.5},
    {"2c.3g.71gb", 2, 1, 3, 2, 71424, 21.5},
    {"2g.35gb", 3, 0, 2, 2, 33280, 16.5},
    {"1g.18gb", 9, 0, 1, 1, 16384, 8.5},
    {"1g.18gb", 10, 0, 1, 1, 16384, 8.5},
});

constexpr Card kH200Mig{
    .model = "h200-mig",
    .name = "NVIDIA H200",
    .pci_device_id = 0x233510DE,
    .pci_subsystem_id = 0x18BE10DE,
    .architecture = NVML_DEVICE_ARCH_HOPPER,
    .compute_capability = 90,
    .total_mib = 143771,
    .reserved_mib = 613.5,
    .bar1_mib = 262144,
    .power_w = {78.28, 650},
    .power_limit_w = 700,
    .min_power_limit_w = 200,
    .max_power_limit_w = 700,
    .temperature_c = {28, 49},
    .margin_ends_at_c = 82,
    .memory_temperature_c = Range{32, 51},
    .clock_mhz = {345, 1980},
    .video_clock_mhz = {765, 1545},
    .memory_clock_mhz = Range{3201, 3201},
    .max_clock_mhz = 1980,
    .max_memory_clock_mhz = 3201,
    .pcie_generation = {5, 5},
    .ecc = true,
    .gpm = true,
    .mig_capable = true,
    .mig_devices = kH200Partition,
};

constexpr Card kL40s{
    .model = "l40s",
    .name = "NVIDIA L40S",
    .pci_device_id = 0x26B910DE,
    .pci_subsystem_id = 0x185110DE,
    .architecture = NVML_DEVICE_ARCH_ADA,
    .compute_capability = 89,
    .total_mib = 46068,
    .reserved_mib = 608.5,
    .bar1_mib = 65536,
    .power_w = {85, 340},
    .power_limit_w = 350,
    .min_power_limit_w = 100,
    .max_power_limit_w = 350,
    .temperature_c = {50, 78},
    .margin_ends_at_c = 88,
    .clock_mhz = {2520, 2520},
    .video_clock_mhz = {1965, 1965},
    .memory_clock_mhz = Range{9001, 9001},
    .max_clock_mhz = 2520,
    .max_memory_clock_mhz = 9001,
    .pcie_generation = {4, 4},
    .ecc = true,
    .remaps_rows = true,
};

constexpr Card kGeForce{
    .model = "geforce",
    .name = "NVIDIA GeForce RTX 2080 SUPER",
    .brand = NVML_BRAND_GEFORCE,
    .pci_device_id = 0x1E8110DE,
    .pci_subsystem_id = 0x40051458,
    .architecture = NVML_DEVICE_ARCH_TURING,
    .compute_capability = 75,
    .total_mib = 8192,
    .reserved_mib = 399.5,
    .bar1_mib = 256,
    .power_w = {39.17, 245},
    .power_limit_w = 250,
    .min_power_limit_w = 105,
    .max_power_limit_w = 350,
    .temperature_c = {33, 74},
    .fan_percent = Range{38, 70},
    .performance_state = {8, 2},
    .clock_mhz = {765, 2070},
    .video_clock_mhz = {675, 1920},
    .memory_clock_mhz = Range{810, 7500},
    .max_clock_mhz = 2145,
    .max_memory_clock_mhz = 7751,
    .pcie_generation = {1, 3},
};

constexpr Card kGb10{
    .model = "gb10",
    .name = "NVIDIA GB10",
    .pci_device_id = 0x2E1210DE,
    .pci_domain = 0xF,
    .architecture = NVML_DEVICE_ARCH_BLACKWELL,
    .compute_capability = 121,
    .total_mib = 122'880,
    .unified_memory = true,
    .power_w = {5, 90},
    .temperature_c = {38, 72},
    .performance_state = {8, 0},
    .clock_mhz = {208, 2400},
    .video_clock_mhz = {598, 2080},
    .max_clock_mhz = 3003,
    .pcie_generation = {1, 1},
};

constexpr std::array kCards{kH100, kH200Mig, kL40s, kGeForce, kGb10};

}  // namespace

std::span<const Card> cards() { return kCards; }

}  // namespace sim
