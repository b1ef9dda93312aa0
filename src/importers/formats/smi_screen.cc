// Reads the table that a bare `nvidia-smi` prints. Its widths have changed with nearly every generation of drivers, but
// not the order of the words between its bars. The bars are counted from the right, so a line may have any prefix.
//
//   |   0  NVIDIA A40              On  |   00000000:17:00.0 Off |                    0 |
//   | N/A   60C    P0     200W /  300W |    9000MiB /  46068MiB |     70%      Default |

#include <algorithm>

#include "base/text.h"
#include "base/units.h"
#include "importers/formats/readers.h"
#include "importers/formats/sample_reader.h"
#include "importers/formats/wrapped_line.h"
#include "importers/text/scanner.h"
#include "importers/text/split_cells.h"
#include "model/vendor.h"

namespace gpuvane::importers {
namespace {

// Gives the last `count` cells of a line that ends with a bar, or none if it has fewer.
Cells last_boxes(std::string_view text, std::size_t count) {
  const Cells parts = split(text, '|');
  return parts.size() < count + 2 ? Cells() : Cells(parts.end() - 1 - count, parts.end() - 1);
}

class SmiScreenReader final : public SampleReader {
 public:
  using SampleReader::SampleReader;

 private:
  enum class Part { none, gpus, instances, process_headings, processes };

  bool read_line(const Line& line) override {
    const std::string_view text = trim(line.text);
    if (text.ends_with("-+") || text.ends_with("-|") || text.ends_with("=|")) return read_rule(text);
    if (!text.ends_with('|')) return false;
    if (contains(text, "NVIDIA-SMI")) return read_banner(text);
    // The tables of several tasks can be mixed line by line, and their rows must not be taken for this one's.
    if (part_ == Part::none || host_of_line(text) != host()) return false;
    if (part_ != Part::processes && contains(text, "MIG devices:")) {
      part_ = Part::instances;
    } else if (part_ != Part::processes && contains(text, "rocesses:")) {
      part_ = Part::process_headings;
      lists_instances_ = lists_types_ = false;
    } else if (part_ == Part::process_headings) {
      lists_instances_ |= contains(text, "GI");
      lists_types_ |= contains(text, "Type");
    } else if (part_ == Part::gpus) {
      return read_gpu_row(last_boxes(text, 3));
    } else {
      return part_ == Part::instances ? read_instance_row(last_boxes(text, 4)) : read_process_row(last_boxes(text, 1));
    }
    return true;
  }

  // The list of processes is whole only once the rule below it has come.
  bool read_rule(std::string_view text) {
    if (host_of_line(text) != host()) return true;
    device_.reset();
    if (part_ == Part::process_headings && text.ends_with("=|")) {
      part_ = Part::processes;
      change_process_status(Status::no_data, Status::partial);
    } else if (part_ == Part::processes) {
      part_ = Part::none;
      if (!has_lost_process_) change_process_status(Status::partial, Status::ok);
    }
    return true;
  }

  void change_process_status(Status from, Status to) {
    for (DeviceSample& gpu : gpus()) {
      if (gpu.process_status == from) gpu.process_status = to;
    }
  }

  // The first version with a label is the driver's: "Driver Version:", or since R610 "KMD Version:".
  bool read_banner(std::string_view text) {
    set_host(host_of_line(text));
    const Cells words = split_words(text);
    const auto label = std::ranges::find(words, "Version:");
    driver_version_ = words.end() - label > 2 ? printable(label[1]) : "";
    part_ = Part::gpus;
    device_.reset();
    has_lost_process_ = false;
    return true;
  }

  bool read_gpu_row(const Cells& boxes) {
    if (boxes.empty()) return false;
    const Cells left = split_words(boxes[0]);
    if (left.empty() || left[0] == "GPU" || left[0] == "Nb." || left[0] == "Fan") return true;
    const Cells right = split_words(boxes[2]);
    if (right.empty()) return false;
    // Before R295 the index had a dot after it.
    if (const auto index = parse_integer<int>(left[0].substr(0, left[0].find('.')))) {
      read_identity(*index, std::span(left).subspan(1), split_words(boxes[1]));
      ecc_errors_ = parse_integer<int>(right.back());  // or "Off", or for a card in MIG mode "On"
      return true;
    }

    const auto slash = std::ranges::find(left, "/");
    if (!device_ || slash - left.begin() < 4 || left.end() - slash != 2) return false;
    DeviceSample* const gpu = add_gpu(*std::exchange(device_, std::nullopt));
    if (gpu == nullptr) return false;
    store(gpu->metrics, Field::fan_percent, left[0]);
    store(gpu->metrics, Field::temperature_c, left[1]);
    store(gpu->metrics, Field::performance_state, slash[-2]);
    store(gpu->metrics, Field::power_w, slash[-1]);
    store(gpu->metrics, Field::power_limit_w, slash[1]);
    store_memory(gpu->metrics, boxes[1]);
    store(gpu->metrics, Field::utilization_percent, right[0]);
    if (ecc_errors_) store(gpu->metrics, Field::ecc_uncorrected_errors, *ecc_errors_);
    return true;
  }

