#include "backends/drm/reader.h"

#include <algorithm>

#include "base/text.h"
#include "base/units.h"
#include "host/entries.h"

namespace gpuvane::drm {
namespace {

// An idle card is left unread for its autosuspend delay plus this long, so that it has time to fall asleep.
constexpr Duration kTimeToSuspend = 2s;
constexpr double kUsualAutosuspendMs = 5'000;
constexpr double kLongestAutosuspendMs = 10'000;

// The kernel writes a vendor's id and then a device's, as in "1002:73BF".
std::optional<std::uint32_t> combined_pci_id(std::string_view text) {
  const auto ids = split(text, ':');
  const auto vendor = parse_integer<std::uint16_t>(ids.front(), 16);
  const auto device = parse_integer<std::uint16_t>(ids.back(), 16);
  if (!vendor || !device) return std::nullopt;
  return std::uint32_t{*device} << 16 | *vendor;
}

class CardReader final : public DeviceReader {
 public:
  CardReader(const Platform& platform, Card card, const Driver& driver, std::shared_ptr<HandleScanner> scanner)
      : platform_(platform), root_(platform), card_(std::move(card)), driver_(driver), scanner_(std::move(scanner)) {}

  ReadResult attach() override {
    // A card that comes back may have another number.
    foreign_nodes_.clear();
    for (Card& card : list_cards(root_)) {
      if (card.location == card_.location) {
        card_ = std::move(card);
      } else if (!card.driver.empty()) {
        foreign_nodes_.insert(card.nodes.begin(), card.nodes.end());
        foreign_nodes_.insert(card.virtual_nodes.begin(), card.virtual_nodes.end());
      }
    }
    return check();
  }

  void identify(Device& device) override { device.is_integrated = driver_.is_integrated(card_); }

  DeviceDetails read_details() override {
    const std::string uevent = (card_.device / "uevent").text();
    return {.pci_id = combined_pci_id(find_entry(uevent, "PCI_ID", '=')),
            .pci_subsystem_id = combined_pci_id(find_entry(uevent, "PCI_SUBSYS_ID", '='))};
  }

  ReadResult read(const Query& query, DeviceSample& sample) override {
    if (ReadResult reachable = check(); !reachable) return reachable;
    if (query.fields.empty() && !query.processes) return {};
    if (is_paused(query)) {
      sample.process_status = process_status_;
      return {};
    }
    if (!sources_) make_sources();
    sources_->read(query, sample);
    pause_if_unused(query, sample);
    return {};
  }

 private:
  ReadResult check() {
    const bool is_there = is_present(card_);
    if (is_there && !is_asleep(card_)) return {};
    sources_.reset();
    paused_until_ = {};
    is_in_a_watch_ = true;
    return tl::unexpected(is_there ? Outage{DeviceState::asleep, Status::no_data}
                                   : Outage{.message = "unplugged, or no longer bound to its driver"});
  }

  void make_sources() {
    const bool is_integrated = driver_.is_integrated(card_);
    clients_ = std::make_shared<ClientMeter>(platform_, scanner_, card_, foreign_nodes_, is_integrated);
    sources_.emplace(platform_);
    sources_->set_processes(std::string(kFdinfoSource),
                            [clients = clients_](DeviceSample& sample) { return clients->list_processes(sample); });
    Context context{platform_, root_, card_, is_integrated, clients_};
    driver_.add_sources(context, *sources_);
    keeps_awake_ = context.keeps_awake;
    if (std::exchange(is_in_a_watch_, true)) sources_->skip_first_wait();
  }

  // Each read of a sensor restarts the timer that would put the card to sleep. So if the card is unused and has slept
  // before, reading pauses until that timer can run out. Meanwhile its last values are repeated with their original
  // times.
  void pause_if_unused(const Query& query, const DeviceSample& sample) {
    answered_ = answered_ | query.fields;
    if (query.processes) process_status_ = sample.process_status;
    if (!sample.processes.empty()) return;
    const kernel::Path power = card_.device / "power";
    const bool has_slept = (power / "runtime_suspended_time").number().number() > 0;
    if (!has_slept || (power / "control").text() != "auto" || clients_->has_handles()) return;
    const double delay_ms = (power / "autosuspend_delay_ms").number().number().value_or(kUsualAutosuspendMs);
    if (delay_ms < 0 || delay_ms > kLongestAutosuspendMs || !is_idle(sample)) return;
    paused_until_ = platform_.clock->steady() + from_seconds(delay_ms / 1000) + kTimeToSuspend;
    if (keeps_awake_) sources_.reset();
  }

  // Checks the load too, because that is the only sign of processes that are hidden from us.
  bool is_idle(DeviceSample sample) {
    if (!sample.metrics.fields().contains(Field::utilization_percent)) {
      sources_->read({.fields = {Field::utilization_percent}}, sample);
    }
    return sample.metrics.number(Field::utilization_percent).value_or(100) <= kIdlePercent;
  }

  bool is_paused(const Query& query) {
    const bool asks_nothing_new = (answered_ | query.fields) == answered_ && !query.provenance &&
                                  (!query.processes || process_status_ != Status::no_data);
    return platform_.clock->steady() < paused_until_ && asks_nothing_new && !clients_->has_handles();
  }

  Platform platform_;
  kernel::Path root_;
  Card card_;
  const Driver& driver_;
  std::shared_ptr<HandleScanner> scanner_;
  std::set<std::string> foreign_nodes_;

  std::shared_ptr<ClientMeter> clients_;
  std::optional<Sources> sources_;
  bool keeps_awake_ = false;
  bool is_in_a_watch_ = false;

  SteadyTime paused_until_;
  FieldSet answered_;
  Status process_status_ = Status::no_data;
};

}  // namespace

std::unique_ptr<DeviceReader> make_card_reader(const Platform& platform, Card card, const Driver& driver,
                                               std::shared_ptr<HandleScanner> scanner) {
  return std::make_unique<CardReader>(platform, std::move(card), driver, std::move(scanner));
}

}  // namespace gpuvane::drm
