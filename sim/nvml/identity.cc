// Handles, and the facts about a card that do not change.

#include <strings.h>

#include <cstdio>

#include "nvml/call.h"

using namespace sim;

namespace {

nvmlPciInfo_t pci_info(const GpuSpec& gpu) {
  constexpr unsigned kGpusPerDomain = 8;
  nvmlPciInfo_t pci{.domain = gpu.card->pci_domain + gpu.minor_number / kGpusPerDomain * 0x10,
                    .bus = 0x18 + gpu.minor_number % kGpusPerDomain * 0x13,
                    .pciDeviceId = gpu.card->pci_device_id,
                    .pciSubSystemId = gpu.card->pci_subsystem_id};
  std::snprintf(pci.busIdLegacy, sizeof pci.busIdLegacy, NVML_DEVICE_PCI_BUS_ID_LEGACY_FMT, pci.domain & 0xFFFF,
                pci.bus, pci.device);
  std::snprintf(pci.busId, sizeof pci.busId, NVML_DEVICE_PCI_BUS_ID_FMT, pci.domain, pci.bus, pci.device);
  return pci;
}

std::optional<Address> find_uuid(std::string_view uuid) {
  for (const GpuSpec& gpu : Driver::get()->scenario().gpus) {
    if (gpu.uuid == uuid) return Address{gpu.index};
    for (unsigned i = 0; i < gpu.card->mig_devices.size(); ++i) {
      if (gpu.mig_uuid(i) == uuid) return Address{gpu.index, i};
    }
  }
  return std::nullopt;
}

std::optional<Address> find_bus_id(const char* bus_id) {
  for (const GpuSpec& gpu : Driver::get()->scenario().gpus) {
    const nvmlPciInfo_t pci = pci_info(gpu);
    if (strcasecmp(bus_id, pci.busId) == 0 || strcasecmp(bus_id, pci.busIdLegacy) == 0) return Address{gpu.index};
  }
  return std::nullopt;
}

// Asking for a handle attaches the card, so this suffers the card's faults.
nvmlReturn_t give_handle(Function function, std::optional<Address> address, nvmlDevice_t* handle) {
  if (const nvmlReturn_t result = begin_call(function, address); result != NVML_SUCCESS) return result;
  return address ? give(handle, handle_of(*address)) : NVML_ERROR_NOT_FOUND;
}

}  // namespace

nvmlReturn_t nvmlDeviceGetHandleByIndex_v2(unsigned index, nvmlDevice_t* handle) {
  return give_handle(__func__, Address{index}, handle);
}

nvmlReturn_t nvmlDeviceGetHandleByUUID(const char* uuid, nvmlDevice_t* handle) {
  if (uuid == nullptr) return NVML_ERROR_INVALID_ARGUMENT;
  return give_handle(__func__, Driver::get() ? find_uuid(uuid) : std::nullopt, handle);
}

nvmlReturn_t nvmlDeviceGetHandleByPciBusId_v2(const char* bus_id, nvmlDevice_t* handle) {
  if (bus_id == nullptr) return NVML_ERROR_INVALID_ARGUMENT;
  return give_handle(__func__, Driver::get() ? find_bus_id(bus_id) : std::nullopt, handle);
}

nvmlReturn_t nvmlDeviceGetName(nvmlDevice_t device, char* name, unsigned length) {
  return on_device(__func__, device, [&](const Gpu& gpu, std::optional<unsigned> mig_device) {
    std::string text = gpu.spec().name;
    if (mig_device) text.append(" MIG ").append(gpu.card().mig_devices[*mig_device].profile);
    return give_text(name, length, text);
  });
}

nvmlReturn_t nvmlDeviceGetUUID(nvmlDevice_t device, char* uuid, unsigned length) {
  return on_device(__func__, device, [&](const Gpu& gpu, std::optional<unsigned> mig_device) {
    return give_text(uuid, length, mig_device ? gpu.spec().mig_uuid(*mig_device) : gpu.spec().uuid);
  });
}

nvmlReturn_t nvmlDeviceGetBrand(nvmlDevice_t device, nvmlBrandType_t* brand) {
  return on_gpu(__func__, device, [&](const Gpu& gpu) { return give(brand, gpu.card().brand); });
}

