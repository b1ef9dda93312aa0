#pragma once

// DCGM's fields, as of its releases 3.3 and 4.6. The DCGM column of model/field_table.h says which of our metrics feeds
// a field. A field that is not listed there is an identifier or is derived, and translator.cc computes it.

#include <array>
#include <optional>
#include <string_view>

#include "model/field.h"

namespace gpuvane::dcgm {

// The letters are DCGM's own codes for the types.
enum class Type : char { binary = 'b', real = 'd', integer = 'i', text = 's' };

struct FieldMeta {
  int id;
  Type type;
  double scale;  // multiplies our metric to give DCGM's unit
  std::string_view unit;
  std::string_view short_name;
  std::string_view tag;
  std::string_view name;        // without "DCGM_FI_"
  std::string_view newer_name;  // if 4.6 renamed it

  constexpr bool is_global() const { return id < 50; }

  constexpr std::optional<Field> metric() const {
    for (const Field field : FieldSet::all_of_gpu()) {
      if (info(field).dcgm_id == id) return field;
    }
    return std::nullopt;
  }
};

// clang-format off
inline constexpr auto kFields = std::to_array<FieldMeta>({
  {1,    Type::text,    1,      "",     "DRVER",    "driver_version",                    "DRIVER_VERSION",                         "SYSTEM_DRIVER_VERSION"},
  {2,    Type::text,    1,      "",     "NVVER",    "nvml_version",                      "NVML_VERSION",                           "SYSTEM_NVML_VERSION"},
  {4,    Type::integer, 1,      "",     "DVCNT",    "device_count",                      "DEV_COUNT",                              "SYSTEM_GPU_QUANTITY"},
  {5,    Type::integer, 1,      "",     "CDVER",    "cuda_driver_version",               "CUDA_DRIVER_VERSION",                    ""},
  {50,   Type::text,    1,      "",     "DVNAM",    "name",                              "DEV_NAME",                               "DEV_GPU_NAME"},
  {51,   Type::text,    1,      "",     "DVBRN",    "brand",                             "DEV_BRAND",                              "DEV_GPU_BRAND"},
  {52,   Type::integer, 1,      "",     "NVIDX",    "nvml_index",                        "DEV_NVML_INDEX",                         ""},
  {53,   Type::text,    1,      "",     "SRNUM",    "serial_number",                     "DEV_SERIAL",                             "DEV_BOARD_SERIAL"},
  {54,   Type::text,    1,      "",     "UUID#",    "uuid",                              "DEV_UUID",                               "DEV_GPU_UUID"},
  {55,   Type::integer, 1,      "",     "MNNUM",    "minor_number",                      "DEV_MINOR_NUMBER",                       "DEV_GPU_MINOR_NUMBER"},
  {57,   Type::text,    1,      "",     "PCBID",    "pci_busid",                         "DEV_PCI_BUSID",                          "DEV_PCI_BUS_ID"},
  {58,   Type::integer, 1,      "",     "PCCID",    "pci_combined_id",                   "DEV_PCI_COMBINED_ID",                    ""},
  {59,   Type::integer, 1,      "",     "PCSID",    "pci_subsys_id",                     "DEV_PCI_SUBSYS_ID",                      ""},
  {63,   Type::integer, 1,      "",     "DVCCC",    "cuda_compute_capability",           "DEV_CUDA_COMPUTE_CAPABILITY",            "CUDA_GPU_COMPUTE_CAPABILITY"},
  {65,   Type::integer, 1,      "",     "CMMOD",    "compute_mode",                      "DEV_COMPUTE_MODE",                       "DEV_GPU_COMPUTE_MODE"},
  {66,   Type::integer, 1,      "",     "PMMOD",    "persistance_mode",                  "DEV_PERSISTENCE_MODE",                   "DEV_GPU_PERSISTENCE_MODE"},
  {67,   Type::integer, 1,      "",     "MGMOD",    "mig_mode",                          "DEV_MIG_MODE",                           ""},
  {68,   Type::text,    1,      "",     "CUVID",    "cuda_visible_devices",              "DEV_CUDA_VISIBLE_DEVICES_STR",           "CUDA_GPU_VISIBLE_DEVICES"},
  {85,   Type::text,    1,      "",     "VBVER",    "vbios_version",                     "DEV_VBIOS_VERSION",                      ""},
  {90,   Type::integer, 1,      "MiB",  "B1TTL",    "bar1_total",                        "DEV_BAR1_TOTAL",                         ""},
  {92,   Type::integer, 1,      "MiB",  "B1USE",    "bar1_used",                         "DEV_BAR1_USED",                          ""},
  {100,  Type::integer, 1,      "MHz",  "SMCLK",    "sm_clock",                          "DEV_SM_CLOCK",                           ""},
  {101,  Type::integer, 1,      "MHz",  "MMCLK",    "memory_clock",                      "DEV_MEM_CLOCK",                          ""},
  {102,  Type::integer, 1,      "MHz",  "VICLK",    "video_clock",                       "DEV_VIDEO_CLOCK",                        ""},
  {112,  Type::integer, 1,      "",     "DVCCTR",   "current_clocks_event_reasons",      "DEV_CLOCK_THROTTLE_REASONS",             "DEV_CLOCKS_EVENT_REASONS"},
  {113,  Type::integer, 1,      "MHz",  "SMMAX",    "sm_max_clock",                      "DEV_MAX_SM_CLOCK",                       ""},
  {114,  Type::integer, 1,      "MHz",  "MMMAX",    "memory_max_clock",                  "DEV_MAX_MEM_CLOCK",                      ""},
  {140,  Type::integer, 1,      "C",    "MMTMP",    "memory_temp",                       "DEV_MEMORY_TEMP",                        "DEV_MEMORY_TEMP_CELSIUS"},
  {150,  Type::integer, 1,      "C",    "TMPTR",    "gpu_temp",                          "DEV_GPU_TEMP",                           "DEV_GPU_TEMP_CELSIUS"},
  {153,  Type::integer, 1,      "C",    "GTLIMIT",  "gpu_temp_tlimit",                   "DEV_GPU_TEMP_LIMIT",                     "DEV_GPU_TEMP_MARGIN_CELSIUS"},
  {155,  Type::real,    1,      "W",    "POWER",    "power_usage",                       "DEV_POWER_USAGE",                        "DEV_BOARD_POWER_WATTS"},
  {156,  Type::integer, 1e3,    "mJ",   "TOTEC",    "total_energy_consumption",          "DEV_TOTAL_ENERGY_CONSUMPTION",           ""},
  {157,  Type::real,    1,      "W",    "POWINST",  "power_usage_instant",               "DEV_POWER_USAGE_INSTANT",                "DEV_BOARD_POWER_RAW_WATTS"},
  {158,  Type::integer, 1,      "C",    "SDTMP",    "slowdown_temp",                     "DEV_SLOWDOWN_TEMP",                      "DEV_GPU_TEMP_SLOWDOWN_CELSIUS"},
  {159,  Type::integer, 1,      "C",    "SHTMP",    "shutdown_temp",                     "DEV_SHUTDOWN_TEMP",                      "DEV_GPU_TEMP_SHUTDOWN_CELSIUS"},
  {160,  Type::real,    1,      "W",    "PMLMT",    "power_management_limit",            "DEV_POWER_MGMT_LIMIT",                   "DEV_BOARD_POWER_LIMIT_REQUESTED_WATTS"},
  {161,  Type::real,    1,      "W",    "PMMIN",    "power_management_limit_min",        "DEV_POWER_MGMT_LIMIT_MIN",               "DEV_BOARD_POWER_LIMIT_MIN_WATTS"},
  {162,  Type::real,    1,      "W",    "PMMAX",    "power_management_limit_max",        "DEV_POWER_MGMT_LIMIT_MAX",               "DEV_BOARD_POWER_LIMIT_MAX_WATTS"},
  {163,  Type::real,    1,      "W",    "PMDEF",    "power_management_limit_default",    "DEV_POWER_MGMT_LIMIT_DEF",               "DEV_BOARD_POWER_LIMIT_DEFAULT_WATTS"},
  {164,  Type::real,    1,      "W",    "EPLMT",    "enforced_power_limit",              "DEV_ENFORCED_POWER_LIMIT",               "DEV_BOARD_POWER_LIMIT_ENFORCED_WATTS"},
  {190,  Type::integer, 1,      "",     "PSTAT",    "pstate",                            "DEV_PSTATE",                             "DEV_GPU_PSTATE"},
  {191,  Type::integer, 1,      "%",    "FANSP",    "fan_speed",                         "DEV_FAN_SPEED",                          ""},
  {200,  Type::integer, 1024,   "KB/s", "TXTPT",    "pcie_tx_throughput",                "DEV_PCIE_TX_THROUGHPUT",                 ""},
  {201,  Type::integer, 1024,   "KB/s", "RXTPT",    "pcie_rx_throughput",                "DEV_PCIE_RX_THROUGHPUT",                 ""},
  {202,  Type::integer, 1,      "",     "RPCTR",    "pcie_replay_counter",               "DEV_PCIE_REPLAY_COUNTER",                "DEV_PCIE_REPLAY_TOTAL"},
  {203,  Type::integer, 1,      "%",    "GPUTL",    "gpu_utilization",                   "DEV_GPU_UTIL",                           "DEV_GPU_UTIL_RATIO"},
  {204,  Type::integer, 1,      "%",    "MCUTL",    "mem_copy_utilization",              "DEV_MEM_COPY_UTIL",                      ""},
  {206,  Type::integer, 1,      "%",    "ECUTL",    "enc_utilization",                   "DEV_ENC_UTIL",                           ""},
  {207,  Type::integer, 1,      "%",    "DCUTL",    "dec_utilization",                   "DEV_DEC_UTIL",                           ""},
  {220,  Type::binary,  1,      "",     "GPIDS",    "graphics_pids",                     "DEV_GRAPHICS_PIDS",                      ""},
  {221,  Type::binary,  1,      "",     "CMPID",    "compute_pids",                      "DEV_COMPUTE_PIDS",                       ""},
  {230,  Type::integer, 1,      "",     "XIDER",    "xid_errors",                        "DEV_XID_ERRORS",                         "DEV_XID_ERROR"},
  {235,  Type::integer, 1,      "",     "PCIMG",    "pcie_max_link_gen",                 "DEV_PCIE_MAX_LINK_GEN",                  ""},
  {236,  Type::integer, 1,      "",     "PCIMW",    "pcie_max_link_width",               "DEV_PCIE_MAX_LINK_WIDTH",                ""},
  {237,  Type::integer, 1,      "",     "PCILG",    "pcie_link_gen",                     "DEV_PCIE_LINK_GEN",                      ""},
  {238,  Type::integer, 1,      "",     "PCILW",    "pcie_link_width",                   "DEV_PCIE_LINK_WIDTH",                    ""},
  {240,  Type::integer, 1e9,    "ns",   "PVIOL",    "power_violation",                   "DEV_POWER_VIOLATION",                    ""},
  {241,  Type::integer, 1e9,    "ns",   "TVIOL",    "thermal_violation",                 "DEV_THERMAL_VIOLATION",                  ""},
  {242,  Type::integer, 1e9,    "ns",   "SBVIO",    "sync_boost_violation",              "DEV_SYNC_BOOST_VIOLATION",               ""},
  {243,  Type::integer, 1e9,    "ns",   "BLVIO",    "board_limit_violation",             "DEV_BOARD_LIMIT_VIOLATION",              ""},
  {244,  Type::integer, 1e9,    "ns",   "LUVIO",    "low_util_violation",                "DEV_LOW_UTIL_VIOLATION",                 ""},
  {245,  Type::integer, 1e9,    "ns",   "RVIOL",    "reliability_violation",             "DEV_RELIABILITY_VIOLATION",              ""},
  {250,  Type::integer, 1,      "MiB",  "FBTTL",    "fb_total",                          "DEV_FB_TOTAL",                           ""},
  {251,  Type::integer, 1,      "MiB",  "FBFRE",    "fb_free",                           "DEV_FB_FREE",                            ""},
  {252,  Type::integer, 1,      "MiB",  "FBUSD",    "fb_used",                           "DEV_FB_USED",                            ""},
  {253,  Type::integer, 1,      "MiB",  "FBRSV",    "fb_resv",                           "DEV_FB_RESERVED",                        ""},
  {254,  Type::real,    1,      "",     "FBUSP",    "fb_USDP",                           "DEV_FB_USED_PERCENT",                    "DEV_FB_USED_RATIO"},
  {300,  Type::integer, 1,      "",     "ECCUR",    "ecc",                               "DEV_ECC_CURRENT",                        "DEV_ECC_MODE"},
  {310,  Type::integer, 1,      "",     "ESVTL",    "ecc_sbe_volatile_total",            "DEV_ECC_SBE_VOL_TOTAL",                  ""},
  {311,  Type::integer, 1,      "",     "EDVTL",    "ecc_dbe_volatile_total",            "DEV_ECC_DBE_VOL_TOTAL",                  ""},
  {312,  Type::integer, 1,      "",     "ESATL",    "ecc_sbe_aggregate_total",           "DEV_ECC_SBE_AGG_TOTAL",                  ""},
  {313,  Type::integer, 1,      "",     "EDATL",    "ecc_dbe_aggregate_total",           "DEV_ECC_DBE_AGG_TOTAL",                  ""},
  {314,  Type::integer, 1,      "",     "ESVL1",    "ecc_sbe_volatile_l1",               "DEV_ECC_SBE_VOL_L1",                     ""},
  {315,  Type::integer, 1,      "",     "EDVL1",    "ecc_dbe_volatile_l1",               "DEV_ECC_DBE_VOL_L1",                     ""},
  {316,  Type::integer, 1,      "",     "ESVL2",    "ecc_sbe_volatile_l2",               "DEV_ECC_SBE_VOL_L2",                     ""},
  {317,  Type::integer, 1,      "",     "EDVL2",    "ecc_dbe_volatile_l2",               "DEV_ECC_DBE_VOL_L2",                     ""},
  {318,  Type::integer, 1,      "",     "ESVDV",    "ecc_sbe_volatile_device",           "DEV_ECC_SBE_VOL_DEV",                    ""},
  {319,  Type::integer, 1,      "",     "EDVDV",    "ecc_dbe_volatile_device",           "DEV_ECC_DBE_VOL_DEV",                    ""},
  {320,  Type::integer, 1,      "",     "ESVRG",    "ecc_sbe_volatile_register",         "DEV_ECC_SBE_VOL_REG",                    ""},
  {321,  Type::integer, 1,      "",     "EDVRG",    "ecc_dbe_volatile_register",         "DEV_ECC_DBE_VOL_REG",                    ""},
  {322,  Type::integer, 1,      "",     "ESVTX",    "ecc_sbe_volatile_texture",          "DEV_ECC_SBE_VOL_TEX",                    ""},
  {323,  Type::integer, 1,      "",     "EDVTX",    "ecc_dbe_volatile_texture",          "DEV_ECC_DBE_VOL_TEX",                    ""},
  {324,  Type::integer, 1,      "",     "ESAL1",    "ecc_sbe_aggregate_l1",              "DEV_ECC_SBE_AGG_L1",                     ""},
  {325,  Type::integer, 1,      "",     "EDAL1",    "ecc_dbe_aggregate_l1",              "DEV_ECC_DBE_AGG_L1",                     ""},
  {326,  Type::integer, 1,      "",     "ESAL2",    "ecc_sbe_aggregate_l2",              "DEV_ECC_SBE_AGG_L2",                     ""},
  {327,  Type::integer, 1,      "",     "EDAL2",    "ecc_dbe_aggregate_l2",              "DEV_ECC_DBE_AGG_L2",                     ""},
  {328,  Type::integer, 1,      "",     "ESADV",    "ecc_sbe_aggregate_device",          "DEV_ECC_SBE_AGG_DEV",                    ""},
  {329,  Type::integer, 1,      "",     "EDADV",    "ecc_dbe_aggregate_device",          "DEV_ECC_DBE_AGG_DEV",                    ""},
  {330,  Type::integer, 1,      "",     "ESARG",    "ecc_sbe_aggregate_register",        "DEV_ECC_SBE_AGG_REG",                    ""},
  {331,  Type::integer, 1,      "",     "EDARG",    "ecc_dbe_aggregate_register",        "DEV_ECC_DBE_AGG_REG",                    ""},
  {332,  Type::integer, 1,      "",     "ESATX",    "ecc_sbe_aggregate_texture",         "DEV_ECC_SBE_AGG_TEX",                    ""},
  {333,  Type::integer, 1,      "",     "EDATX",    "ecc_dbe_aggregate_texture",         "DEV_ECC_DBE_AGG_TEX",                    ""},
  {337,  Type::integer, 1,      "",     "EDVCBU",   "ecc_dbe_volatile_cbu",              "DEV_ECC_DBE_VOL_CBU",                    ""},
  {341,  Type::integer, 1,      "",     "EDDCBU",   "ecc_dbe_aggregate_cbu",             "DEV_ECC_DBE_AGG_CBU",                    ""},
  {342,  Type::integer, 1,      "",     "ESVSRM",   "ecc_sbe_volatile_sram",             "DEV_ECC_SBE_VOL_SRM",                    ""},
  {343,  Type::integer, 1,      "",     "EDVSRM",   "ecc_dbe_volatile_sram",             "DEV_ECC_DBE_VOL_SRM",                    ""},
  {344,  Type::integer, 1,      "",     "ESDSRM",   "ecc_sbe_aggregate_sram",            "DEV_ECC_SBE_AGG_SRM",                    ""},
  {345,  Type::integer, 1,      "",     "EDDSRM",   "ecc_dbe_aggregate_sram",            "DEV_ECC_DBE_AGG_SRM",                    ""},
  {390,  Type::integer, 1,      "",     "RPSBE",    "retired_pages_sbe",                 "DEV_RETIRED_SBE",                        "DEV_PAGE_RETIRED_SBE_TOTAL"},
  {391,  Type::integer, 1,      "",     "RPDBE",    "retired_pages_dbe",                 "DEV_RETIRED_DBE",                        "DEV_PAGE_RETIRED_DBE_TOTAL"},
  {392,  Type::integer, 1,      "",     "RPPEN",    "retired_pages_pending",             "DEV_RETIRED_PENDING",                    "DEV_PAGE_RETIRED_PENDING"},
  {393,  Type::integer, 1,      "",     "URMPS",    "uncorrectable_remapped_rows",       "DEV_UNCORRECTABLE_REMAPPED_ROWS",        "DEV_ROW_REMAP_UNCORRECTABLE_TOTAL"},
  {394,  Type::integer, 1,      "",     "CRMPS",    "correctable_remapped_rows",         "DEV_CORRECTABLE_REMAPPED_ROWS",          "DEV_ROW_REMAP_CORRECTABLE_TOTAL"},
  {395,  Type::integer, 1,      "",     "RRF",      "row_remap_failure",                 "DEV_ROW_REMAP_FAILURE",                  "DEV_ROW_REMAP_FAILED"},
  {396,  Type::integer, 1,      "",     "RRP",      "row_remap_pending",                 "DEV_ROW_REMAP_PENDING",                  ""},
  {409,  Type::integer, 1,      "",     "NFELT",    "nvlink_flit_crc_error_count_total", "DEV_NVLINK_CRC_FLIT_ERROR_COUNT_TOTAL",  "DEV_NVLINK_CRC_FLIT_ERROR_TOTAL"},
  {419,  Type::integer, 1,      "",     "NDELT",    "nvlink_data_crc_error_count_total", "DEV_NVLINK_CRC_DATA_ERROR_COUNT_TOTAL",  "DEV_NVLINK_CRC_DATA_ERROR_TOTAL"},
  {429,  Type::integer, 1,      "",     "NRELT",    "nvlink_replay_error_count_total",   "DEV_NVLINK_REPLAY_ERROR_COUNT_TOTAL",    "DEV_NVLINK_REPLAY_ERROR_TOTAL"},
  {439,  Type::integer, 1,      "",     "NRCLT",    "nvlink_recovery_error_count_total", "DEV_NVLINK_RECOVERY_ERROR_COUNT_TOTAL",  "DEV_NVLINK_RECOVERY_ERROR_TOTAL"},
  {449,  Type::integer, 1,      "MB/s", "NBWLT",    "nvlink_throughput_total",           "DEV_NVLINK_BANDWIDTH_TOTAL",             "DEV_NVLINK_THROUGHPUT_TOTAL"},
  {526,  Type::integer, 1,      "",     "VLCST",    "vgpu_instance_license_status",      "DEV_VGPU_LICENSE_STATUS",                ""},
  {1001, Type::real,    0.01,   "",     "GRACT",    "gr_engine_active",                  "PROF_GR_ENGINE_ACTIVE",                  "PROF_GR_ENGINE_UTIL_RATIO"},
  {1002, Type::real,    0.01,   "",     "SMACT",    "sm_active",                         "PROF_SM_ACTIVE",                         "PROF_SM_UTIL_RATIO"},
  {1003, Type::real,    0.01,   "",     "SMOCC",    "sm_occupancy",                      "PROF_SM_OCCUPANCY",                      "PROF_SM_OCCUPANCY_RATIO"},
  {1004, Type::real,    0.01,   "",     "TENSO",    "tensor_active",                     "PROF_PIPE_TENSOR_ACTIVE",                "PROF_TENSOR_UTIL_RATIO"},
  {1005, Type::real,    0.01,   "",     "DRAMA",    "dram_active",                       "PROF_DRAM_ACTIVE",                       "PROF_DRAM_UTIL_RATIO"},
  {1006, Type::real,    0.01,   "",     "FP64A",    "fp64_active",                       "PROF_PIPE_FP64_ACTIVE",                  "PROF_FP64_UTIL_RATIO"},
  {1007, Type::real,    0.01,   "",     "FP32A",    "fp32_active",                       "PROF_PIPE_FP32_ACTIVE",                  "PROF_FP32_UTIL_RATIO"},
  {1008, Type::real,    0.01,   "",     "FP16A",    "fp16_active",                       "PROF_PIPE_FP16_ACTIVE",                  "PROF_FP16_UTIL_RATIO"},
  {1009, Type::integer, 0x1p20, "B/s",  "PCITX",    "pcie_tx_bytes",                     "PROF_PCIE_TX_BYTES",                     ""},
  {1010, Type::integer, 0x1p20, "B/s",  "PCIRX",    "pcie_rx_bytes",                     "PROF_PCIE_RX_BYTES",                     ""},
  {1011, Type::integer, 0x1p20, "B/s",  "NVLTX",    "nvlink_tx_bytes",                   "PROF_NVLINK_TX_BYTES",                   ""},
  {1012, Type::integer, 0x1p20, "B/s",  "NVLRX",    "nvlink_rx_bytes",                   "PROF_NVLINK_RX_BYTES",                   ""},
  {1013, Type::real,    0.01,   "",     "TIMMA",    "tensor_imma_active",                "PROF_PIPE_TENSOR_IMMA_ACTIVE",           "PROF_IMMA_UTIL_RATIO"},
  {1014, Type::real,    0.01,   "",     "THMMA",    "tensor_hmma_active",                "PROF_PIPE_TENSOR_HMMA_ACTIVE",           "PROF_HMMA_UTIL_RATIO"},
  {1015, Type::real,    0.01,   "",     "TDFMA",    "tensor_dfma_active",                "PROF_PIPE_TENSOR_DFMA_ACTIVE",           "PROF_DFMA_UTIL_RATIO"},
  {1016, Type::real,    0.01,   "",     "INTAC",    "integer_active",                    "PROF_PIPE_INT_ACTIVE",                   "PROF_INT_UTIL_RATIO"},
  {1501, Type::integer, 1,      "",     "PCIECOER", "pcie_count_correctable_errors",     "DEV_PCIE_COUNT_CORRECTABLE_ERRORS",      "DEV_PCIE_CORRECTABLE_ERROR_TOTAL"},
  {1523, Type::integer, 1,      "",     "GPURECOV", "gpu_recovery_action",               "DEV_GET_GPU_RECOVERY_ACTION",            "DEV_GPU_RECOVERY_ACTION"},
});
// clang-format on

// Null if there is no such field.
constexpr const FieldMeta* find_meta(int id) {
  for (const FieldMeta& field : kFields) {
    if (field.id == id) return &field;
  }
  return nullptr;
}

constexpr bool is_profiling(int id) { return id > 1000 && id < 1100; }

}  // namespace gpuvane::dcgm
