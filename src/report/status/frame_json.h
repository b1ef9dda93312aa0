#pragma once

#include <string_view>

#include "model/frame.h"
#include "model/reservation.h"
#include "text/json_writer.h"

namespace gpuvane {

// The object of `status --format json` and of each line of `monitor --format jsonl`; docs/formats.md describes it.
void write_frame(JsonWriter& json, std::string_view host, const Frame& frame,
                 const FieldSet& shown = FieldSet::all_of_gpu());

// The same object with each GPU's health, and the host's reservations and queue entries, as `status` gives it.
void write_frame(JsonWriter& json, std::string_view host, const Frame& frame, const LedgerView& ledger_view,
                 const FieldSet& shown = FieldSet::all_of_gpu());

// These write the members of one element of `reservations`, `waiters` and `gpus`.
void write_reservation_members(JsonWriter& json, const Reservation& reservation);
void write_waiter_members(JsonWriter& json, const QueuedJob& entry);
void write_sample_members(JsonWriter& json, const DeviceSample& gpu, const FieldSet& fields);

// The members of one element of `hosts`, for `status` and `usage` alike. `error` is empty if the host answered.
void write_asked_host_members(JsonWriter& json, std::string_view name, std::string_view error);

// Writes the member `health`.
void write_health(JsonWriter& json, const DeviceSample& gpu);

// These members are the same in the JSON of a summary. `identity` may be null.
void write_device_members(JsonWriter& json, const Device& device);
void write_identity_members(JsonWriter& json, const ProcessIdentity* identity);

}  // namespace gpuvane
