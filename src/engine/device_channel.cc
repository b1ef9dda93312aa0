#include "engine/device_channel.h"

#include <algorithm>
#include <atomic>
#include <deque>
#include <new>
#include <utility>

#include "backends/call_observer.h"
#include "base/text.h"
#include "base/thread.h"
#include "engine/impossible_readings.h"
#include "engine/read_plan.h"

namespace gpuvane {
namespace {

constexpr std::size_t kXidsKept = 1024;

// An answer that came too late for its own frame goes into the next, unless it is older than this by then.
constexpr Duration kOldestLateAnswer = 1200ms;

void stamp(Metrics& metrics, WallTime time) {
  for (const Field field : metrics.fields()) metrics.set(field, metrics[field].at(time));
}

void stamp(DeviceSample& sample, WallTime time) {
  stamp(sample.metrics, time);
  for (Instance& instance : sample.instances) stamp(instance.metrics, time);
  // A process's utilization is read less often than the list, and already has its own time.
  for (Process& process : sample.processes) {
    process.metrics.set(Field::memory_used_mib, process.metrics[Field::memory_used_mib].at(time));
  }
}

void fill_outage(const Outage& outage, const Query& query, DeviceSample& sample) {
  sample.state = outage.state;
  sample.error = outage.message;
  sample.metrics.set_unknown(query.fields, outage.status);
  if (query.processes) sample.process_status = outage.status;
}

}  // namespace

// Shared with the worker's thread, which may outlive the channel.
class DeviceChannel::State {
 public:
  State(FoundDevice found, const Clock& clock) : reader_(std::move(found.reader)), clock_(clock) {
    latest_.device = std::make_shared<const Device>(std::move(found.device));
    note_request();
  }

  // Runs on the worker's thread. No driver call is made with the mutex held.
  void serve() {
    const SteadyTime began = clock_.steady();
    const WallTime time = clock_.wall();
    const CallObserver observer([this] { note_progress(); });
    note_progress();
    Query wanted;
    try {
      ReadResult attached = attach_if_needed();
      if (is_refresh_wanted_.exchange(false)) plan_.expire();
      wanted = take_wanted();
      read(wanted, std::move(attached), began, time);
    } catch (const std::bad_alloc&) {
      want(wanted);  // the worker will try again
      throw;
    } catch (...) {
      // The fault is in our reader and says nothing about the card, so the card is not called lost.
      const Outage outage{DeviceState::unresponsive, Status::error, printable(current_exception_as_error().message)};
      has_attached_ = true;
      read(wanted, tl::unexpected(outage), began, time);
    }
  }

  void want(const Query& query) {
    const std::lock_guard lock(mutex_);
    if (!is_wanted_ && !is_reading_) note_request();
    is_wanted_ = true;
    if (query.processes) wanted_.listing = wanted_.processes ? std::max(wanted_.listing, query.listing) : query.listing;
    wanted_.fields = wanted_.fields | query.fields;
    wanted_.processes |= query.processes;
    wanted_.provenance |= query.provenance;
    wanted_.details |= query.details;
  }

  SteadyTime last_progress() const { return last_progress_; }

  SteadyTime asked_at() const { return asked_at_; }

  void want_refresh() { is_refresh_wanted_ = true; }

  DeviceSample collect(const Query& query, Answer answer, bool is_hung, Cursor& cursor) const {
    const std::lock_guard lock(mutex_);
    const SteadyTime now = clock_.steady();
    const bool has_late_answer = seen_.reads > cursor.reads && now - latest_ended_ <= kOldestLateAnswer;
    DeviceSample sample{.device = latest_.device};
    if (answer == Answer::missing_strict || (answer == Answer::missing && !has_late_answer)) {
      const DeviceState state = is_hung ? DeviceState::unresponsive : DeviceState::ok;
      // A lost device whose calls now hang as well is still lost.
      fill_outage(outage_.value_or(Outage{state, Status::stale}), query, sample);
    } else if (outage_) {
      fill_outage(*outage_, query, sample);
    } else {
      copy_latest(query, sample);
    }
    const auto unseen = std::min<std::uint64_t>(seen_.xids - cursor.xids, xids_.size());
    sample.xids.assign(xids_.end() - static_cast<std::ptrdiff_t>(unseen), xids_.end());
    cursor = seen_;
    return sample;
  }

  bool has_attached() const { return has_attached_; }

  Device device() const {
    const std::lock_guard lock(mutex_);
    return *latest_.device;
  }

  bool is_forbidden() const {
    const std::lock_guard lock(mutex_);
    return outage_ && outage_->status == Status::no_permission;
  }

  Cursor cursor() const {
    const std::lock_guard lock(mutex_);
    return seen_;
  }

 private:
  void note_progress() { last_progress_ = clock_.steady(); }
  void note_request() { last_progress_ = asked_at_ = clock_.steady(); }

  ReadResult attach_if_needed() {
    if (!needs_attaching_) return {};
    ReadResult result = reader_->attach();
    has_attached_ = true;
    if (!result) return result;
    needs_attaching_ = false;
    if (!is_identified_) {
      Device known = device();
      reader_->identify(known);
      is_identified_ = !known.uuid.empty() && !known.name.empty();
      const std::lock_guard lock(mutex_);
      if (known != *latest_.device) latest_.device = std::make_shared<const Device>(std::move(known));
    }
    return result;
  }

