#include "backends/nvml/xid_listener.h"

#include <atomic>
#include <mutex>
#include <thread>
#include <utility>

#include "backends/nvml/session.h"
#include "base/thread.h"

namespace gpuvane::nvml {
namespace {

constexpr unsigned kWaitMs = 60'000;
constexpr std::size_t kMostUnread = 1024;

// The wait may return early without an event. If it always does, this keeps the loop from spinning.
constexpr Duration kShortestEmptyWait = 1s;

}  // namespace

struct XidListener::Inbox {
  std::atomic<Status> status = Status::ok;
  std::mutex mutex;
  std::vector<int> unread;
};

XidListener::XidListener(std::shared_ptr<const Api> api, Handle gpu) : inbox_(std::make_shared<Inbox>()) {
  EventSet events = nullptr;
  Return code = api->nvmlEventSetCreate(&events);
  if (code == Return::success) {
    code = api->nvmlDeviceRegisterEvents(gpu, kXidEvent, events);
    if (code != Return::success) api->nvmlEventSetFree(events);
  }
  inbox_->status = status_of(code);
  if (code != Return::success) return;

  const std::weak_ptr destination(inbox_);
  const auto give_up = [api, events, destination](const Error& /*error*/) {
    if (const auto inbox = destination.lock()) inbox->status = Status::error;
    api->nvmlEventSetFree(events);
  };
  auto thread =
      start_thread([api = std::move(api), events, destination] { listen(api, events, destination); }, give_up);
  if (thread) {
    // Nothing can interrupt the driver's wait. The thread ends when it next wakes and finds the inbox gone.
    thread->detach();
  } else {
    give_up(thread.error());
  }
}

Status XidListener::status() const { return inbox_->status; }

bool XidListener::has_unread() const {
  const std::lock_guard lock(inbox_->mutex);
  return !inbox_->unread.empty();
}

std::vector<int> XidListener::take() {
  const std::lock_guard lock(inbox_->mutex);
  return std::exchange(inbox_->unread, {});
}

void XidListener::listen(const std::shared_ptr<const Api>& api, EventSet events,
                         const std::weak_ptr<Inbox>& destination) {
  for (;;) {
    const auto began = std::chrono::steady_clock::now();
    Event event{};
    const Return code = api->nvmlEventSetWait_v2(events, &event, kWaitMs);
    const auto inbox = destination.lock();
    if (!inbox) break;
    if (code == Return::timeout) {
      std::this_thread::sleep_until(began + kShortestEmptyWait);
    } else if (code != Return::success) {
      inbox->status = status_of(code);
      break;
    } else if (event.type == kXidEvent) {
      const std::lock_guard lock(inbox->mutex);
      if (inbox->unread.size() < kMostUnread) inbox->unread.push_back(static_cast<int>(event.data));
    }
  }
  api->nvmlEventSetFree(events);
}

}  // namespace gpuvane::nvml
