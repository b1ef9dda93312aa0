#include "importers/frame_builder.h"

#include <algorithm>
#include <utility>

#include "base/text.h"
#include "model/fleet.h"

namespace gpuvane::importers {
namespace {

// nvidia-smi takes a few milliseconds for each GPU, so rows that are further apart than this are of different rounds.
constexpr Duration kLongestStepInRound = 40ms;

bool has_changed(std::string_view written, std::string_view known) { return !written.empty() && written != known; }

}  // namespace

tl::unexpected<Error> too_many_devices() {
  return bad_input("the log has more than the limit of {} GPUs", kMaxDevices);
}

tl::unexpected<Error> too_many_processes() { return bad_input("a sample has more than the limit of 65,536 processes"); }

tl::unexpected<Error> cut_off_log() {
  return bad_input("no GPU samples: the log is cut off before the end of its first sample");
}

FrameBuilder::FrameBuilder(FramePipe& pipe, std::optional<Duration> interval, Warnings& warnings)
    : stamper_(pipe, interval, warnings), warnings_(warnings), host_(&hosts_.emplace_back()) {}

Result<bool> FrameBuilder::add(const Row& row) {
  if (const auto selected = select_host(row.host); !selected) return propagate(selected);
  HostState& host = *host_;
  auto index = host.find_index(row.gpu);
  const bool is_new = !index && (is_uuid(row.gpu.uuid) || parse_pci_address(row.gpu.pci));
  if (is_new) index = static_cast<int>(host.known.size());
  if (!index) return false;
  if (std::cmp_greater_equal(*index, kMaxDevices)) {
    // Unless all lower indices have been seen, so high an index comes from a damaged line, and not from a 257th GPU.
    if (host.known.size() == kMaxDevices) return too_many_devices();
    return false;
  }

  if (const auto checked = check_card(*index, row.gpu.uuid, row.gpu.pci); !checked) return propagate(checked);
  if (starts_round(*index, row.time)) end_selected_round();
  if (!host.first_row_time) host.first_row_time = row.time;
  if (row.time) host.last_time = row.time->offset;
  host.last_index = *index;

  DeviceSample& sample = host.next_sample(*index, row.gpu);
  sample.state = row.state;
  if (!row.error.empty()) sample.error = row.error;
  sample.metrics = row.metrics;
  return true;
}

bool FrameBuilder::add_lost(const GpuLabel& gpu, std::string_view why) {
  const auto index = host_->find_index(gpu);
  if (!index || std::cmp_greater_equal(*index, kMaxDevices)) return false;
  if (host_->in_round[*index]) end_selected_round();
  DeviceSample& sample = host_->next_sample(*index, {});
  sample.state = DeviceState::lost;
  sample.error = printable(why);
  return true;
}

void FrameBuilder::add(Frame& frame, const std::optional<Timestamp>& time) {
  has_whole_frames_ = true;
  emit(*host_, frame.gpus, time);
}

void FrameBuilder::begin_round(const Timestamp& time) {
  end_round();
  announced_time_ = time;
}

void FrameBuilder::end_round() {
  const std::size_t count_before = count_;
  for (HostState& host : hosts_) end_round_of(host);
  // A time that no row has used yet still stands, as when a header comes between it and its rows.
  if (count_ > count_before) announced_time_.reset();
}

void FrameBuilder::discard_round() {
  for (HostState& host : hosts_) host.clear_round();
  announced_time_.reset();
}

void FrameBuilder::finish() {
  end_round();
  stamper_.finish();
}

int FrameBuilder::rows_in_round(std::string_view host) const {
  if (host.empty() || host_->written_name.empty()) return static_cast<int>(host_->rows);
  const auto found = std::ranges::find(hosts_, host, &HostState::written_name);
  return found != hosts_.end() ? static_cast<int>(found->rows) : 0;
}

Result<> FrameBuilder::change_host(std::string_view name) {
  if (const auto found = std::ranges::find(hosts_, name, &HostState::written_name); found != hosts_.end()) {
    host_ = &*found;
    return {};
  }
  // Two spellings that look the same once they are printable would be one host to the sink, and so must be one here.
  std::string shown = printable(name);
  if (const auto found = std::ranges::find(hosts_, shown, &HostState::name); found != hosts_.end()) {
    host_ = &*found;
  } else if (!host_->name.empty()) {
    if (hosts_.size() == kMaxHosts) return bad_input("the log names more than the limit of {} hosts", kMaxHosts);
    host_ = &hosts_.emplace_back();
    host_->position = hosts_.size() - 1;
  }
  host_->written_name = name;
  host_->name = std::move(shown);
  return {};
}

Result<> FrameBuilder::check_card(int index, std::string_view uuid, std::string_view pci) {
  if (std::cmp_greater_equal(index, host_->known.size())) host_->known.resize(index + 1);
  KnownGpu& seen = host_->known[index];
  if (is_uuid(uuid)) return follow_cards(index, uuid, seen.by_uuid);
  const auto address = has_changed(pci, seen.pci) ? parse_pci_address(pci) : std::nullopt;
  return address ? follow_cards(index, *address, seen.by_address) : Result<>();
}

// Another card at an index may have replaced the one before. But if an earlier one comes back, there are two machines.
Result<> FrameBuilder::follow_cards(int index, std::string_view card, CardsAtIndex& cards) {
  if (card == cards.latest) return {};
  if (cards.first.empty()) {
    cards.first = cards.latest = card;
    return {};
  }
  const std::string change = fmt::format("GPU {} is {} and then {}", index, printable(cards.latest), printable(card));
  if (card == cards.first || card == cards.previous) {
    return bad_input("{} again, so the log mixes several hosts; give it a `host` column, or split it", change);
  }
  if (!std::exchange(has_replaced_card_, true))
    warnings_.add(fmt::format("{}; if these are of different hosts, report their logs as separate files", change));
  cards.previous = std::exchange(cards.latest, card);
  return {};
}

bool FrameBuilder::starts_round(int index, const std::optional<Timestamp>& time) const {
  if (host_->in_round[index]) return true;
  if (index > host_->last_index || announced_time_) return false;
  // A lower index starts a new round if the last one lacked this GPU, but `nvidia-smi -i 1,0` also writes one within a
  // round. Only the time between the rows tells the two apart.
  return !time || abs(time->offset - host_->last_time) > kLongestStepInRound;
}

void FrameBuilder::end_round_of(HostState& host) {
  if (host.rows == 0) return;
  host.gpus.resize(host.rows);
  emit(host, host.gpus, host.first_row_time ? host.first_row_time : announced_time_);
  host.clear_round();
}

// An announced time holds for one round of every host, so they all end together.
void FrameBuilder::end_selected_round() {
  if (announced_time_) return end_round();
  end_round_of(*host_);
}

void FrameBuilder::emit(HostState& host, std::vector<DeviceSample>& gpus, const std::optional<Timestamp>& time) {
  if (!std::ranges::is_sorted(gpus, {}, &DeviceSample::index)) std::ranges::sort(gpus, {}, &DeviceSample::index);
  ++count_;
  stamper_.add(host.position, host.name, gpus, time);
  if (has_whole_frames_) gpus.clear();
}

std::optional<int> FrameBuilder::HostState::find_index(const GpuLabel& gpu) const {
  if (gpu.index) return gpu.index;
  const auto index_where = [&](auto matches) {
    const auto found = std::ranges::find_if(known, matches);
    return found == known.end() ? std::nullopt : std::optional(static_cast<int>(found - known.begin()));
  };
  if (!gpu.uuid.empty()) return index_where([&](const KnownGpu& seen) { return seen.uuid == gpu.uuid; });
  const auto address = parse_pci_address(gpu.pci);
  return index_where([&](const KnownGpu& seen) { return seen.device && seen.device->pci == address; });
}

const std::shared_ptr<const Device>& FrameBuilder::HostState::describe(int index, const GpuLabel& gpu) {
  if (std::cmp_greater_equal(index, known.size())) known.resize(index + 1);
  KnownGpu& seen = known[index];
  if (!seen.device || has_changed(gpu.uuid, seen.uuid) || has_changed(gpu.pci, seen.pci) ||
      has_changed(gpu.name, seen.name)) {
    if (!gpu.uuid.empty()) seen.uuid = gpu.uuid;
    if (!gpu.pci.empty()) seen.pci = gpu.pci;
    if (!gpu.name.empty()) seen.name = gpu.name;
    seen.device = std::make_shared<const Device>(Device{.index = index,
                                                        .uuid = printable(seen.uuid),
                                                        .name = printable(seen.name),
                                                        .driver_version = printable(gpu.driver_version),
                                                        .pci = parse_pci_address(seen.pci).value_or("")});
  }
  return seen.device;
}

DeviceSample& FrameBuilder::HostState::next_sample(int index, const GpuLabel& gpu) {
  in_round.set(index);
  if (rows == gpus.size()) gpus.emplace_back();
  DeviceSample& sample = gpus[rows++];
  // Assigning a shared_ptr costs two atomic operations, and the GPU at this position seldom changes between rounds.
  if (const auto& device = describe(index, gpu); sample.device != device) sample.device = device;
  sample.error.clear();
  sample.metrics.clear();
  return sample;
}

void FrameBuilder::HostState::clear_round() {
  rows = 0;
  in_round.reset();
  first_row_time.reset();
  last_index = -1;
}

}  // namespace gpuvane::importers