  void read(const Query& wanted, ReadResult result, SteadyTime began, WallTime time) {
    if (result && wanted.details && !std::exchange(has_details_, true)) add_details();
    const Query query = plan_.due(wanted, began);
    DeviceSample answer;
    if (result) result = reader_->read(query, answer);
    if (result) {
      reject_impossible_readings(answer, power_limit_w());
      plan_.record(query, answer, began, clock_.steady() - began);
      stamp(answer, time);
    } else {
      plan_ = {};
      needs_attaching_ = true;
    }
    publish(query, result, answer);
  }

  void add_details() {
    Device known = device();
    known.details = reader_->read_details();
    const std::lock_guard lock(mutex_);
    latest_.device = std::make_shared<const Device>(std::move(known));
  }

  std::optional<double> power_limit_w() const {
    const std::lock_guard lock(mutex_);
    return latest_.metrics.number(Field::power_limit_w);
  }

  Query take_wanted() {
    const std::lock_guard lock(mutex_);
    is_wanted_ = false;
    is_reading_ = true;
    return std::exchange(wanted_, {});
  }

  void publish(const Query& query, const ReadResult& result, DeviceSample& answer) {
    const std::lock_guard lock(mutex_);
    is_reading_ = false;
    is_wanted_ ? note_request() : note_progress();
    // A run that read no values, such as the first one, must not make the old values look recent.
    if (!result || !query.fields.empty() || query.processes) {
      ++seen_.reads;
      latest_ended_ = clock_.steady();
    }
    seen_.xids += answer.xids.size();
    xids_.insert(xids_.end(), answer.xids.begin(), answer.xids.end());
    while (xids_.size() > kXidsKept) xids_.pop_front();
    if (!result) {
      outage_ = result.error();
      latest_ = {.device = latest_.device};
      return;
    }
    outage_.reset();
    if (query.provenance) latest_.provenance = std::move(answer.provenance);
    for (const Field field : answer.metrics.fields()) latest_.metrics.set(field, answer.metrics[field]);
    if (query.processes) {
      latest_.process_status = answer.process_status;
      latest_.processes = std::move(answer.processes);
      latest_.instances = std::move(answer.instances);
    }
  }

  void copy_latest(const Query& query, DeviceSample& sample) const {
    for (const Field field : query.fields) sample.metrics.set(field, latest_.metrics[field]);
    if (query.provenance) sample.provenance = latest_.provenance;
    if (!query.processes) return;
    sample.process_status = latest_.process_status;
    sample.processes = latest_.processes;
    sample.instances = latest_.instances;
  }

  // Only the worker's thread uses these.
  std::unique_ptr<DeviceReader> reader_;
  ReadPlan plan_;
  bool needs_attaching_ = true;
  bool is_identified_ = false;
  bool has_details_ = false;

  const Clock& clock_;
  std::atomic<bool> has_attached_ = false;
  std::atomic<bool> is_refresh_wanted_ = false;
  std::atomic<SteadyTime> last_progress_;
  std::atomic<SteadyTime> asked_at_;

  mutable std::mutex mutex_;
  Query wanted_;
  bool is_wanted_ = true;  // the channel starts with a request to attach
  bool is_reading_ = false;
  DeviceSample latest_;
  SteadyTime latest_ended_;
  std::optional<Outage> outage_;
  std::deque<int> xids_;
  Cursor seen_;
};

DeviceChannel::DeviceChannel(FoundDevice found, ThreadPool& pool, const Clock& clock)
    : state_(std::make_shared<State>(std::move(found), clock)),
      worker_(pool, [state = state_] { state->serve(); }),
      first_request_(worker_.request()) {}

bool DeviceChannel::has_attached() const { return state_->has_attached(); }

Device DeviceChannel::device() const { return state_->device(); }

bool DeviceChannel::is_forbidden() const { return state_->is_forbidden(); }

DeviceChannel::Cursor DeviceChannel::cursor() const { return state_->cursor(); }

SteadyTime DeviceChannel::last_progress() const { return state_->last_progress(); }

SteadyTime DeviceChannel::asked_at() const { return state_->asked_at(); }

void DeviceChannel::refresh() { state_->want_refresh(); }

Worker::RequestNumber DeviceChannel::request(const Query& query) {
  state_->want(query);
  return worker_.request();
}

DeviceSample DeviceChannel::collect(const Query& query, Answer answer, bool is_hung, Cursor& cursor) const {
  // A request that could not get a thread counts as served, but has no answer.
  return state_->collect(query, answer == Answer::arrived && !worker_.result() ? Answer::missing : answer, is_hung,
                         cursor);
}

SteadyTime last_progress_among(const DeviceChannel& channel, std::span<const std::unique_ptr<DeviceChannel>> all) {
  constexpr Duration kOneRound = 50ms;  // the devices of one round are asked within this time
  SteadyTime latest = channel.last_progress();
  for (const auto& other : all) {
    if (other->asked_at() <= channel.asked_at() + kOneRound) latest = std::max(latest, other->last_progress());
  }
  return latest;
}

}  // namespace gpuvane
