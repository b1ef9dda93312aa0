#include "engine/watch.h"

#include <algorithm>
#include <new>
#include <stdexcept>
#include <utility>

#include "base/duration_text.h"
#include "base/thread.h"

namespace gpuvane {
namespace {

// How often, and how far apart, a watch tries again to start its thread.
constexpr int kStartRetries = 25;
constexpr Duration kStartRetryPause = 20ms;

// Marks that come closer together than this share a reading of the energy. The counter moves every 100 ms anyway.
constexpr Duration kShortestEnergyPeriod = 20ms;
constexpr Duration kEnergyWait = 300ms;

}  // namespace

Watch::Watch(Engine& engine, WatchOptions options, WithoutThread /*tag*/)
    : clock_(engine.clock()),
      options_(std::move(options)),
      sampler_(engine, options_.gpus, options_.query),
      energy_sampler_(engine, options_.gpus, {.fields = {Field::energy_j}}),
      back_off_(options_.period),
      history_(options_.keep, options_.most_frames),
      load_(engine.platform().root, options_.host_load_period) {
  if (options_.job) job_.emplace(engine.platform().root, *options_.job, options_.period);
}

Watch::Watch(Engine& engine, WatchOptions options) : Watch(engine, std::move(options), WithoutThread()) {
  if (const auto started = start_sampling(engine); !started) throw std::runtime_error(started.error().message);
}

Result<std::unique_ptr<Watch>> Watch::start(Engine& engine, WatchOptions options) {
  std::unique_ptr<Watch> watch(new Watch(engine, std::move(options), WithoutThread()));
  if (const auto started = watch->start_sampling(engine); !started) return propagate(started);
  return watch;
}

bool Watch::wait_for_first_frame(const std::stop_token& stop) {
  while (!progress_.wait({clock_, clock_.steady() + 1h, stop}, [&] { return is_past_first_round_; })) {
    if (stop.stop_requested()) return false;
  }
  return history_.latest() != nullptr && result();
}

Result<> Watch::require_first_frame(const std::stop_token& stop) {
  if (wait_for_first_frame(stop)) return {};
  if (auto sampled = result(); !sampled) return sampled;
  return failure("stopped");
}

RunEnd Watch::stop() {
  join();
  return end_;
}

Result<> Watch::result() const {
  const auto held = progress_.lock();
  if (!result_) return failure("sampling has stopped: {}", result_.error().message);
  return {};
}

Result<> Watch::start_sampling(Engine& engine) {
  const auto try_to_start = [this] {
    return start_thread([this] { run_and_finish(); }, [this](const Error& error) { fail(error); });
  };
  auto thread = try_to_start();
  // Under a limit on threads, the engine's pool may have taken them all while the driver started. It can do with one.
  for (int retry = 0; !thread && retry < kStartRetries; ++retry) {
    engine.pool_.release_idle_threads();
    std::this_thread::sleep_for(kStartRetryPause);
    thread = try_to_start();
  }
  if (!thread) return propagate(thread);
  thread_ = std::move(*thread);
  return {};
}

void Watch::join() {
  stop_.request_stop();
  if (thread_.joinable()) thread_.join();
}

// Each step catches its own exceptions, so that the later ones still run and wake whoever waits.
void Watch::run_and_finish() {
  const auto step = [this](const auto& body) {
    if (auto done = catch_exceptions(body); !done) fail(std::move(done.error()));
  };
  const Duration suspended_before = clock_.suspended();
  const auto on_mark = [this] {
    const auto held = sleep_.lock();
    has_new_mark_ = true;
    sleep_.notify_all();
  };
  if (options_.marks) step([&] { options_.marks->listen(on_mark); });
  step([&] { run(stop_.get_token()); });
  if (options_.marks) options_.marks->listen(nullptr);
  // A difference of less than a second may only be the delay between reading two clocks.
  if (const Duration slept = clock_.suspended() - suspended_before; slept >= 1s)
    end_.missed_ticks += slept / options_.period;
  end_first_round();
  if (start_ && (options_.reads_final_energy || has_had_mark_ || has_new_mark_)) step([&] { read_energy(); });
  end_.energy_readings = std::move(energy_readings_);
  if (start_) end_.elapsed = clock_.steady() - *start_;
  if (start_ && options_.marks) step([&] { end_.marks = options_.marks->take(*start_, *start_ + *end_.elapsed); });
  if (job_) step([&] { end_.job = job_->finish(); });
  if (options_.on_end) options_.on_end();
}

void Watch::fail(Error error) {
  const auto held = progress_.lock();
  if (result_) result_ = tl::unexpected(std::move(error));
}

void Watch::run(const std::stop_token& stop) {
  // The first round also reads the static facts and probes what is supported, so it gets more time. If it takes
  // longer than the period, its frame is dropped and the ticks start after it.
  SteadyTime start = clock_.steady();
  Frame first = options_.starts_afresh ? sampler_.sample_afresh(stop) : sampler_.sample_patiently(stop);
  if (clock_.steady() - start >= options_.period) {
    start = clock_.steady();
    first = sampler_.sample(options_.period, stop);
  }
  if (stop.stop_requested() || !publish(std::move(first), start)) return;
  end_first_round();

  const SteadyTime end = options_.length ? start + *options_.length : SteadyTime::max();
  if (options_.early_frame && clock_.steady() + *options_.early_frame < std::min(end, start + options_.period)) {
    if (!sleep_until(clock_.steady() + *options_.early_frame, stop)) return;
    const SteadyTime now = clock_.steady();
    Frame early = sampler_.sample(options_.period, stop);
    if (stop.stop_requested() || !publish(std::move(early), now)) return;
  }
  Ticker ticker(start, options_.period);
  while (ticker.next() <= end) {
    if (!sleep_until(ticker.next(), stop)) return;
    const SteadyTime now = clock_.steady();
    ticker.take(now);
    end_.missed_ticks = ticker.missed();
    try {
      Frame frame = sampler_.sample(options_.period, stop);
      back_off_.add(sampler_.answering_time());
      // A round that the stop cut short would show healthy devices as unresponsive.
      if (stop.stop_requested() || !publish(std::move(frame), now)) return;
      slow_down(ticker, now);
    } catch (const std::bad_alloc&) {
      ticker.forfeit();  // the process may be the user's job, which can free memory before the next tick
      end_.missed_ticks = ticker.missed();
    }
  }
  sleep_until(end, stop);
}

bool Watch::publish(Frame frame, SteadyTime began) {
  if (!start_) start_ = began;
  frame.elapsed = began - *start_;
  if (options_.host_load) frame.host.metrics = load_.read(began);
  if (job_) job_->add_job(frame, stop_.get_token());
  if (options_.marks) frame.marks = options_.marks->take(*start_, began);
  frame.energy_readings = std::exchange(energy_readings_, {});
  const auto shared = std::make_shared<const Frame>(std::move(frame));
  history_.add(shared);
  return !options_.on_frame || options_.on_frame(*shared);
}

void Watch::end_first_round() {
  const auto held = progress_.lock();
  is_past_first_round_ = true;
  progress_.notify_all();
}

bool Watch::sleep_until(SteadyTime time, const std::stop_token& stop) {
  while (sleep_.wait({clock_, time, stop}, [this] { return has_new_mark_; }) && !stop.stop_requested()) {
    sleep_.wait({clock_, std::min(time, next_energy_reading_), stop}, [] { return false; });
    if (clock_.steady() >= time || stop.stop_requested()) break;
    {
      const auto held = sleep_.lock();
      has_new_mark_ = false;
    }
    has_had_mark_ = true;
    read_energy();
  }
  return !stop.stop_requested();
}

void Watch::slow_down(Ticker& ticker, SteadyTime began) {
  const auto period = back_off_.slowed_period();
  if (period) ticker.skip_until(began + *period);
  slowed_period_ = period ? ticker.next() - began : 0s;
  if (!period) return;
  if (const auto say = std::exchange(options_.on_slow_driver, nullptr)) {
    say(fmt::format("the GPU driver takes {} to answer, so samples come every {} while it is that slow",
                    format_duration(*period / BackOff::kPeriodPerRound), format_duration(slowed_period_)));
  }
}

void Watch::read_energy() {
  const SteadyTime began = clock_.steady();
  const Frame frame = energy_sampler_.sample_within(kEnergyWait);
  next_energy_reading_ = clock_.steady() + kShortestEnergyPeriod;
  for (const DeviceSample& gpu : frame.gpus) {
    const Value joules = gpu.metrics[Field::energy_j];
    if (joules.number() && joules.time() >= frame.time && energy_readings_.size() < kMostEnergyReadings)
      energy_readings_.push_back({began - *start_, gpu.index(), *joules.number()});
  }
}

}  // namespace gpuvane
