#include "analysis/leak/allocator_watch.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <utility>

namespace gpuvane {
namespace {

constexpr double kLeastFollowedLineMib = 1;
constexpr std::size_t kMostReadingsBetweenListings = 1024;

// A line is filled in between listings, and a few listings that rise by chance would look like many readings that do.
constexpr std::uint64_t kFewestListingsToFind = 8;
constexpr std::uint64_t kFewestListingsToName = 4;

// The graph of a step that is kept grows at each line of the model, so even the largest share can be small.
constexpr double kLeastShareOfLine = 0.05;
constexpr double kMostShareOfLine = 3;

LeakWatch ended(LeakWatch watch) {
  watch.end_job();
  return watch;
}

std::optional<double> rate_of(const std::optional<Trend>& trend) {
  return trend ? std::optional(trend->mib_per_s) : std::nullopt;
}

double sum_of_rates(const std::vector<HeldLine>& lines) {
  double mib_per_s = 0;
  for (const HeldLine& line : lines) mib_per_s += *line.mib_per_min / 60;
  return mib_per_s;
}

std::uint64_t readings_during(const MemoryTrace& trace, const Growth& growth) {
  return slices_during(trace, growth).size() * trace.readings_per_slice();
}

}  // namespace

void AllocatorWatch::add(const SamplePosition& now, const AllocatorReading& reading, const Surroundings& card) {
  const double taken_mib = reading.reserved_mib.value_or(reading.allocated_mib);
  ceiling_mib_.reset();
  if (card.free_mib) {
    // JAX never takes more than its pool.
    const bool is_fixed_pool = reading.framework == Framework::jax && taken_mib > *card.free_mib;
    ceiling_mib_ = taken_mib + (is_fixed_pool ? 0 : *card.free_mib);
  }
  allocated_.add(now, {reading.allocated_mib, ceiling_mib_, card.computes, card.phase});
  if (reading.reserved_mib) reserved_.add(now, *reading.reserved_mib);
  if (reading.fragmented_mib) fragmented_.add(now, *reading.fragmented_mib);
  if (card.usable_mib) pool_.add(now, reading.allocated_mib, *card.usable_mib, card.computes);

  if (reading.lines || (!lines_.empty() && unlisted_.size() < kMostReadingsBetweenListings))
    unlisted_.push_back({now, card.computes});
  if (reading.lines) take_listing(now, *reading.lines);
}

// Listings grow rarer as a leak makes them dearer. So each line is given a value at every reading, on the straight way
// from one listing to the next. It is given no phase, since its blocks may have been taken phases ago.
void AllocatorWatch::take_listing(const SamplePosition& now, const std::vector<LineMemory>& listed) {
  listings_.add(now, 0);
  for (const LineMemory& line : listed) follow(line);
  const auto samples = static_cast<double>(std::max<std::uint64_t>(Span{listed_at_, now}.samples(), 1));
  for (Line& line : lines_) {
    const auto found = std::ranges::find(listed, line.held.where, &LineMemory::where);
    const double before_mib = std::exchange(line.mib, found != listed.end() ? found->mib : 0);
    for (const auto& [position, computes] : unlisted_) {
      const double way = static_cast<double>(Span{listed_at_, position}.samples()) / samples;
      line.watch.add(position, {.mib = std::lerp(before_mib, line.mib, way), .computes = computes});
    }
    if (line.mib < line.held.mib / 2 && ++line.low_listings <= listings_.readings() / 10 + 1) continue;
    line.low_listings = 0;
    line.held.mib = line.mib;
    line.held.blocks = found != listed.end() ? found->blocks : 0;
  }
  unlisted_.clear();
  listed_at_ = now;
}

void AllocatorWatch::follow(const LineMemory& listed) {
  const auto is_same = [&](const Line& line) { return line.held.where == listed.where; };
  if (listed.mib < kLeastFollowedLineMib || std::ranges::any_of(lines_, is_same)) return;
  if (lines_.size() == kMostMemoryLines) {
    const auto smallest = std::ranges::min_element(lines_, {}, [](const Line& line) { return line.held.mib; });
    if (smallest->held.mib >= listed.mib) return;
    lines_.erase(smallest);
  }
  lines_.push_back({.held = listed});
}

std::optional<Leak> AllocatorWatch::present_leak() const {
  return find_leak([](const LeakWatch& watch) { return watch.present_leak(); });
}

std::optional<Leak> AllocatorWatch::final_leak() const {
  cached_growth_.reset();
  return find_leak([](const LeakWatch& watch) -> std::optional<Leak> { return ended(watch).worst_leak(); });
}

bool AllocatorWatch::was_judged() const { return ended(allocated_).was_judged(); }

std::optional<Leak> AllocatorWatch::find_leak(Judge judge) const {
  std::optional<Leak> worst = judge(allocated_);
  if (worst && lasts_long_enough(worst->growth)) return with_rate_of_lines(*worst);
  worst.reset();
  for (const Line& line : lines_) {
    if (const auto leak = judge(line.watch); leak && is_confirmed(leak->growth)) keep_worse(worst, leak);
  }
  return worst ? std::optional(widen_to_all_lines(*worst)) : std::nullopt;
}

// An evaluation that gathers its outputs grows as evenly as any leak, but for a small part of the job.
bool AllocatorWatch::lasts_long_enough(const Growth& growth) const {
  constexpr double kLeastShareOfJob = 0.2;
  const MemoryTrace& all = allocated_.trace();
  return static_cast<double>(readings_during(all, growth)) >= kLeastShareOfJob * static_cast<double>(all.readings());
}

// One line grows as another shrinks where a buffer is overwritten, or results take the place of inputs.
bool AllocatorWatch::is_confirmed(const Growth& of_line) const {
  if (readings_during(listings_, of_line) < kFewestListingsToFind || !lasts_long_enough(of_line)) return false;
  // What a line has done since a listing long ago is not known.
  const Span since_start = allocated_.trace().since(allocated_.trace().slices().front());
  if (4 * Span{listed_at_, since_start.end}.samples() > since_start.samples()) return false;
  double net_mib_per_s = of_line.mib_per_s;
  for (const Line& line : lines_) {
    const auto trend = trend_during(line.watch.trace(), of_line);
    if (trend && Trend{-trend->mib_per_s, trend->error}.is_rising()) net_mib_per_s += trend->mib_per_s;
  }
  const auto total = trend_during(allocated_.trace(), of_line);
  return net_mib_per_s >= of_line.mib_per_s / 2 && total && !total->is_surely_below(of_line.mib_per_s / 2);
}

// Where the lines account for a leak, they give its rate without the noise of each step's tensors.
Leak AllocatorWatch::with_rate_of_lines(Leak of_all) const {
  Growth& growth = of_all.growth;
  const GrowingLines& found = growing_lines(growth);
  if (std::abs(found.explained_share - 1) > 0.2) return of_all;
  const double share = sum_of_rates(found.lines) / growth.mib_per_s;
  growth.to_mib = growth.from_mib + share * of_all.gain_mib();
  growth.mib_per_s *= share;
  return of_all;
}

// Makes the leak of one line into that of the process.
Leak AllocatorWatch::widen_to_all_lines(Leak of_line) const {
  Growth& growth = of_line.growth;
  const double seconds = of_line.gain_mib() / growth.mib_per_s;
  const auto during = slices_during(allocated_.trace(), growth);
  const auto end = during.last(during.size() / 10 + 1);
  growth.mib_per_s = std::max(growth.mib_per_s, sum_of_rates(growing_lines(growth).lines));
  growth.latest_mib = std::ranges::max_element(end, {}, &Slice::high)->high;
  growth.from_mib = std::ranges::min_element(during.first(end.size()), {}, &Slice::low)->low;
  growth.to_mib = growth.from_mib + growth.mib_per_s * seconds;
  if (ceiling_mib_) of_line.left_mib = std::max(*ceiling_mib_ - growth.latest_mib, 0.0);
  return of_line;
}

const AllocatorWatch::GrowingLines& AllocatorWatch::growing_lines(const Growth& growth) const {
  const std::pair key(growth.span.start.sample, growth.span.end.sample);
  if (std::exchange(cached_growth_, key) != key) cached_lines_ = find_growing_lines(growth);
  return cached_lines_;
}

AllocatorWatch::GrowingLines AllocatorWatch::find_growing_lines(const Growth& growth) const {
  if (readings_during(listings_, growth) < kFewestListingsToName) return {};
  std::vector<HeldLine> growing;
  std::vector<HeldLine> levelled_off;
  for (const Line& line : lines_) {
    const auto trend = trend_during(line.watch.trace(), growth);
    if (!trend || !trend->is_rising()) continue;
    const double share = trend->mib_per_s / growth.mib_per_s;
    if (share < kLeastShareOfLine || share > kMostShareOfLine) continue;
    const auto lately = trend_during(line.watch.trace(), last_part_of(growth));
    const bool has_stopped = lately && lately->is_surely_below(trend->mib_per_s / 3);
    (has_stopped ? levelled_off : growing).push_back({line.held, trend->mib_per_s * 60});
  }
  // A buffer that has filled is not the leak beside it. With no other line, it is a leak between two of its steps.
  if (growing.empty()) growing.swap(levelled_off);
  const double explained_share = (sum_of_rates(growing) + sum_of_rates(levelled_off)) / growth.mib_per_s;
  // Lines that explain little of a leak would send the reader to the wrong place.
  if (explained_share < 1.0 / 3) return {};
  std::ranges::stable_sort(growing, std::greater(), &HeldLine::mib_per_min);
  return {std::move(growing), explained_share};
}

LeakSource AllocatorWatch::find_lines(const Growth& growth) const {
  return {.lines = growing_lines(growth).lines,
          .allocated_mib_per_s = rate_of(trend_during(allocated_.trace(), growth)),
          .reserved_mib_per_s = rate_of(trend_during(reserved_, growth)),
          .fragmented_mib_per_s = rate_of(trend_during(fragmented_, growth))};
}

bool AllocatorWatch::explains(const Growth& growth) const {
  const auto taken = trend_during(reserved_.readings() > 0 ? reserved_ : allocated_.trace(), growth);
  return taken && taken->mib_per_s >= growth.mib_per_s / 2;
}

std::optional<LeakSource> AllocatorWatch::find_source(const Growth& growth) const {
  const auto live = trend_during(allocated_.trace(), growth);
  if (!live) return std::nullopt;
  LeakSource source = find_lines(growth);
  const double half = growth.mib_per_s / 2;
  if (source.reserved_mib_per_s && *source.reserved_mib_per_s < half) {
    source.layer = LeakLayer::outside;
    source.lines.clear();
  } else if (!source.lines.empty() || (live->is_rising() && live->mib_per_s >= growth.mib_per_s / 3)) {
    source.layer = LeakLayer::tensors;
  } else if (source.reserved_mib_per_s && live->is_surely_below(half)) {
    source.layer = source.fragmented_mib_per_s.value_or(0) >= half ? LeakLayer::fragmentation : LeakLayer::cache;
  } else {
    return std::nullopt;
  }
  return source;
}

}  // namespace gpuvane
