#include "report/job_json.h"

#include <algorithm>
#include <span>

#include "report/stack_json.h"

namespace gpuvane {
namespace {

// A sample must stay within the 1 MiB to which a line is limited when it is read back.
constexpr std::size_t kMostProcessesInSample = 1024;

using KeyOfField = std::string (*)(Field field);

std::string plain_key(Field field) { return std::string(info(field).name); }

// A summary's key says which end of a gauge's range it gives. A limit keeps its name.
std::string summary_key(Field field) {
  const bool is_use = field == Field::resident_mib || field == Field::proportional_mib || field == Field::shm_used_mib;
  return (is_use ? "max_" : field == Field::memory_left_mib ? "min_" : "") + plain_key(field);
}

void write_job_values(JsonWriter& json, const auto& values, std::span<const Field> fields, KeyOfField key_of) {
  for (const Field field : fields) json.number(key_of(field), values[field].number());
  json.object("notes", [&] {
    for (const Field field : fields) {
      if (values[field].status() != Status::ok) json.string(key_of(field), status_name(values[field].status()));
    }
  });
}

void write_place_in_job(JsonWriter& json, const auto& process) {
  json.integer("pid", process.pid);
  json.integer("parent", process.parent);
  json.string_or_null("name", process.identity->name);
  json.string("role", role_name(process.role));
  json.number("rank", process.rank);
}

void write_host_use(JsonWriter& json, const HostUsage& use) {
  for (const auto& [key, field] :
       {std::pair("cpu_percent", Field::cpu_s), std::pair("running_percent", Field::running_s),
        std::pair("queued_percent", Field::queued_s)}) {
    const auto share = use.share(field);
    json.number(key, share ? std::optional(100 * *share) : std::nullopt);
  }
  json.object("activity_percent", [&] {
    for (const auto& [activity, share] : use.activities()) json.number(activity_name(activity), 100 * share);
  });
  write_job_values(json, use, kJobProcessFields, summary_key);
}

}  // namespace

void write_job_members(JsonWriter& json, const JobSample& job) {
  write_job_values(json, job.metrics, kJobFields, plain_key);
  const auto listed = std::span(job.processes).first(std::min(job.processes.size(), kMostProcessesInSample));
  json.boolean("truncated", job.is_truncated || listed.size() < job.processes.size());
  json.string_or_null("why_no_stacks", job.why_no_stacks);
  json.objects("processes", listed, [&](const JobProcess& process) {
    write_place_in_job(json, process);
    json.string("activity", activity_name(process.activity));
    write_job_values(json, process.metrics, kJobProcessFields, plain_key);
    if (const StackFrame* where = process.stack ? find_user_frame(*process.stack) : nullptr)
      json.object("where", [&] { write_line_members(json, *where); });
  });
}

void write_job_members(JsonWriter& json, const JobSummary& job) {
  json.integer("process_count", job.process_count);
  json.number("cpu_s", job.use[Field::cpu_s].number());
  write_job_values(json, job.metrics, kJobFields, summary_key);
  json.boolean("truncated", job.is_truncated);
  json.string_or_null("why_no_stacks", job.why_no_stacks);
  json.objects("groups", job.groups, [&](const JobGroup& group) {
    json.string_or_null("name", group.name);
    json.string("role", role_name(group.role));
    json.array("ranks", group.ranks, [&](int rank) { json.integer("", rank); });
    json.integer("process_count", group.processes);
    write_host_use(json, group.use);
  });
  json.objects("processes", job.processes, [&](const JobProcessUse& process) {
    write_place_in_job(json, process);
    json.string_or_null("command", process.identity->command);
    json.time("start", process.seen.start.time);
    json.time("end", process.seen.end.time);
    write_host_use(json, process.use);
  });
}

}  // namespace gpuvane
