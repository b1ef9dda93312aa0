#include "importers/json/usage_reader.h"

#include <cstddef>
#include <optional>
#include <type_traits>

#include "importers/json/json.h"
#include "importers/text/timestamp.h"
#include "model/frame.h"

namespace gpuvane {
namespace {

// Takes the values out of a reply, and remembers whether any of them could not have come from gpuvane.
class UsageReplyReader {
 public:
  using Json = importers::Json;

  std::vector<CardUsage> cards(const Json& reply, const std::string& host) {
    is_valid_ = importers::member(reply, "gpus").is_array();
    return list(reply, "gpus", kMostCards, [&](const Json& json) { return card(json, host); });
  }

  bool is_valid() const { return is_valid_; }

 private:
  // A card that was replaced is listed beside its successor.
  static constexpr std::size_t kMostCards = 2 * kMaxDevices;
  static constexpr std::size_t kMostUsers = 1024;
  static constexpr std::size_t kMostSlices = 4096;
  static constexpr std::size_t kLongestText = 256;
  static constexpr double kLargestAmount = 1e18;
  static constexpr double kLargestPid = 1 << 30;

  CardUsage card(const Json& json, const std::string& host) {
    CardUsage usage{.host = host,
                    .index = static_cast<int>(amount(importers::member(json, "index"), kMaxDevices - 1).value_or(0)),
                    .uuid = text(json, "uuid"),
                    .name = text(json, "name"),
                    .observed_hours = amount_at(json, "observed_hours").value_or(0),
                    .totals = totals(json),
                    .users = users(json),
                    .slices = list(json, "timeline", kMostSlices, [&](const Json& item) { return slice(item); })};
    is_valid_ &= importers::member(json, "observed_hours").is_number();
    if (importers::member(json, "idle_now").is_array())
      usage.idle_now = list(json, "idle_now", kMostUsers, [&](const Json& item) { return idle_holder(item); });
    return usage;
  }

  UsageTotals totals(const Json& json) {
    return {amount_at(json, "gpu_hours").value_or(0), amount_at(json, "idle_gpu_hours"),
            amount_at(json, "peak_memory_mib"), amount_at(json, "energy_j")};
  }

  std::vector<UserUsage> users(const Json& json) {
    return list(json, "users", kMostUsers,
                [&](const Json& item) { return UserUsage{text(item, "user"), totals(item)}; });
  }

  UsageSlice slice(const Json& json) {
    return {time(json, "from"), time(json, "to"), amount_at(json, "observed_hours").value_or(0), users(json)};
  }

  IdleHolder idle_holder(const Json& json) {
    const auto pid = [&](const Json& item) { return static_cast<int>(amount(item, kLargestPid).value_or(0)); };
    return {text(json, "user"), time(json, "since"), amount_at(json, "memory_mib"),
            list(json, "pids", kMaxProcesses, pid)};
  }

  template <typename Read, typename Item = std::invoke_result_t<Read, const Json&>>
  std::vector<Item> list(const Json& object, std::string_view key, std::size_t most, Read read) {
    const Json& items = importers::member(object, key);
    std::vector<Item> all;
    if (!items.is_array()) return all;
    is_valid_ &= items.size() <= most;
    for (auto item = items.begin(); is_valid_ && item != items.end(); ++item) all.push_back(read(*item));
    return all;
  }

  std::optional<double> amount(const Json& json, double most) {
    if (json.is_null()) return std::nullopt;
    if (json.is_number() && json.get<double>() >= 0 && json.get<double>() <= most) return json.get<double>();
    is_valid_ = false;
    return std::nullopt;
  }

  std::optional<double> amount_at(const Json& object, std::string_view key) {
    return amount(importers::member(object, key), kLargestAmount);
  }

  static std::string text(const Json& object, std::string_view key) {
    return ellipsize(importers::text_at(object, key), kLongestText);
  }

  WallTime time(const Json& object, std::string_view key) {
    const auto stamp =
        importers::parse_timestamp(importers::raw_text(importers::member(object, key)), importers::TimeStyle::instant);
    is_valid_ &= stamp.has_value();
    return WallTime(stamp ? stamp->offset : Duration());
  }

  bool is_valid_ = true;
};

}  // namespace

Result<std::vector<CardUsage>> read_usage_of_host(std::string_view json, const std::string& host) {
  const auto reply = importers::parse_within_limits(json);
  if (!reply) return propagate(reply);
  UsageReplyReader reader;
  auto cards = reader.cards(*reply, host);
  if (!reader.is_valid()) return failure("its reply is not that of `gpuvane usage`");
  return cards;
}

}  // namespace gpuvane
