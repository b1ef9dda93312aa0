#pragma once

// The fields that NVML gives on request, with no state between reads.

#include "backends/nvml/session.h"
#include "model/metrics.h"

namespace gpuvane::nvml {

inline constexpr FieldSet kMemoryFields{Field::memory_used_mib, Field::memory_total_mib, Field::memory_free_mib,
                                        Field::memory_reserved_mib};

// Converts bytes to MiB and rounds up, as nvidia-smi does.
double whole_mib(U64 bytes);

// Sets kMemoryFields, for the GPU or one of its MIG instances.
void read_memory(ReadSession& session, Handle device, Metrics& metrics);

// Sets each field of `wanted` that NVML gives through a call of its own or through nvmlDeviceGetFieldValues.
void read_plain_fields(ReadSession& session, const FieldSet& wanted, Metrics& metrics);

}  // namespace gpuvane::nvml
