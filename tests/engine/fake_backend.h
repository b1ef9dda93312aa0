#pragma once

#include <atomic>
#include <map>
#include <memory>
#include <stdexcept>

#include "engine/engine.h"
#include "support/manual_clock.h"

namespace gpuvane {

// A GPU whose every gauge reads as the number of reads so far. It has no fan, and its BAR1 always fails.
class FakeGpu {
 public:
  void hang(bool hangs) {
    change([&] { hangs_ = hangs; });
  }
  void lose(bool lost) {
    change([&] { lost_ = lost; });
  }
  void run_out_of_memory_once() {
    change([&] { lacks_memory_ = true; });
  }
  void throw_once() {
    change([&] { throws_ = true; });
  }
  void raise(int xid) {
    change([&] { xids_.push_back(xid); });
  }
  void wait_until_stuck() {
    auto held = condition_.lock();
    condition_.wait(held, [&] { return stuck_; });
  }

  int reads_of(Field field) {
    const auto held = condition_.lock();
    return reads_of_[field];
  }

  ReadResult read(const Query& query, DeviceSample& sample) {
    if (query.fields.empty()) return {};
    change([&] { stuck_ = hangs_; });
    auto held = condition_.lock();
    condition_.wait(held, [&] { return !hangs_; });
    stuck_ = false;
    if (std::exchange(lacks_memory_, false)) throw std::bad_alloc();
    if (std::exchange(throws_, false)) throw std::logic_error("a bug");
    if (lost_) return tl::unexpected(Outage{.message = "gone"});
    ++reads_;
    for (const Field field : query.fields) {
      ++reads_of_[field];
      sample.metrics.set(field,
                         field == Field::fan_percent ? Value::unknown(Status::not_supported) : Value::known(reads_));
      if (field == Field::bar1_total_mib) sample.metrics.set(field, Value::unknown(Status::error));
    }
    sample.xids = std::exchange(xids_, {});
    return {};
  }

 private:
  void change(const std::function<void()>& how) {
    const auto held = condition_.lock();
    how();
    condition_.notify_all();
  }

  Condition condition_;
  bool hangs_ = false;
  bool stuck_ = false;
  bool lost_ = false;
  bool lacks_memory_ = false;
  bool throws_ = false;
  int reads_ = 0;
  std::map<Field, int> reads_of_;
  std::vector<int> xids_;
};

inline Backend fake_backend(const std::vector<std::shared_ptr<FakeGpu>>& gpus) {
  struct Reader final : DeviceReader {
    explicit Reader(std::shared_ptr<FakeGpu> fake) : gpu(std::move(fake)) {}
    ReadResult attach() override { return {}; }
    void identify(Device& device) override { device.name = "Fake"; }
    ReadResult read(const Query& query, DeviceSample& sample) override { return gpu->read(query, sample); }

    std::shared_ptr<FakeGpu> gpu;
  };
  return [gpus](const Platform& /*platform*/) -> Result<std::vector<FoundDevice>> {
    std::vector<FoundDevice> found;
    found.reserve(gpus.size());
    for (const auto& gpu : gpus) found.push_back({.reader = std::make_unique<Reader>(gpu)});
    return found;
  };
}

}  // namespace gpuvane
