#include "backends/intel/counters.h"

#include <algorithm>

#include "backends/kernel/pmu.h"
#include "backends/rate.h"
#include "model/engine_classes.h"

namespace gpuvane::intel {
namespace {

using kernel::Pmu;

constexpr int kMostGts = 4;
constexpr int kMostEnginesInClass = 9;

using Opened = tl::expected<Sources::Read, Status>;

Sources::Read or_why_not(const Opened& opened) {
  if (opened) return *opened;
  const Advice refused{"perf's counters are closed to this user", kAllowPerf};
  const Reading reading(Value::unknown(opened.error()), opened.error() == Status::no_permission ? refused : Advice());
  return [reading] { return reading; };
}

// Adds up several counters of one kind and gives the rate of the sum. If any of them was refused, so is the sum.
class CounterSum {
 public:
  bool add(const Opened& opened) {
    if (opened) totals_.push_back(*opened);
    is_refused_ |= !opened && opened.error() == Status::no_permission;
    return opened.has_value();
  }

  double count() const { return static_cast<double>(totals_.size()); }

  Opened rate(const Clock& clock) const {
    if (is_refused_ || totals_.empty())
      return tl::unexpected(is_refused_ ? Status::no_permission : Status::not_supported);
    return rate_of(clock, sum_of(totals_));
  }

 private:
  std::vector<Sources::Read> totals_;
  bool is_refused_ = false;
};

// `sample` is "busy", "sema" or "wait". Each engine has a counter of nanoseconds, as in "vcs1-busy".
Opened i915_class_percent(const Pmu& pmu, std::string_view engines, std::string_view sample, const Clock& clock) {
  CounterSum sum;
  for (int instance = 0; instance < kMostEnginesInClass; ++instance) {
    sum.add(pmu.open(fmt::format("{}{}-{}", engines, instance, sample)));
  }
  return sum.rate(clock).map([count = sum.count()](const Sources::Read& ns_per_s) {
    return converted(ns_per_s, [count](double ns) { return clamp_percent(ns / kBusyNsPerPercent / count); });
  });
}

// xe does not list its engines, so they are found by trying to open the counter of each possible one.
Opened xe_class_percent(const Pmu& pmu, std::size_t engine_class, const Clock& clock) {
  CounterSum active;
  CounterSum total;
  for (int gt = 0; gt < kMostGts; ++gt) {
    for (int instance = 0; instance < kMostEnginesInClass; ++instance) {
      const auto terms = fmt::format("gt={},engine_class={},engine_instance={}", gt, engine_class, instance);
      if (!active.add(pmu.open("engine-active-ticks", terms))) break;
      total.add(pmu.open("engine-total-ticks", terms));
    }
  }
  const Opened part = active.rate(clock);
  const Opened whole = total.rate(clock);
  if (!part || !whole) return part ? whole : part;
  return [part = *part, whole = *whole]() -> Reading {
    const Reading busy = part();
    const Reading ticks = whole();
    if (!busy.value.number() || !ticks.value.number()) return busy.value.number() ? ticks : busy;
    if (ticks.value.number() == 0) return Value::unknown(Status::no_data);
    return Value::known(rounded(clamp_percent(100 * *busy.value.number() / *ticks.value.number())));
  };
}

void add_rate(Sources& sources, Field field, const std::string& name, const CounterSum& sum, const Clock& clock) {
  sources.add(field, "perf: " + name, converted(or_why_not(sum.rate(clock)), std::identity()));
}

void add_event(Sources& sources, Field field, const Pmu& pmu, std::string_view event, const Clock& clock) {
  CounterSum sum;
  sum.add(pmu.open(event));
  add_rate(sources, field, fmt::format("{}/{}", pmu.name(), event), sum, clock);
}

void add_memory_traffic(const Platform& platform, Sources& sources, Field field, const std::string& event) {
  // Since Tiger Lake, each memory controller has its own unit, whose events are named "data_read" and not "data_reads".
  CounterSum sum;
  if (!sum.add(Pmu(platform, "uncore_imc").open(event + 's'))) {
    for (const std::string& unit : Pmu::list(platform, "uncore_imc_free_running"))
      sum.add(Pmu(platform, unit).open(event));
  }
  add_rate(sources, field, fmt::format("uncore_imc*/{}*", event), sum, *platform.clock);
}

Pmu pmu_of(const drm::Context& context) {
  if (context.card.driver == "i915" && context.is_integrated) return {context.platform, "i915"};
  std::string name = context.card.driver + '_' + context.card.pci;
  std::ranges::replace(name, ':', '_');
  return {context.platform, name};
}

}  // namespace

void add_perf_sources(drm::Context& context, Sources& sources) {
  const Clock& clock = *context.platform.clock;
  const Pmu pmu = pmu_of(context);
  const std::string name = "perf: " + pmu.name();
  const bool is_xe = context.card.driver == "xe";

  std::vector<Sources::Read> loads;
  for (std::size_t number = 0; number < kEngineClasses.size(); ++number) {
    const EngineClass& engines = kEngineClasses[number];
    const Opened busy =
        is_xe ? xe_class_percent(pmu, number, clock) : i915_class_percent(pmu, engines.name, "busy", clock);
    if (busy || busy.error() == Status::no_permission) loads.push_back(or_why_not(busy));
    sources.add(engines.busy, name, or_why_not(busy));
    // While one of xe's engine counters is open, the GT cannot enter its idle state.
    context.keeps_awake |= is_xe && busy;
    if (is_xe) continue;
    sources.add(engines.sema, name, or_why_not(i915_class_percent(pmu, engines.name, "sema", clock)));
    sources.add(engines.wait, name, or_why_not(i915_class_percent(pmu, engines.name, "wait", clock)));
  }
  sources.add(Field::utilization_percent, name, highest_of(std::move(loads)));
  if (!is_xe) add_event(sources, Field::interrupts_per_s, pmu, "interrupts", clock);

  if (!context.is_integrated) return;
  const Pmu rapl(context.platform, "power");
  add_event(sources, Field::power_w, rapl, "energy-gpu", clock);
  add_event(sources, Field::package_power_w, rapl, "energy-pkg", clock);
  add_memory_traffic(context.platform, sources, Field::host_memory_read_mib_per_s, "data_read");
  add_memory_traffic(context.platform, sources, Field::host_memory_write_mib_per_s, "data_write");
}

}  // namespace gpuvane::intel