nvmlReturn_t nvmlDeviceGetSerial(nvmlDevice_t device, char* serial, unsigned length) {
  return on_gpu(__func__, device, [&](const Gpu& gpu) {
    if (gpu.card().brand == NVML_BRAND_GEFORCE) return NVML_ERROR_NOT_SUPPORTED;
    return give_text(serial, length, std::to_string(1'650'000'000'000 + gpu.spec().minor_number));
  });
}

nvmlReturn_t nvmlDeviceGetVbiosVersion(nvmlDevice_t device, char* version, unsigned length) {
  return on_gpu(__func__, device, [&](const Gpu&) { return give_text(version, length, "96.00.A5.00.01"); });
}

// No simulated card is virtual.
nvmlReturn_t nvmlDeviceGetGridLicensableFeatures_v4(nvmlDevice_t device, nvmlGridLicensableFeatures_t* features) {
  return on_gpu(__func__, device, [&](const Gpu&) { return give(features, nvmlGridLicensableFeatures_t{}); });
}

nvmlReturn_t nvmlDeviceGetTemperatureThreshold(nvmlDevice_t device, nvmlTemperatureThresholds_t kind, unsigned* limit) {
  return on_gpu(__func__, device, [&](const Gpu&) {
    if (kind == NVML_TEMPERATURE_THRESHOLD_SHUTDOWN) return give(limit, 95);
    return kind == NVML_TEMPERATURE_THRESHOLD_SLOWDOWN ? give(limit, 89) : NVML_ERROR_NOT_SUPPORTED;
  });
}

nvmlReturn_t nvmlDeviceGetIndex(nvmlDevice_t device, unsigned* index) {
  return on_device(__func__, device, [&](const Gpu& gpu, std::optional<unsigned> mig_device) {
    return give(index, mig_device.value_or(gpu.spec().index));
  });
}

nvmlReturn_t nvmlDeviceGetMinorNumber(nvmlDevice_t device, unsigned* minor) {
  return on_gpu(__func__, device, [&](const Gpu& gpu) { return give(minor, gpu.spec().minor_number); });
}

nvmlReturn_t nvmlDeviceGetPciInfo_v3(nvmlDevice_t device, nvmlPciInfo_t* pci) {
  return on_gpu(__func__, device, [&](const Gpu& gpu) { return give(pci, pci_info(gpu.spec())); });
}

nvmlReturn_t nvmlDeviceGetArchitecture(nvmlDevice_t device, nvmlDeviceArchitecture_t* architecture) {
  return on_gpu(__func__, device, [&](const Gpu& gpu) { return give(architecture, gpu.card().architecture); });
}

nvmlReturn_t nvmlDeviceGetCudaComputeCapability(nvmlDevice_t device, int* major, int* minor) {
  return on_gpu(__func__, device, [&](const Gpu& gpu) {
    return give_all(std::pair(major, gpu.card().compute_capability / 10),
                    std::pair(minor, gpu.card().compute_capability % 10));
  });
}

nvmlReturn_t nvmlDeviceGetPersistenceMode(nvmlDevice_t device, nvmlEnableState_t* mode) {
  return on_gpu(__func__, device, [&](const Gpu&) { return give(mode, NVML_FEATURE_ENABLED); });
}

nvmlReturn_t nvmlDeviceGetComputeMode(nvmlDevice_t device, nvmlComputeMode_t* mode) {
  return on_gpu(__func__, device, [&](const Gpu& gpu) { return give(mode, gpu.spec().compute_mode); });
}

nvmlReturn_t nvmlDeviceGetDisplayActive(nvmlDevice_t device, nvmlEnableState_t* active) {
  return on_gpu(__func__, device, [&](const Gpu&) { return give(active, NVML_FEATURE_DISABLED); });
}

// Only Windows has driver models.
nvmlReturn_t nvmlDeviceGetDriverModel(nvmlDevice_t device, nvmlDriverModel_t* /*current*/,
                                      nvmlDriverModel_t* /*pending*/) {
  return on_gpu(__func__, device, [](const Gpu&) { return NVML_ERROR_NOT_SUPPORTED; });
}
