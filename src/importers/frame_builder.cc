#include "importers/frame_builder.h"

#include <algorithm>
#include <utility>

#include "base/text.h"

namespace gpuvane::importers {
namespace {

// nvidia-smi takes a few milliseconds for each GPU.
constexpr Duration kLongestStepInRound = 40ms;

bool is_news(std::string_view written, std::string_view known) { return !written.empty() && written != known; }

}  // namespace

tl::unexpected<Error> too_many_devices() {
  return bad_input("the log has more than the limit of {} GPUs", kMaxDevices);
}

tl::unexpected<Error> too_many_processes() { return bad_input("a sample has more than the limit of 65,536 processes"); }

tl::unexpected<Error> cut_off_log() {
  return bad_input("no GPU samples: the log is cut off before the end of its first sample");
}

Result<bool> FrameBuilder::add(const Row& row) {
  auto index = find_index(row.gpu);
  const bool is_new = !index && (is_uuid(row.gpu.uuid) || parse_pci_address(row.gpu.pci));
  if (is_new) index = static_cast<int>(known_.size());
  if (!index) return false;
  if (std::cmp_greater_equal(*index, kMaxDevices)) {
    // A lone high index is the damage of one line, not a 257th GPU.
    if (known_.size() == kMaxDevices) return too_many_devices();
    return false;
  }

  if (starts_round(*index, row.time)) end_round();
  if (!first_row_time_) first_row_time_ = row.time;
  if (row.time) last_time_ = row.time->offset;
  last_index_ = *index;
  set_host(row.host);

  DeviceSample& sample = next_sample(*index, row.gpu);
  sample.state = row.state;
  if (!row.error.empty()) sample.error = row.error;
  sample.metrics = row.metrics;
  return true;
}

bool FrameBuilder::add_lost(const GpuLabel& gpu, std::string_view why) {
  const auto index = find_index(gpu);
  if (!index || std::cmp_greater_equal(*index, kMaxDevices)) return false;
  if (in_round_[*index]) end_round();
  DeviceSample& sample = next_sample(*index, {});
  sample.state = DeviceState::lost;
  sample.error = printable(why);
  return true;
}

void FrameBuilder::add(Frame& frame, const std::optional<Timestamp>& time) {
  if (!std::ranges::is_sorted(frame.gpus, {}, &DeviceSample::index)) {
    std::ranges::sort(frame.gpus, {}, &DeviceSample::index);
  }
  const bool was_in_order = timeline_.steps_back() == 0;
  timeline_.stamp(frame, time);
  if (was_in_order && timeline_.steps_back() > 0) {
    warnings_.add(fmt::format("the time steps back at sample {}; such steps count as no time passing", count_ + 1));
  }
  sink_.add(frame);
  ++count_;
}

void FrameBuilder::begin_round(const Timestamp& time) {
  end_round();
  announced_time_ = time;
}

void FrameBuilder::end_round() {
  if (rows_ == 0) return;
  frame_.gpus.resize(rows_);
  add(frame_, first_row_time_ ? first_row_time_ : announced_time_);
  discard_round();
}

void FrameBuilder::discard_round() {
  rows_ = 0;
  in_round_.reset();
  first_row_time_.reset();
  announced_time_.reset();
  last_index_ = -1;
}

void FrameBuilder::set_host(std::string_view host) {
  if (!is_news(host, written_host_)) return;
  if (host_.empty()) {
    written_host_ = host;
    host_ = printable(host);
  } else {
    warnings_.add("the log names several hosts, whose GPUs are taken together by index; split it with grep");
  }
}

std::optional<int> FrameBuilder::find_index(const GpuLabel& gpu) const {
  if (gpu.index) return gpu.index;
  const auto index_where = [&](auto matches) {
    const auto found = std::ranges::find_if(known_, matches);
    return found == known_.end() ? std::nullopt : std::optional(static_cast<int>(found - known_.begin()));
  };
  if (!gpu.uuid.empty()) return index_where([&](const KnownGpu& known) { return known.uuid == gpu.uuid; });
  const auto address = parse_pci_address(gpu.pci);
  return index_where([&](const KnownGpu& known) { return known.device && known.device->pci == address; });
}

bool FrameBuilder::starts_round(int index, const std::optional<Timestamp>& time) const {
  if (in_round_[index]) return true;
  if (index > last_index_ || announced_time_) return false;
  // A lower index follows either a round that lacked this GPU, or `nvidia-smi -i 1,0`.
  return !time || abs(time->offset - last_time_) > kLongestStepInRound;
}

const std::shared_ptr<const Device>& FrameBuilder::describe(int index, const GpuLabel& gpu) {
  if (std::cmp_greater_equal(index, known_.size())) known_.resize(index + 1);
  KnownGpu& known = known_[index];
  if (!known.device || is_news(gpu.uuid, known.uuid) || is_news(gpu.pci, known.pci) || is_news(gpu.name, known.name)) {
    if (!gpu.uuid.empty()) known.uuid = gpu.uuid;
    if (!gpu.pci.empty()) known.pci = gpu.pci;
    if (!gpu.name.empty()) known.name = gpu.name;
    known.device = std::make_shared<const Device>(Device{.index = index,
                                                         .uuid = printable(known.uuid),
                                                         .name = printable(known.name),
                                                         .driver_version = printable(gpu.driver_version),
                                                         .pci = parse_pci_address(known.pci).value_or("")});
  }
  return known.device;
}

DeviceSample& FrameBuilder::next_sample(int index, const GpuLabel& gpu) {
  in_round_.set(index);
  if (rows_ == frame_.gpus.size()) frame_.gpus.emplace_back();
  DeviceSample& sample = frame_.gpus[rows_++];
  // Assigning a shared_ptr costs two atomic operations, and the GPU in this place seldom changes.
  if (const auto& device = describe(index, gpu); sample.device != device) sample.device = device;
  sample.error.clear();
  sample.metrics.clear();
  return sample;
}

}  // namespace gpuvane::importers
