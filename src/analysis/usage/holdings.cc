#include "analysis/usage/holdings.h"

#include <algorithm>

#include "analysis/thresholds.h"
#include "model/vendor.h"

namespace gpuvane {
namespace {

// Any less is no work at all. The bar is this low because to be called idle is a reproach.
constexpr double kLeastLoadPercent = 1;

const std::string& unknown_user() {
  static const std::string none;
  return none;
}

bool shows_work(std::optional<double> load_percent) { return load_percent >= kLeastLoadPercent; }

// The compute instances of one GPU instance share its memory, so the first of them stands for all.
const Instance* first_of_part(const DeviceSample& card, const Instance& instance) {
  return &*std::ranges::find(card.instances, instance.gpu_instance, &Instance::gpu_instance);
}

const Instance* part_of(const DeviceSample& card, const Process& process) {
  if (process.instance.empty()) return nullptr;
  const auto instance = std::ranges::find(card.instances, process.instance, &Instance::uuid);
  return instance == card.instances.end() ? nullptr : first_of_part(card, *instance);
}

// A part's size is that of its memory. If no size is known, all parts are alike.
double share_of_part(const DeviceSample& card, const Instance* part) {
  if (part == nullptr) return 1;
  const auto size_of = [](const Instance& instance) {
    return std::max(instance.metrics.number(Field::memory_total_mib).value_or(0), 1.0);
  };
  double whole = 0;
  for (const Instance& instance : card.instances) {
    if (first_of_part(card, instance) == &instance) whole += size_of(instance);
  }
  return size_of(*part) / whole;
}

// A partial figure leaves out other users' work, so it can show work but never its absence.
std::optional<double> load_in(Value value) {
  return value.status() == Status::partial && !shows_work(value.number()) ? std::nullopt : value.number();
}

std::optional<double> sum_if_known(std::optional<double> one, std::optional<double> other) {
  return one && other ? std::optional(*one + *other) : std::nullopt;
}

}  // namespace

bool is_observed(const DeviceSample& card) {
  if (card.state != DeviceState::ok) return card.state == DeviceState::asleep;
  return has_number(card.process_status) || card.metrics.number(Field::memory_used_mib) ||
         card.metrics.number(Field::utilization_percent);
}

bool holds_card(const Process& process) {
  return process.metrics.number(Field::memory_used_mib).value_or(kSmallestContextMib) >= kSmallestContextMib ||
         shows_work(process.metrics.number(Field::utilization_percent));
}

const std::string& user_of(const Process& process) {
  return process.identity ? process.identity->user : unknown_user();
}

const std::vector<Holding>& HoldingFinder::find(const DeviceSample& card) {
  uses_.clear();
  holdings_.clear();
  if (card.state != DeviceState::ok) return holdings_;
  gather_uses(card);
  add_unlisted_use(card);
  for (const Use& use : uses_) {
    const auto sharers = static_cast<double>(std::ranges::count(uses_, use.part, &Use::part));
    const Holding more{*use.user, share_of_part(card, use.part) / sharers, is_idle(card, use), use.memory_mib};
    const auto holding = std::ranges::lower_bound(holdings_, more.user, {}, &Holding::user);
    if (holding == holdings_.end() || holding->user != more.user) {
      holdings_.insert(holding, more);
      continue;
    }
    holding->share += more.share;
    holding->memory_mib = sum_if_known(holding->memory_mib, more.memory_mib);
    if (holding->is_idle == true || more.is_idle == false) holding->is_idle = more.is_idle;
  }
  return holdings_;
}

// A card is divided by its instances only if the instance of every process is known.
void HoldingFinder::gather_uses(const DeviceSample& card) {
  const bool is_divided = !card.instances.empty() && std::ranges::all_of(card.processes, [&](const Process& process) {
    return !holds_card(process) || part_of(card, process) != nullptr;
  });
  for (const Process& process : card.processes) {
    if (!holds_card(process)) continue;
    const Use more{&user_of(process), is_divided ? part_of(card, process) : nullptr,
                   process.metrics.number(Field::memory_used_mib), process.metrics.number(Field::utilization_percent)};
    const auto use = std::ranges::find_if(
        uses_, [&](const Use& known) { return known.part == more.part && *known.user == *more.user; });
    if (use == uses_.end()) {
      uses_.push_back(more);
    } else {
      use->memory_mib = sum_if_known(use->memory_mib, more.memory_mib);
      use->load_percent = sum_if_known(use->load_percent, more.load_percent);
    }
  }
}

// Prometheus and most logs list no processes, and a container sees only its own.
void HoldingFinder::add_unlisted_use(const DeviceSample& card) {
  const auto rules_it_out = [](const Use& use) { return use.user->empty() || use.part != nullptr; };
  if (!uses_.empty() && (card.process_status != Status::partial || std::ranges::any_of(uses_, rules_it_out))) return;

  const Value used = card.metrics[Field::memory_used_mib];
  std::optional<double> rest_mib = used.status() == Status::shared ? std::nullopt : used.number();
  for (const Use& use : uses_)
    rest_mib = rest_mib && use.memory_mib ? std::optional(*rest_mib - *use.memory_mib) : std::nullopt;
  const bool has_memory = rest_mib >= kLeastUnlistedMib + vendor_of(*card.device).idle_memory_mib;
  // Utilization is that of the last moment, so it can outlast a job that the whole list already shows to have ended.
  const bool has_load =
      uses_.empty() && !card.has_whole_list() && card.metrics.number(Field::utilization_percent) >= kWorkingPercent;
  if (has_memory || has_load) uses_.push_back({.user = &unknown_user(), .part = nullptr, .memory_mib = rest_mib});
}

std::optional<bool> HoldingFinder::is_idle(const DeviceSample& card, const Use& use) const {
  if (shows_work(use.load_percent)) return false;
  // A driver may report 0 for every process. So a user's own 0 counts only if another's figure explains the load.
  const auto is_working = [](const Use& other) { return shows_work(other.load_percent); };
  if (use.load_percent && std::ranges::any_of(uses_, is_working)) return true;
  auto load = use.part != nullptr ? load_in(use.part->metrics[Field::sm_active_percent]) : std::nullopt;
  if (!load) load = load_in(card.metrics[Field::utilization_percent]);
  return load ? std::optional(!shows_work(load)) : std::nullopt;
}

}  // namespace gpuvane
