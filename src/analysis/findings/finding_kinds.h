#pragma once

// The table of finding kinds. A new kind is a row here, a file in detectors/ that defines the row's factory, a test,
// and a line in docs/findings.md. The enum is made from the rows, so a kind cannot lack a row or a column.

#include <memory>
#include <optional>
#include <span>
#include <string_view>
#include <variant>

#include "model/field.h"

// The columns are those of FindingKindInfo. Among findings of one severity, an earlier kind is listed first.
// clang-format off
#define GPUVANE_FINDING_KIND_TABLE(ROW) \
  /*  name              make_detector                runs_on  reported      evidence                    precondition   chart */ \
  ROW(died,             make_death_detector,         job,     summary_only, std::nullopt,               exit_known,    memory) \
  ROW(hung,             make_hang_detector,          job,     always,       Field::utilization_percent, none,          utilization) \
  ROW(device_lost,      make_lost_detector,          card,    always,       std::nullopt,               none,          utilization) \
  ROW(unhealthy,        make_health_detector,        card,    always,       Field::throttle_reasons,    none,          utilization) \
  ROW(xid,              make_xid_detector,           card,    always,       Field::last_xid,            none,          utilization) \
  ROW(unresponsive,     make_unresponsive_detector,  card,    always,       std::nullopt,               none,          utilization) \
  ROW(memory_leak,      make_leak_detector,          any,     always,       Field::memory_used_mib,     leaks_judged,  memory) \
  ROW(host_memory_leak, make_host_leak_detector,     job,     always,       std::nullopt,               job_watched,   host_memory) \
  ROW(near_oom,         make_oom_detector,           any,     always,       Field::memory_total_mib,    none,          memory) \
  ROW(imbalance,        make_imbalance_detector,     job,     summary_only, Field::utilization_percent, none,          utilization) \
  ROW(starved,          make_starvation_detector,    any,     always,       Field::utilization_percent, none,          utilization) \
  ROW(throttled,        make_throttle_detector,      any,     always,       Field::throttle_reasons,    none,          power_and_temperature) \
  ROW(neighbour,        make_neighbour_detector,     card,    summary_only, std::nullopt,               command_known, memory) \
  ROW(few_sms,          make_few_sms_detector,       card,    summary_only, Field::sm_active_percent,   none,          utilization) \
  ROW(memory_spike,     make_spike_detector,         any,     summary_only, Field::memory_used_mib,     none,          memory) \
  ROW(idle,             make_idle_detector,          any,     summary_only, Field::utilization_percent, none,          utilization) \
  ROW(unused_memory,    make_unused_memory_detector, any,     live_only,    Field::utilization_percent, none,          memory)
// clang-format on

namespace gpuvane {

class Detector;
class JobDetector;
struct Scope;

enum class FindingKind {
#define GPUVANE_ENUMERATOR(name, ...) name,
  GPUVANE_FINDING_KIND_TABLE(GPUVANE_ENUMERATOR)
#undef GPUVANE_ENUMERATOR
};

// The type of a row's factory, by its `runs_on`.
struct DetectorFactory {
  // NOLINTBEGIN(readability-identifier-naming): the table spells them like the enumerators.
  using card = std::unique_ptr<Detector>(const Scope& scope);
  using any = card;
  using job = std::unique_ptr<JobDetector>();
  // NOLINTEND(readability-identifier-naming)
};

#define GPUVANE_FACTORY(name, make_detector, runs_on, ...) DetectorFactory::runs_on make_detector;
GPUVANE_FINDING_KIND_TABLE(GPUVANE_FACTORY)
#undef GPUVANE_FACTORY

struct FindingKindInfo {
  enum class RunsOn {
    card,  // only on a whole card
    any,   // on a whole card and on each of its instances, as far as they have the readings
    job,   // once, on all cards and the job's processes together
  };

  enum class Reported {
    always,        // while it holds, and in the summary of the run
    summary_only,  // it takes the rest of the run to tell
    live_only,     // it describes the present state, and no summary or check has it
  };

  // What else must be true before the absence of a finding shows that there was nothing to find.
  enum class Precondition {
    none,
    leaks_judged,   // the run was long enough to judge leaks
    command_known,  // a command was monitored, and its processes could be told from the others
    exit_known,     // a command was monitored to its end
    job_watched,    // the processes of a job were watched
  };

  // The chart of a report on which the finding is marked.
  enum class Chart { utilization, memory, power_and_temperature, host_memory };

  FindingKind kind;
  std::string_view name;  // in JSON and --fail-on
  std::variant<DetectorFactory::card*, DetectorFactory::job*> make_detector;
  RunsOn runs_on;
  Reported reported;
  std::optional<Field> evidence;  // without readings of this field, --fail-on cannot check the kind
  Precondition precondition;
  Chart chart;
};

std::span<const FindingKindInfo> finding_kinds();
const FindingKindInfo& info(FindingKind kind);
std::string_view kind_name(FindingKind kind);

// These two know only the kinds that a summary can have, which are those that --fail-on takes.
std::span<const std::string_view> all_kind_names();
std::optional<FindingKind> find_kind(std::string_view name);

}  // namespace gpuvane
