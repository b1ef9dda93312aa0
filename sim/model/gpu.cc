#include "model/gpu.h"

#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <mutex>
#include <span>

namespace sim {
namespace {

// What a kernel that computes nothing draws, as a share of the range from idle to busy.
constexpr double kPowerOfWaiting = 0.08;

void integrate(Usage& usage, double elapsed) {
  usage.busy_s += usage.load * elapsed;
  usage.worked_s += usage.work * elapsed;
}

// Adds the time since the last update to the totals. The rates have been constant meanwhile, because every change of
// a rate is preceded by an update.
void integrate(Activity& activity, double time) {
  const double elapsed = std::max(time - activity.time, 0.0);
  activity.time = time;
  activity.energy_j += activity.power_w * elapsed;
  integrate(activity.whole, elapsed);
  for (Usage& usage : activity.gpu_instances) integrate(usage, elapsed);
  if (activity.throttle_reasons & nvmlClocksEventReasonSwPowerCap) activity.power_capped_s += elapsed;
  if (activity.throttle_reasons & nvmlClocksEventReasonSwThermalSlowdown) activity.too_hot_s += elapsed;
}

constexpr double kRememberedS = std::tuple_size_v<decltype(CardState::recent_steps)> * kSensorStepS;

std::size_t step_at(double time) { return static_cast<std::size_t>(time / kSensorStepS); }

// `part` is how much of the card or the instance the client can use.
void add(Usage& usage, const Client& client, double time, double part) {
  usage.load = std::min(usage.load + client.load_at(time) * part, 1.0);
  usage.work = std::min(usage.work + client.work_at(time) * part, 1.0);
  usage.used_mib += client.memory_mib;
}

}  // namespace

template <typename Visit>
void Gpu::for_each_client(Visit visit) const {
  for (const Client& client : spec_.processes) visit(client);
  for (const Context& context : std::span(state_.contexts).first(state_.context_count)) {
    if (context.taken) visit(context.client);
  }
}

Activity Gpu::activity() const {
  const std::lock_guard lock(mutex_);
  update();
  return state_.activity;
}

Readings Gpu::readings() const {
  const std::lock_guard lock(mutex_);
  update();
  const Activity& exact = state_.activity;
  if (!spec_.realism) return {exact.whole.load, exact.whole.work, exact.power_w, exact.power_w, exact.energy_j};

  const auto& steps = state_.recent_steps;
  const StepTotals& latest = steps[step_at(exact.time) % steps.size()];
  const auto mean_rate = [&](double StepTotals::* total, double window_s) {
    const std::size_t count = std::max(std::lround(window_s / kSensorStepS), 1L);
    const StepTotals& earlier = steps[(step_at(exact.time) - count) % steps.size()];
    return (latest.*total - earlier.*total) / (static_cast<double>(count) * kSensorStepS);
  };
  return {.load = mean_rate(&StepTotals::busy_s, spec_.realism->utilization_window_s),
          .work = mean_rate(&StepTotals::worked_s, spec_.realism->utilization_window_s),
          .average_power_w = mean_rate(&StepTotals::energy_j, 1),
          .instant_power_w = mean_rate(&StepTotals::energy_j, kSensorStepS),
          .energy_j = std::max(latest.energy_j, 0.0)};
}

std::vector<Client> Gpu::clients() const {
  const std::lock_guard lock(mutex_);
  update();
  std::vector<Client> clients;
  for_each_client([&](const Client& client) {
    clients.push_back(client);
    clients.back().load = client.load_at(state_.activity.time);
  });
  return clients;
}

void Gpu::reset_counters() const {
  const std::lock_guard lock(mutex_);
  update();
  for (StepTotals& step : state_.recent_steps) step.energy_j -= state_.activity.energy_j;
  state_.activity.energy_j = state_.activity.power_capped_s = state_.activity.too_hot_s = 0;
}

Context* Gpu::create_context(std::optional<unsigned> mig_device) const {
  const std::lock_guard lock(mutex_);
  update();
  const double context_mib = spec_.realism ? spec_.realism->context_mib : 0;
  if (!admits_context() || context_mib > free_mib(mig_device)) return nullptr;
  const auto context = std::ranges::find(state_.contexts, false, &Context::taken);
  if (context == state_.contexts.end()) return nullptr;
  context->alive.initialize();
  if (!context->alive.try_lock()) return nullptr;
  context->client = {.pid = static_cast<unsigned>(getpid()), .mig_device = mig_device, .memory_mib = context_mib};
  state_.context_count = std::max<std::size_t>(state_.context_count, context - state_.contexts.begin() + 1);
  context->taken = true;
  return &*context;
}

bool Gpu::allocate(Context& context, double mib) const {
  const std::lock_guard lock(mutex_);
  update();
  if (mib > free_mib(context.client.mig_device)) return false;
  context.client.memory_mib = std::max(context.client.memory_mib + mib, 0.0);
  return true;
}

void Gpu::change(Context& context, const std::function<void(Client&, double)>& edit) const {
  const std::lock_guard lock(mutex_);
  update();
  edit(context.client, state_.activity.time);
  set_rates();
}

bool Gpu::admits_context() const {
  if (spec_.compute_mode == NVML_COMPUTEMODE_PROHIBITED) return false;
  bool is_in_use = false;
  for_each_client([&](const Client& client) { is_in_use |= client.kind != Client::Kind::graphics; });
  return spec_.compute_mode == NVML_COMPUTEMODE_DEFAULT || !is_in_use;
}

double Gpu::free_mib(std::optional<unsigned> mig_device) const {
  if (!mig_device) return std::max(card().total_mib - card().reserved_mib - state_.activity.whole.used_mib, 0.0);
  const MigDevice& device = card().mig_devices[*mig_device];
  return std::max(device.total_mib - state_.activity.gpu_instances[device.gpu_instance].used_mib, 0.0);
}

// Notes the totals at the end of each sensor step on the way.
void Gpu::advance_to(double time) const {
  Activity& activity = state_.activity;
  auto& steps = state_.recent_steps;
  const std::size_t last = step_at(time);
  const std::size_t oldest_kept = last + 1 - std::min(last + 1, steps.size());
  for (std::size_t step = std::max(step_at(activity.time) + 1, oldest_kept); step <= last; ++step) {
    integrate(activity, static_cast<double>(step) * kSensorStepS);
    steps[step % steps.size()] = {activity.energy_j, activity.whole.busy_s, activity.whole.worked_s};
  }
  integrate(activity, time);
}

void Gpu::update() const {
  Activity& activity = state_.activity;
  const bool is_first_update = activity.time == 0;
  const double time = now();
  // A realistic card starts with a past, so that its first means are not over a time in which it drew nothing.
  const double past_s = is_first_update && spec_.realism ? kRememberedS : 0;
  // Kernels end while nobody looks, so that no thread has to wake on time for them.
  while (next_end_of_queue() <= time) {
    advance_to(next_end_of_queue());
    set_rates();
  }
  advance_to(time - past_s);
  drop_dead_contexts();
  set_rates();
  if (past_s > 0) advance_to(time);
}

double Gpu::next_end_of_queue() const {
  double end = kNever;
  for_each_client([&](const Client& client) {
    if (client.queued_until > state_.activity.time) end = std::min(end, client.queued_until);
  });
  return end;
}

void Gpu::set_rates() const {
  add_up_use();
  Activity& activity = state_.activity;
  const Usage& whole = activity.whole;
  activity.power_w = card().power_w.in_proportion(whole.work + (whole.load - whole.work) * kPowerOfWaiting);
  activity.throttle_reasons =
      spec_.throttle_reasons.value_or(whole.load > 0 ? nvmlClocksEventReasonNone : nvmlClocksEventReasonGpuIdle);
}

void Gpu::drop_dead_contexts() const {
  for (Context& context : std::span(state_.contexts).first(state_.context_count)) {
    if (!context.taken || !context.alive.try_lock()) continue;
    context.alive.unlock();
    context.taken = false;
  }
}

void Gpu::add_up_use() const {
  Usage& whole = state_.activity.whole;
  auto& gpu_instances = state_.activity.gpu_instances;
  whole.load = whole.work = spec_.load;
  whole.used_mib = spec_.memory_mib;
  for (const MigDevice& device : card().mig_devices) {
    if (device.compute_instance != 0) continue;
    gpu_instances[device.gpu_instance].load = gpu_instances[device.gpu_instance].work = spec_.load;
    gpu_instances[device.gpu_instance].used_mib = device.idle_used_mib;
    whole.used_mib += device.idle_used_mib;
  }
  const double time = state_.activity.time;
  for_each_client([&](const Client& client) {
    if (!client.mig_device || !mig_enabled()) return add(whole, client, time, 1);
    const MigDevice& device = card().mig_devices[*client.mig_device];
    const double slices = device.compute_slices;
    add(gpu_instances[device.gpu_instance], client, time, slices / device.gpu_slices);
    add(whole, client, time, slices / kMigSlices);
  });
}

}  // namespace sim
