#include "backends/intel/gt.h"

#include "backends/kernel/sensors.h"
#include "backends/rate.h"
#include "model/throttle_reasons.h"

namespace gpuvane::intel {
namespace {

using kernel::Path;

constexpr double kIdleCounterWrapMs = 0x1p32;

struct Gt {
  Path idle_ms;
  Path idle_switch;
  Path actual_mhz;
  Path requested_mhz;
  Path highest_mhz;
  Path throttle_folder;
  std::string_view reason_prefix;
};

std::vector<Gt> gts_of_i915(const Path& card) {
  std::vector<Gt> gts;
  for (const Path& gt : (card / "gt").numbered("gt")) {
    gts.push_back({gt / "rc6_residency_ms", gt / "rc6_enable", gt / "rps_act_freq_mhz", gt / "rps_cur_freq_mhz",
                   gt / "rps_RP0_freq_mhz", gt, "throttle_reason_"});
  }
  return gts;
}

// Describes the whole GPU as one GT, from the only files that kernels before 5.19 have.
Gt whole_i915(const Path& card) {
  return {
      card / "power/rc6_residency_ms", card / "power/rc6_enable", card / "gt_act_freq_mhz", card / "gt_cur_freq_mhz",
      card / "gt_RP0_freq_mhz",        card / "gt/gt0",           "throttle_reason_"};
}

std::vector<Gt> gts_of_xe(const Path& device) {
  std::vector<Gt> gts;
  for (const Path& tile : device.numbered("tile")) {
    for (const Path& gt : tile.numbered("gt")) {
      gts.push_back({gt / "gtidle/idle_residency_ms", gt / "gtidle/enable", gt / "freq0/act_freq",
                     gt / "freq0/cur_freq", gt / "freq0/rp0_freq", gt / "freq0/throttle", "reason_"});
    }
  }
  return gts;
}

Sources::Read awake_percent_of(const Gt& gt, const Clock& clock) {
  if (gt.idle_switch.text() == "0") {
    return [] { return Reading(Value::unknown(Status::not_supported), {.reason = "RC6 is switched off"}); };
  }
  return converted(rate_of(clock, kernel::number_in(gt.idle_ms), kIdleCounterWrapMs),
                   [](double idle_ms_per_s) { return clamp_percent(100 - idle_ms_per_s / 10); });
}

Value throttle_reasons_of(const std::vector<Gt>& gts) {
  constexpr auto kReasons = std::to_array<std::pair<std::string_view, std::uint64_t>>({
      {"pl1", throttle::kPowerCap},
      {"pl2", throttle::kPowerCap},
      {"pl4", throttle::kPowerCap},
      {"vr_tdc", throttle::kPowerCap},
      {"thermal", throttle::kSoftwareThermal},
      {"ratl", throttle::kSoftwareThermal},
      {"prochot", throttle::kHardwareThermal},
      {"vr_thermalert", throttle::kHardwareThermal},
  });
  std::optional<std::uint64_t> mask;
  for (const Gt& gt : gts) {
    for (const auto& [name, bit] : kReasons) {
      const Value flag = (gt.throttle_folder / fmt::format("{}{}", gt.reason_prefix, name)).number();
      if (flag.status() == Status::not_supported) continue;
      if (!flag.number()) return flag;
      mask = mask.value_or(0) | (flag.number() != 0 ? bit : 0);
    }
  }
  return mask ? Value::known(static_cast<double>(*mask)) : Value::unknown(Status::not_supported);
}

// Callers pass the first GT, because that is the one that renders and computes.
void add_clocks(Sources& sources, const Gt& gt) {
  kernel::add_file(sources, Field::clock_mhz, gt.actual_mhz);
  kernel::add_file(sources, Field::requested_clock_mhz, gt.requested_mhz);
  kernel::add_file(sources, Field::max_clock_mhz, gt.highest_mhz);
}

}  // namespace

Sources::Read add_gt_sources(const drm::Context& context, Sources& sources) {
  const drm::Card& card = context.card;
  std::vector<Gt> gts = card.driver == "xe" ? gts_of_xe(card.device) : gts_of_i915(card.folder);
  if (gts.empty()) gts.push_back(whole_i915(card.folder));
  add_clocks(sources, gts.front());
  if (card.driver != "xe") add_clocks(sources, whole_i915(card.folder));
  // A second GT on the first tile is the video GT. On a second tile, it is another GT that renders.
  if (gts.size() > 1 && (gts[1].idle_ms.shown().find("tile1") == std::string::npos)) {
    kernel::add_file(sources, Field::video_clock_mhz, gts[1].actual_mhz);
  }
  sources.add(Field::throttle_reasons, fmt::format("{}/{}*", gts[0].throttle_folder.shown(), gts[0].reason_prefix),
              [gts] { return throttle_reasons_of(gts); });

  std::vector<Sources::Read> each;
  each.reserve(gts.size());
  for (const Gt& gt : gts) each.push_back(awake_percent_of(gt, *context.platform.clock));
  Sources::Read awake = highest_of(std::move(each));
  sources.add(Field::awake_percent, gts.front().idle_ms.shown(), awake);
  return awake;
}

}  // namespace gpuvane::intel