  void read_identity(int index, std::span<const std::string_view> name, const Cells& bus) {
    constexpr auto kModes = std::to_array<std::string_view>({"On", "Off", "N/A", "TCC", "WDDM", "MCDM"});
    if (!name.empty() && std::ranges::count(kModes, name.back()) > 0) name = name.first(name.size() - 1);
    device_ = Device{.index = index,
                     .name = printable(join_words(name)),
                     .vendor = std::string(info(Vendor::nvidia).name),
                     .driver_version = driver_version_,
                     .pci = bus.empty() ? "" : parse_pci_address(bus[0]).value_or("")};
  }

  // The box holds "9000MiB / 46068MiB", or one reason for both, such as "Insufficient Permissions".
  void store_memory(Metrics& metrics, std::string_view box) {
    const Cells words = split_words(box);
    const auto slash = std::ranges::find(words, "/");
    const bool has_both = slash != words.begin() && words.end() - slash > 1;
    store(metrics, Field::memory_used_mib, has_both ? slash[-1] : box);
    store(metrics, Field::memory_total_mib, has_both ? slash[1] : box);
  }

  // "|  0    2   0   0  |   3892MiB / 20096MiB | 42   0 |  3   0   2   0   0 |". The row below it has the BAR1 memory.
  bool read_instance_row(const Cells& boxes) {
    const Cells ids = boxes.empty() ? Cells() : split_words(boxes[0]);
    const auto index = ids.size() == 4 ? parse_integer<int>(ids[0]) : std::nullopt;
    if (!index) return true;
    DeviceSample* const gpu = find_gpu(*index);
    const auto gpu_instance = parse_id(ids[1]);
    const auto compute_instance = parse_id(ids[2]);
    if (gpu == nullptr || !gpu_instance || !compute_instance) return false;
    Instance instance{.gpu_instance = *gpu_instance, .compute_instance = *compute_instance};
    store_memory(instance.metrics, boxes[1]);
    add_instance(*gpu, std::move(instance));
    return true;
  }

  // "|  0  N/A  N/A  4242  C  python  9000MiB |". Older drivers have no instances, and the oldest no type.
  bool read_process_row(const Cells& boxes) {
    if (boxes.empty()) return false;
    const Cells words = split_words(boxes[0]);
    if (words.empty() || words[0] == "No") return true;
    const auto index = parse_integer<int>(words[0].substr(0, words[0].find('.')));
    DeviceSample* const gpu = index ? find_gpu(*index) : nullptr;
    if (gpu != nullptr && words.size() <= 4 && words.back() == "Supported") {
      gpu->process_status = Status::not_supported;
      return true;
    }
    const std::size_t pid_at = lists_instances_ ? 3 : 1;
    const std::size_t name_at = pid_at + (lists_types_ ? 2 : 1);
    const auto pid = words.size() > name_at ? parse_id(words[pid_at]) : std::nullopt;
    if (gpu == nullptr || !pid) {
      has_lost_process_ = true;
      return false;
    }
    Process process{.pid = *pid};
    store(process.metrics, Field::memory_used_mib, words.back());
    add_process(*gpu, std::move(process), join_words(std::span(words).subspan(name_at, words.size() - name_at - 1)));
    return true;
  }

  Part part_ = Part::none;
  std::string driver_version_;
  // What a GPU's first row said, while its second is awaited.
  std::optional<Device> device_;
  std::optional<int> ecc_errors_;
  bool lists_instances_ = false;
  bool lists_types_ = false;
  bool has_lost_process_ = false;
};

}  // namespace

std::unique_ptr<LogReader> make_smi_screen_reader(FrameBuilder& frames, Warnings& warnings) {
  return std::make_unique<SmiScreenReader>(frames, warnings);
}

}  // namespace gpuvane::importers
