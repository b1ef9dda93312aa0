#include "cli/follow.h"

#include "monitor/mailbox.h"

namespace gpuvane {

Result<> follow(Engine& engine, WatchOptions options, const std::function<Result<bool>(const Frame&)>& take) {
  auto mailbox = Mailbox::anonymous();
  if (!mailbox) return propagate(mailbox);
  stop_on_usual_signals(*mailbox);

  Result<bool> outcome = true;
  options.on_frame = [&](const Frame& frame) { return (outcome = take(frame)).value_or(false); };
  options.on_end = [&] { mailbox->post(kStopMessage); };
  const auto watch = Watch::start(engine, std::move(options));
  if (!watch) return propagate(watch);
  while (!mailbox->stop_requested()) mailbox->receive(/*wait=*/true);
  (*watch)->stop();
  if (auto sampled = (*watch)->result(); !sampled) return sampled;
  return outcome.map([](bool /*goes_on*/) {});
}

}  // namespace gpuvane
