#include "ssh/status_script.h"

#include <vector>

#include <fmt/ranges.h>

namespace gpuvane::ssh {
namespace {

// An older gpuvane is kept from the user's configuration, which could narrow or redirect its answer. It fails if every
// GPU is lost, and nvidia-smi fails if one is, but then still lists the others.
constexpr std::string_view kStatusScript = R"sh(
ask_gpuvane() {{
  XDG_CONFIG_HOME=/dev/null
  export XDG_CONFIG_HOME
  run gpuvane status --format json --gpus all --fields {older_fields}
}}
query_gpus() {{
  echo '{gpus}'
  run nvidia-smi --query-gpu=index,uuid,name,pci.bus_id,driver_version,$1 --format=csv 2>&1
}}
ask_nvidia_smi() {{
  query_gpus {columns} || query_gpus {basic_columns}
  rows=$(run nvidia-smi --query-compute-apps=pid,gpu_uuid,used_memory --format=csv,noheader,nounits) || return 0
  printf '%s\n' '{processes}' "$rows" '{owners}'
  pids=$(printf '%s\n' "$rows" | while IFS=, read -r pid rest; do
    case $pid in '' | *[!0-9]*) ;; *) echo "-p $pid" ;; esac
  done)
  [ -z "$pids" ] || run ps -ww -o pid= -o user:32= -o args= $pids 2>/dev/null
  return 0
}}
if command -v gpuvane >/dev/null; then
  if run gpuvane {send} --help >/dev/null 2>&1; then
    run gpuvane {send} --fields {fields} {interval}
    exit
  fi
  ask=ask_gpuvane
elif command -v nvidia-smi >/dev/null; then
  ask=ask_nvidia_smi
else
  echo 'neither gpuvane nor nvidia-smi is installed there' >&2
  exit 127
fi
while :; do
  $ask && end_reply || exit
  {pause} || exit
done)sh";

// Every nvidia-smi knows these. It refuses a whole query for one column that it does not know.
constexpr FieldSet kBasicFields{Field::utilization_percent, Field::memory_used_mib, Field::memory_total_mib,
                                Field::temperature_c,       Field::power_w,         Field::power_limit_w};

std::string smi_columns(FieldSet fields) {
  // Most drivers have these only under --query-remapped-rows.
  for (const Field field : {Field::remapped_rows_failure, Field::remapped_rows_pending}) fields.erase(field);
  std::vector<std::string_view> names;
  for (const Field field : fields) {
    // Drivers before R535 know only this name, and later ones still take it.
    const std::string_view name =
        field == Field::throttle_reasons ? "clocks_throttle_reasons.active" : info(field).smi_name;
    if (!name.empty()) names.push_back(name);
  }
  return fmt::to_string(fmt::join(names, ","));
}

std::string field_list(const FieldSet& fields) {
  std::vector<std::string_view> names;
  for (const Field field : fields) names.push_back(info(field).name);
  return fmt::to_string(fmt::join(names, ","));
}

// `status` refuses a field that it does not know. The last release without `send-status` has those before this one.
FieldSet known_to_older_releases(const FieldSet& fields) {
  FieldSet known;
  for (const Field field : fields) {
    if (field < Field::recovery_action) known.insert(field);
  }
  return known;
}

}  // namespace

std::string status_script(const FieldSet& fields, std::optional<Duration> period) {
  using namespace fmt::literals;
  const FieldSet wanted = fields | kBasicFields;
  const bool wants_all = wanted == FieldSet::all_of_gpu();
  return fmt::format(kStatusScript, "send"_a = kSendStatusCommand, "gpus"_a = kGpusHeading,
                     "processes"_a = kProcessesHeading, "owners"_a = kOwnersHeading,
                     "fields"_a = wants_all ? "all" : field_list(wanted),
                     "older_fields"_a = wants_all ? "all" : field_list(known_to_older_releases(wanted)),
                     "columns"_a = smi_columns(wanted), "basic_columns"_a = smi_columns(kBasicFields),
                     "interval"_a = period ? fmt::format("--interval {}ms", *period / 1ms) : "",
                     "pause"_a = period ? fmt::format("run sleep {}", polling_period(*period).count()) : "exit 0");
}

}  // namespace gpuvane::ssh
