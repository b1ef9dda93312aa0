#include "engine/watch.h"

#include <new>

#include "engine/ticker.h"

namespace gpuvane {

Watch::Watch(Engine& engine, WatchOptions options)
    : clock_(engine.clock()),
      options_(std::move(options)),
      sampler_(engine, options_.gpus, options_.query),
      history_(options_.keep, options_.most_frames),
      load_(engine.platform().root, options_.host_load_period),
      thread_([this](const std::stop_token& stop) {
        const Duration suspended_before = clock_.suspended();
        run(stop);
        // Less than that may only be a delay between the readings of two clocks.
        if (const Duration slept = clock_.suspended() - suspended_before; slept >= 1s)
          end_.missed_ticks += slept / options_.period;
        end_first_round();
        if (start_) end_.elapsed = clock_.steady() - *start_;
        if (start_ && options_.marks) end_.marks = options_.marks->take(*start_, *start_ + *end_.elapsed);
        if (options_.on_end) options_.on_end();
      }) {}

bool Watch::wait_for_first_frame(const std::stop_token& stop) {
  while (!first_round_.wait({clock_, clock_.steady() + 1h, stop}, [&] { return is_past_first_round_; })) {
    if (stop.stop_requested()) return false;
  }
  return history_.latest() != nullptr;
}

RunEnd Watch::stop() {
  thread_.request_stop();
  if (thread_.joinable()) thread_.join();
  return end_;
}

void Watch::run(const std::stop_token& stop) {
  // The first round also reads the static facts and probes what is supported, so it gets longer. If it overruns the
  // period, it was a warm-up, and the ticks start after it.
  SteadyTime start = clock_.steady();
  Frame first = options_.starts_afresh ? sampler_.sample_afresh(stop) : sampler_.sample_patiently(stop);
  if (clock_.steady() - start >= options_.period) {
    start = clock_.steady();
    first = sampler_.sample(options_.period, stop);
  }
  if (stop.stop_requested() || !publish(std::move(first), start)) return;
  end_first_round();

  const SteadyTime end = options_.length ? start + *options_.length : SteadyTime::max();
  Ticker ticker(start, options_.period);
  while (ticker.next() <= end) {
    if (!sleep_until(ticker.next(), stop)) return;
    const SteadyTime now = clock_.steady();
    ticker.take(now);
    end_.missed_ticks = ticker.missed();
    try {
      Frame frame = sampler_.sample(options_.period, stop);
      // A round that the stop cut short would show healthy devices as unresponsive.
      if (stop.stop_requested() || !publish(std::move(frame), now)) return;
    } catch (const std::bad_alloc&) {
      ticker.forfeit();  // the process may be the user's job, which can free some
      end_.missed_ticks = ticker.missed();
    }
  }
  sleep_until(end, stop);
}

bool Watch::publish(Frame frame, SteadyTime began) {
  if (!start_) start_ = began;
  frame.elapsed = began - *start_;
  if (options_.host_load) frame.host.metrics = load_.read(began);
  if (options_.marks) frame.marks = options_.marks->take(*start_, began);
  const auto shared = std::make_shared<const Frame>(std::move(frame));
  history_.add(shared);
  return !options_.on_frame || options_.on_frame(*shared);
}

void Watch::end_first_round() {
  const auto held = first_round_.lock();
  is_past_first_round_ = true;
  first_round_.notify_all();
}

bool Watch::sleep_until(SteadyTime time, const std::stop_token& stop) {
  sleep_.wait({clock_, time, stop}, [] { return false; });
  return !stop.stop_requested();
}

}  // namespace gpuvane
