// Reads `dcgmi dmon`. Its headings are the short names of DCGM's fields, and it has no times of its own:
//
//   #Entity   GPUTL   FBUSD   POWER
//   ID                        W
//   GPU 0     80      20000   250.5

#include <algorithm>
#include <vector>

#include "base/text.h"
#include "dcgm/fields.h"
#include "importers/formats/readers.h"
#include "importers/formats/sample_reader.h"
#include "importers/text/scanner.h"
#include "importers/text/split_cells.h"
#include "model/vendor.h"

namespace gpuvane::importers {
namespace {

TableColumn dcgmi_column(std::string_view heading) {
  if (heading == "DVNAM") return {Role::name};
  if (heading == "UUID#") return {Role::uuid};
  if (heading == "PCBID") return {Role::pci};
  const auto meta = std::ranges::find(dcgm::kFields, heading, &dcgm::FieldMeta::short_name);
  const auto field = meta == dcgm::kFields.end() ? std::nullopt : meta->metric();
  return field ? TableColumn{Role::field, *field, 1 / meta->scale} : TableColumn();
}

// Gives none unless the words are a header. DCGM 2 has a space after the "#".
Cells dcgmi_headings(const Cells& words) {
  for (auto word = words.begin(); word != words.end(); ++word) {
    if (*word == "#Entity" || (*word == "Entity" && word != words.begin() && word[-1] == "#"))
      return {word + 1, words.end()};
  }
  return {};
}

class DcgmiReader final : public SampleReader {
 public:
  using SampleReader::SampleReader;

 private:
  bool read_line(const Line& line) override {
    const Cells words = split_words(line.text);
    if (const Cells headings = dcgmi_headings(words); !headings.empty()) {
      read_header(headings);
      return true;
    }
    if (std::exchange(awaits_units_, false) &&
        std::ranges::any_of(words, [](auto w) { return w == "ID" || w == "Id"; }))
      return true;
    const auto entity = std::ranges::find_if(words, [](std::string_view word) { return word.starts_with("GPU"); });
    if (words.end() - entity < 3) return false;
    if (*entity == "GPU-I" || *entity == "GPU-CI") {
      has_instances_ = true;
      return true;
    }
    // The last value of a log that was cut off may have lost digits.
    const bool is_as_wide = words.back().size() == std::exchange(last_cell_width_, words.back().size());
    if (!line.has_line_end && !is_space(line.text.back()) && !is_as_wide) return false;
    const auto index = *entity == "GPU" ? parse_id(entity[1]) : std::nullopt;
    return index && read_row(*index, {words.begin(), entity}, {entity + 2, words.end()});
  }

  void end_log() override {
    if (!has_instances_) return;
    constexpr std::string_view kWhy = "dcgmi does not say which GPU they are on";
    if (gpus().empty()) fail(bad_input("this log of `dcgmi dmon` has only MIG instances, and {}", kWhy).value());
    warnings().add(fmt::format("did not read the rows of MIG instances, since {}", kWhy));
  }

  void read_header(const Cells& headings) {
    awaits_units_ = true;
    columns_.clear();
    Cells unread;
    for (const std::string_view heading : headings) {
      if (columns_.emplace_back(dcgmi_column(heading)).role == Role::skip) unread.push_back(heading);
    }
    warnings().add_unread_columns(unread);
  }

  bool read_row(int index, std::span<const std::string_view> prefix, std::span<const std::string_view> words) {
    // Only the name has spaces in it, so it takes the words that are too many.
    const bool has_name = std::ranges::count(columns_, Role::name, &TableColumn::role) == 1;
    if (words.size() < columns_.size() || (words.size() > columns_.size() && !has_name)) return false;
    const std::size_t name_words = words.size() - columns_.size() + 1;

    Device device{.index = index, .vendor = std::string(info(Vendor::nvidia).name)};
    Metrics metrics;
    for (const TableColumn& column : columns_) {
      const std::size_t width = column.role == Role::name ? name_words : 1;
      if (column.role == Role::field) store(metrics, column, words[0]);
      if (column.role == Role::name) device.name = printable(join_words(words.first(width)));
      if (column.role == Role::uuid && is_uuid(words[0])) device.uuid = printable(words[0]);
      if (column.role == Role::pci) device.pci = parse_pci_address(words[0]).value_or("");
      words = words.subspan(width);
    }
    if (metrics.fields().empty()) return false;
    read_prefix(join_words(prefix), index);
    DeviceSample* const gpu = add_gpu(std::move(device));
    if (gpu != nullptr) gpu->metrics = std::move(metrics);
    return gpu != nullptr;
  }

  std::vector<TableColumn> columns_;
  bool awaits_units_ = false;
  bool has_instances_ = false;
  std::size_t last_cell_width_ = 0;
};

}  // namespace

bool is_dcgmi_header(const Line& line) {
  return std::ranges::any_of(dcgmi_headings(split_words(line.text)),
                             [](std::string_view heading) { return dcgmi_column(heading).role != Role::skip; });
}

std::unique_ptr<LogReader> make_dcgmi_reader(FrameBuilder& frames, Warnings& warnings) {
  return std::make_unique<DcgmiReader>(frames, warnings);
}

}  // namespace gpuvane::importers
