#include "dcgm/cache.h"

#include <algorithm>

namespace gpuvane::dcgm {
namespace {

bool has_stale_values(const Metrics& metrics) {
  for (const Field field : metrics.fields()) {
    if (metrics[field].status() == Status::stale) return true;
  }
  return false;
}

// How often we look for Xid errors, whatever the subscription's period. Looking costs no driver call.
constexpr Duration kEventPeriod = 100ms;

constexpr Retention kInjectedKept{.samples = 10'000};

bool has_type(const Reading& reading, Type type) {
  return std::holds_alternative<NoData>(reading) ||
         (type == Type::integer && std::holds_alternative<std::int64_t>(reading)) ||
         (type == Type::real && std::holds_alternative<double>(reading)) ||
         (type == Type::text && std::holds_alternative<Text>(reading));
}

std::vector<Entry> entries_of(const Key& key, const Series& series) {
  std::vector<Entry> entries;
  entries.reserve(series.samples().size());
  for (const Sample& sample : series.samples()) entries.push_back({key, sample});
  return entries;
}

}  // namespace

Subscription::Subscription(Engine& engine, Request request, const FieldTable& fields)
    : engine_(engine), request_(std::move(request)) {
  const std::size_t device_count = engine.devices().size();
  for (const int field : request_.fields) {
    const Translator translator(*fields.at(field), device_count);
    translator.ask_for(field == kXidField ? events_ : polled_);
    for (const Entity& entity : request_.entities) tracks_.emplace(Key{entity, field}, Track{translator});
  }
  for (const Entity& entity : request_.entities) {
    if (std::ranges::count(gpus_, entity.gpu()) == 0) gpus_.push_back(entity.gpu());
    if (entity.is_instance() && !polled_.processes) {
      polled_.processes = true;
      polled_.listing = Listing::never;
    }
  }
  std::ranges::sort(gpus_);
}

void Subscription::start_watches() {
  const auto start = [&](const Query& query, Duration period, bool events) {
    const auto take = [this, events](const Frame& frame) {
      add(frame, events);
      return true;
    };
    watches_.push_back(std::make_unique<Watch>(
        engine_,
        WatchOptions{.gpus = gpus_, .query = query, .starts_afresh = true, .period = period, .on_frame = take}));
  };
  start(polled_, request_.period, false);
  if (!events_.fields.empty()) start(events_, kEventPeriod, true);
}

std::vector<Entry> Subscription::latest() const {
  const std::lock_guard lock(mutex_);
  std::vector<Entry> entries;
  entries.reserve(tracks_.size());
  for (const auto& [key, track] : tracks_) {
    const auto& samples = track.series.samples();
    entries.push_back({key, samples.empty() ? Sample() : samples.back()});
  }
  return entries;
}

std::vector<Entry> Subscription::since(WallTime& cursor) {
  const std::lock_guard lock(mutex_);
  read_until_ = std::max(read_until_, engine_.clock().wall());
  std::vector<Entry> entries;
  for (const auto& [key, track] : tracks_) {
    for (const Sample& sample : track.series.between(cursor, read_until_)) entries.push_back({key, sample});
  }
  cursor = read_until_;
  return entries;
}

std::vector<Entry> Subscription::history(const Key& key) const {
  const std::lock_guard lock(mutex_);
  const auto found = tracks_.find(key);
  return found == tracks_.end() ? std::vector<Entry>() : entries_of(key, found->second.series);
}

void Subscription::update(const std::stop_token& stop) {
  const Frame frame = Sampler(engine_, gpus_, polled_).sample_afresh(stop);
  if (!stop.stop_requested()) add(frame, false);
}

void Subscription::add(const Frame& frame, bool events) {
  const std::lock_guard lock(mutex_);
  // A frame has the time at which its sampling began, and since() may have been called for a later time meanwhile.
  const WallTime time = unread(*frame.time);
  for (const Entity& entity : request_.entities) {
    const auto gpu = std::ranges::find(frame.gpus, entity.gpu(), &DeviceSample::index);
    if (gpu == frame.gpus.end()) continue;
    // A late answer only leaves a gap in the series. A device gets blank values once it is unresponsive.
    if (!events && gpu->state == DeviceState::ok && has_stale_values(gpu->metrics)) continue;
    // An Xid error belongs to the whole card.
    if (entity.is_instance() && !events) {
      add(entity, sample_of_instance(entity, *gpu), time, events);
    } else {
      add(entity, *gpu, time, events);
    }
  }
}

void Subscription::add(const Entity& entity, const DeviceSample& sample, WallTime time, bool events) {
  for (auto at = tracks_.lower_bound({entity, 0}); at != tracks_.end() && at->first.entity == entity; ++at) {
    Track& track = at->second;
    if ((at->first.field == kXidField) != events || (!events && time < track.paused_until)) continue;
    for (Reading& reading : track.translator.translate(sample)) {
      track.series.insert({time, std::move(reading)});
      track.series.prune(request_.retention, time);
    }
  }
}

void Subscription::inject(const Key& key, Sample sample, bool pauses) {
  const std::lock_guard lock(mutex_);
  const auto found = tracks_.find(key);
  if (found == tracks_.end()) return;
  Track& track = found->second;
  const WallTime now = engine_.clock().wall();
  if (pauses) track.paused_until = std::max(now, sample.time) + request_.period;
  track.series.insert(std::move(sample));
  track.series.prune(request_.retention, now);
}

Cache::Cache(Engine& engine, const std::map<int, Type>& known_fields) : engine_(engine) {
  for (const FieldMeta& field : kFields) fields_.emplace(field.id, &field);
  for (const auto& [id, type] : known_fields) fields_.emplace(id, &unread_field(type));
}

Result<std::shared_ptr<Subscription>> Cache::subscribe(Request request, const std::stop_token& stop) {
  if (const auto checked = check(request.entities, request.fields); !checked) return propagate(checked);
  if (request.period < 1ms) return bad_input("the shortest period is 1 ms, which is 1000 microseconds");
  std::shared_ptr<Subscription> subscription(new Subscription(engine_, std::move(request), fields_));
  {
    const std::lock_guard lock(mutex_);
    for (const auto& [key, series] : injected_) {
      for (const Sample& sample : series.samples()) subscription->inject(key, sample, false);
    }
    std::erase_if(subscriptions_, [](const auto& known) { return known.expired(); });
    subscriptions_.push_back(subscription);
  }
  subscription->start_watches();
  for (const auto& watch : subscription->watches_) {
    if (!watch->wait_for_first_frame(stop)) return failure("stopped");
  }
  return subscription;
}

Result<> Cache::inject(const Key& key, Reading reading, std::optional<WallTime> time) {
  if (const auto checked = check({&key.entity, 1}, {&key.field, 1}); !checked) return checked;
  const Type type = fields_.at(key.field)->type;
  if (!has_type(reading, type)) return bad_input("field {} has the type '{}'", key.field, static_cast<char>(type));
  // The time is capped so that adding a period to it cannot overflow.
  constexpr WallTime kLatest(Duration::max() / 2);
  const Sample sample{std::min(time.value_or(engine_.clock().wall()), kLatest), std::move(reading)};

  const std::lock_guard lock(mutex_);
  injected_[key].insert(sample);
  injected_[key].prune(kInjectedKept, sample.time);
  for (const auto& known : subscriptions_) {
    if (const auto subscription = known.lock()) subscription->inject(key, sample, true);
  }
  return {};
}

std::vector<Entry> Cache::injected() const {
  const std::lock_guard lock(mutex_);
  std::vector<Entry> entries;
  entries.reserve(injected_.size());
  for (const auto& [key, series] : injected_) entries.push_back({key, series.samples().back()});
  return entries;
}

std::vector<Entry> Cache::injected_history(const Key& key) const {
  const std::lock_guard lock(mutex_);
  const auto found = injected_.find(key);
  return found == injected_.end() ? std::vector<Entry>() : entries_of(key, found->second);
}

void Cache::forget_injected() {
  const std::lock_guard lock(mutex_);
  injected_.clear();
}

Health Cache::judge(int gpu, const std::map<int, double>& values) const {
  const std::vector<Device> devices = engine_.devices();
  const auto device = std::ranges::find(devices, gpu, &Device::index);
  if (device == devices.end()) return {};
  DeviceSample sample{.device = std::make_shared<Device>(*device)};
  for (const auto& [id, number] : values) {
    const FieldMeta* field = find_meta(id);
    if (field != nullptr && field->metric()) sample.metrics.set(*field->metric(), Value::known(number / field->scale));
  }
  return judge_health(sample);
}

Result<> Cache::check(std::span<const Entity> entities, std::span<const int> fields) const {
  const std::vector<Device> devices = engine_.devices();
  for (const Entity& entity : entities) {
    const int gpu = entity.gpu();
    if (std::ranges::count(devices, gpu, &Device::index) == 0) return bad_input("there is no GPU {}", gpu);
  }
  for (const int field : fields) {
    if (!fields_.contains(field)) return bad_input("there is no field {}", field);
  }
  return {};
}

}  // namespace gpuvane::dcgm
