#include "report/status/frame_json.h"

#include "model/health.h"
#include "report/job_json.h"

namespace gpuvane {
namespace {

struct Member {
  std::string_view key;
  Value value;
};

void write_note(JsonWriter& json, std::string_view key, Status status) {
  if (status != Status::ok) json.string(key, status_name(status));
}

void write_with_notes(JsonWriter& json, std::initializer_list<Member> members) {
  for (const Member& member : members) json.number(member.key, member.value.number());
  json.object("notes", [&] {
    for (const Member& member : members) write_note(json, member.key, member.value.status());
  });
}

void write_process(JsonWriter& json, const Process& process) {
  json.integer("pid", process.pid);
  write_identity_members(json, process.identity.get());
  if (!process.instance.empty()) json.string_or_null("instance", process.instance);
  write_with_notes(json, {{"memory_used_mib", process.metrics[Field::memory_used_mib]},
                          {"utilization_percent", process.metrics[Field::utilization_percent]}});
}

void write_instance(JsonWriter& json, const Instance& instance, const FieldSet& fields) {
  json.string_or_null("uuid", instance.uuid);
  json.string_or_null("profile", instance.profile);
  json.integer("gpu_instance", instance.gpu_instance);
  json.integer("compute_instance", instance.compute_instance);
  const bool shows_sm = fields.contains(Field::sm_active_percent);
  write_with_notes(json, {{"memory_used_mib", instance.metrics[Field::memory_used_mib]},
                          {"memory_total_mib", instance.metrics[Field::memory_total_mib]},
                          {"sm_active_percent", shows_sm ? instance.metrics[Field::sm_active_percent] : Value()}});
}

void write_frame_members(JsonWriter& json, std::string_view host, const Frame& frame, const FieldSet& shown,
                         bool shows_health) {
  json.string_or_null("host", host);
  json.time("time", frame.time);
  json.objects("gpus", frame.gpus, [&](const DeviceSample& gpu) {
    write_sample_members(json, gpu, gpu.metrics.fields() & shown);
    if (shows_health) write_health(json, gpu);
  });
  if (frame.job) json.object("job", [&] { write_job_members(json, *frame.job); });
}

void write_holder(JsonWriter& json, const Holder& holder, WallTime since) {
  json.string_or_null("user", holder.user);
  json.number("pid", holder.pid == 0 ? std::nullopt : std::optional<double>(holder.pid));
  json.string_or_null("command", holder.command);
  json.time("since", since);
}

}  // namespace

void write_frame(JsonWriter& json, std::string_view host, const Frame& frame, const FieldSet& shown) {
  json.document([&] { write_frame_members(json, host, frame, shown, /*shows_health=*/false); });
}

void write_frame(JsonWriter& json, std::string_view host, const Frame& frame, const LedgerView& ledger_view,
                 const FieldSet& shown) {
  json.document([&] {
    write_frame_members(json, host, frame, shown, /*shows_health=*/true);
    json.objects("reservations", ledger_view.reservations,
                 [&](const Reservation& reservation) { write_reservation_members(json, reservation); });
    json.objects("waiters", ledger_view.queue, [&](const QueuedJob& entry) { write_waiter_members(json, entry); });
  });
}

void write_reservation_members(JsonWriter& json, const Reservation& reservation) {
  json.integer("gpu", reservation.gpu);
  json.string_or_null("instance", reservation.instance);
  json.number("claim_mib", reservation.reserved_mib);
  json.number("unallocated_mib", reservation.unallocated_mib);
  write_holder(json, reservation.holder, reservation.since);
}

void write_waiter_members(JsonWriter& json, const QueuedJob& entry) {
  json.integer("num_gpus", entry.num_gpus);
  json.number("claim_mib", entry.reserved_mib);
  json.array("gpus", entry.gpus, [&](int gpu) { json.integer("", gpu); });
  write_holder(json, entry.holder, entry.since);
}

void write_sample_members(JsonWriter& json, const DeviceSample& gpu, const FieldSet& fields) {
  write_device_members(json, *gpu.device);
  json.string("state", state_name(gpu.state));
  if (!gpu.error.empty()) json.string_or_null("error", gpu.error);
  json.object("metrics", [&] {
    for (const Field field : fields) json.number(info(field).name, gpu.metrics.number(field));
  });
  json.object("notes", [&] {
    for (const Field field : fields) write_note(json, info(field).name, gpu.metrics[field].status());
    write_note(json, "processes", gpu.process_status);
  });
  json.objects("processes", gpu.processes, [&](const Process& process) { write_process(json, process); });
  if (!gpu.instances.empty()) {
    json.objects("instances", gpu.instances, [&](const Instance& instance) { write_instance(json, instance, fields); });
  }
  if (!gpu.xids.empty()) json.array("xids", gpu.xids, [&](int xid) { json.integer("", xid); });
}

void write_asked_host_members(JsonWriter& json, std::string_view name, std::string_view error) {
  json.string("name", name);
  json.string("state", error.empty() ? "ok" : "unreachable");
  json.string_or_null("error", error);
}

void write_health(JsonWriter& json, const DeviceSample& gpu) {
  const Health health = judge_health(gpu);
  const auto& fault = health.fault;
  json.object("health", [&] {
    json.string("state", kHealthStateNames.name(health.state));
    json.string_or_null("reason", fault ? kFaultReasonNames.name(fault->reason) : "");
    json.string_or_null("action", fault ? kFaultActionNames.name(fault->action) : "");
    json.string_or_null("message", fault ? fault->describe() : "");
  });
}

void write_device_members(JsonWriter& json, const Device& device) {
  json.integer("index", device.index);
  json.string_or_null("uuid", device.uuid);
  json.string_or_null("name", device.name);
  json.string_or_null("vendor", device.vendor);
  json.string_or_null("driver", device.driver);
  json.string_or_null("driver_version", device.driver_version);
  json.string_or_null("pci", device.pci);
}

void write_identity_members(JsonWriter& json, const ProcessIdentity* identity) {
  const ProcessIdentity nobody;
  const ProcessIdentity& known = identity != nullptr ? *identity : nobody;
  json.string_or_null("user", known.user);
  json.string_or_null("name", known.name);
  json.string_or_null("command", known.command);
  json.string_or_null("container", known.container);
  json.string_or_null("slurm_job", known.slurm_job);
}

}  // namespace gpuvane
