#include "report/status/frame_json.h"
#include "report/usage/usage_report.h"
#include "text/json_writer.h"

namespace gpuvane {
namespace {

void write_usage_totals(JsonWriter& json, const UsageTotals& totals, bool is_known = true) {
  json.exact("gpu_hours", is_known ? std::optional(totals.gpu_hours) : std::nullopt);
  json.exact("idle_gpu_hours", totals.idle_gpu_hours);
  json.number("peak_memory_mib", totals.peak_memory_mib);
  json.number("energy_j", totals.energy_j);
}

void write_usage_users(JsonWriter& json, const std::vector<UserUsage>& users) {
  json.objects("users", users, [&](const UserUsage& one) {
    json.string_or_null("user", one.user);
    write_usage_totals(json, one.totals);
  });
}

void write_usage_slice(JsonWriter& json, const UsageSlice& slice) {
  json.time("from", slice.from);
  json.time("to", slice.to);
  json.exact("observed_hours", slice.observed_hours);
  json.objects("users", slice.users, [&](const UserUsage& one) {
    json.string_or_null("user", one.user);
    json.exact("gpu_hours", one.totals.gpu_hours);
    json.exact("idle_gpu_hours", one.totals.idle_gpu_hours);
  });
}

void write_idle_holders(JsonWriter& json, const CardUsage& card) {
  if (!card.idle_now) return json.null("idle_now");
  json.objects("idle_now", *card.idle_now, [&](const IdleHolder& holder) {
    json.string_or_null("user", holder.user);
    json.time("since", holder.since);
    json.number("memory_mib", holder.memory_mib);
    json.array("pids", holder.pids, [&](int pid) { json.integer("", pid); });
  });
}

}  // namespace

std::string usage_json(const UsageReport& report, bool with_timeline) {
  return format_json_document([&](JsonWriter& json) {
    json.time("from", report.window.from);
    json.time("to", report.window.to);
    json.exact("observed_percent", report.observed_percent());
    write_usage_users(json, report.users());
    json.objects("gpus", report.cards, [&](const CardUsage& card) {
      json.string_or_null("host", card.host);
      json.integer("index", card.index);
      json.string_or_null("uuid", card.uuid);
      json.string_or_null("name", card.name);
      json.exact("observed_hours", card.observed_hours);
      json.exact("observed_percent", report.observed_percent(card));
      write_usage_totals(json, card.totals, card.observed_hours > 0);
      write_usage_users(json, card.users);
      write_idle_holders(json, card);
      if (with_timeline)
        json.objects("timeline", card.slices, [&](const UsageSlice& slice) { write_usage_slice(json, slice); });
    });
    if (report.asked.empty()) return;
    json.objects("hosts", report.asked,
                 [&](const AskedHost& host) { write_asked_host_members(json, host.name, host.error); });
  });
}

}  // namespace gpuvane
