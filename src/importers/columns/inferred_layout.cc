#include "importers/columns/inferred_layout.h"

#include <algorithm>
#include <cmath>
#include <initializer_list>
#include <limits>
#include <map>
#include <utility>

#include "importers/columns/column_profile.h"
#include "importers/table/column_names.h"
#include "importers/table/row_order.h"
#include "importers/table/stray_lines.h"
#include "importers/text/scanner.h"

namespace gpuvane::importers {
namespace {

constexpr std::size_t kSampleRows = 2048;
constexpr std::size_t kMostColumns = 512;
constexpr double kRowsForAMean = 5;       // the mean of fewer rows is no evidence
constexpr double kCoolestUsualGpu = 15;   // °C
constexpr double kHottestUsualGpu = 110;  // °C
constexpr double kHighestUsualPowerW = 1000;

struct RowSample {
  Separator separator = Separator::comma;
  std::vector<ColumnProfile> columns;
  bool has_markers = false;
};

// `echo "$(date), $(nvidia-smi …)"` puts the time before the first GPU's row only.
void inherit_time(const Cells& before, Cells& cells) {
  if (cells.size() + 1 == before.size() && kind_of(before.front()) == CellKind::time &&
      kind_of(cells.front()) != CellKind::time) {
    cells.insert(cells.begin(), before.front());
  }
}

// Profiles the rows that have the most common separator and number of cells. The others are taken to be damaged.
RowSample take_sample(const Line& line, bool after_marker) {
  using Shape = std::pair<Separator, std::size_t>;
  std::map<Shape, std::vector<Cells>> rows;
  Cells before;
  bool has_markers = after_marker;
  const auto lines = preview(line, kSampleRows);
  for (const std::string_view text : lines) {
    const Separator separator = guess_separator(text);
    Cells cells = split_cells(text, separator);
    if (separator == Separator::two_spaces && kind_of(cells.back()) == CellKind::state) cells.pop_back();
    if (text.starts_with("===") && find_marker_time(text)) {
      has_markers = true;
    } else if (cells.size() <= kMostColumns && !is_laid_out(text) && look_like_data(cells)) {
      inherit_time(before, cells);
      rows[{separator, cells.size()}].push_back(cells);
      before = std::move(cells);
    }
  }
  const auto most = std::ranges::max_element(rows, {}, [](const auto& shape) {
    // In a tie, take the wider rows, since the narrower ones may be torn.
    return std::pair(shape.second.size(), shape.first.second);
  });
  // Any long text has a few lines of numbers, so a table must make up at least a tenth of the lines.
  if (most == rows.end() || 10 * most->second.size() < lines.size()) return {};
  const auto [separator, width] = most->first;
  RowSample sample{separator, profile_columns(most->second, width), has_markers};
  while (std::ranges::all_of(sample.columns.back().cells, &std::string_view::empty)) sample.columns.pop_back();
  return sample;
}

// Gives the columns their roles, one kind of cell at a time, from the surest to the least sure. It notes whether any
// step had to guess.
class ColumnGuesser {
 public:
  explicit ColumnGuesser(const RowSample& sample) : profiles_(sample.columns) {
    layout_.separator = sample.separator;
    layout_.columns.resize(profiles_.size());
    for (const ColumnProfile& column : profiles_) kinds_.push_back(column.kind);
  }

  InferredLayout infer(bool has_markers) && {
    name_time();
    name_first(CellKind::state, {Role::state});
    if (name_classic_columns(has_markers)) return {std::move(layout_), Certainty::known};
    name_labels();
    guess_missing_units();
    name_measurements();
    return {std::move(layout_), guessed_ ? Certainty::guessed : Certainty::inferred};
  }

 private:
  // The columns of this kind that have no role yet, from left to right.
  std::vector<std::size_t> unnamed(CellKind kind) const {
    std::vector<std::size_t> found;
    for (std::size_t i = 0; i < kinds_.size(); ++i) {
      if (kinds_[i] == kind && layout_.columns[i].role == Role::skip) found.push_back(i);
    }
    return found;
  }

  void name_first(CellKind kind, TableColumn column) {
    if (const auto found = unnamed(kind); !found.empty()) layout_.columns[found.front()] = column;
  }

  // Assigns `fields` to the columns of one kind from left to right, which is the order in which people usually ask
  // nvidia-smi for them. With more than `usual` such columns, that order is only a guess.
  void name_in_order(CellKind kind, std::size_t usual, std::initializer_list<Field> fields) {
    if (unnamed(kind).size() > usual) guessed_ = true;
    for (const Field field : fields) name_first(kind, TableColumn::of(field));
  }

  void name_time() {
    for (std::size_t i = 0; i < profiles_.size(); ++i) {
      const auto joint =
          i + 1 < profiles_.size() ? find_joint_time_style(profiles_[i], profiles_[i + 1]) : std::nullopt;
      const auto style = joint ? joint : find_time_style(profiles_[i].cells);
      // A plain number counts as a time since 1970 only in the first column. Further right, it is more likely a size in
      // bytes.
      if (!joint && kinds_[i] != CellKind::time && (i > 0 || style != TimeStyle::instant)) continue;
      if (!style) continue;
      if (joint) layout_.columns[i++] = {Role::date};
      layout_.columns[i] = {Role::time};
      layout_.time_style = *style;
      return;
    }
  }

  void name_labels() {
    for (std::size_t i = 0; i < profiles_.size() && !layout_.has(Role::index); ++i) {
      const bool is_bare = kinds_[i] == CellKind::number || kinds_[i] == CellKind::text;
      if ((is_bare && looks_like_index(profiles_[i]) && !would_merge_gpus(i)) ||
          (has_units() && is_too_low_for_temperature(i))) {
        layout_.columns[i] = {Role::index};
      }
    }
    name_first(CellKind::uuid, {Role::uuid});
    name_first(CellKind::pci, {Role::pci});
    for (const std::size_t i : unnamed(CellKind::text)) {
      // Text with a colon is not a GPU's name. It is probably a time that has run into the next cell.
      if (contains(profiles_[i].cells.back(), ":")) {
        guessed_ = true;
      } else if (!layout_.has(Role::name)) {
        layout_.columns[i] = {Role::name};
      }
    }
  }

  // Recognises the columns of the documented shell loop, which gpuvane's own text and CSV have too: an index, then the
  // five of kClassicFields. Those of gpuvane lack their header if only the tail of a log was kept.
  bool name_classic_columns(bool has_markers) {
    const std::size_t index = layout_.has(Role::time) ? 1 : 0;
    const std::size_t first = index + 1;
    const bool has_state = layout_.columns.back().role == Role::state;
    if (kinds_.size() != first + kClassicFields.size() + (has_state ? 1 : 0)) return false;
    const bool is_ours = index == 1 && (has_state || layout_.separator == Separator::two_spaces);
    const bool has_index = kinds_[index] == CellKind::number &&
                           (has_units() || looks_like_index(profiles_[index]) || is_too_low_for_temperature(index));
    if (!has_index || !(has_markers || is_ours)) return false;

    const auto fits = [&](std::size_t i, CellKind kind, double highest) {
      const bool plain = kinds_[i] == CellKind::number || kinds_[i] == CellKind::placeholder;
      return kinds_[i] == kind || (plain && profiles_[i].mostly([&](double n) { return n <= highest; }));
    };
    if (!fits(first, CellKind::percent, 100) || !fits(first + 1, CellKind::percent, 100) ||
        !fits(first + 2, CellKind::size, HUGE_VAL) || !fits(first + 3, CellKind::size, HUGE_VAL) ||
        !fits(first + 4, CellKind::temperature, kHottestUsualGpu) || !could_be_total(first + 3, first + 2)) {
      return false;
    }

    layout_.columns[index] = {Role::index};
    std::ranges::transform(kClassicFields, layout_.columns.begin() + first, TableColumn::of);
    return true;
  }

  // Gives a kind to each column of bare numbers. nvidia-smi prints a unit with everything but temperatures, so a single
  // bare column among columns with units is a temperature. In any other case the kind is a guess from the values:
  // decimals suggest watts, large numbers MiB, and the rest percent.
  void guess_missing_units() {
    const auto bare = unnamed(CellKind::number);
    std::size_t percentages = unnamed(CellKind::percent).size();
    for (const std::size_t i : bare) {
      const ColumnProfile& column = profiles_[i];
      const bool warm = column.mostly([](double n) { return n >= kCoolestUsualGpu && n <= kHottestUsualGpu; });
      if (!has_units() || bare.size() > 1 || !warm) guessed_ = true;
      const bool has_decimals = !column.mostly([](double n) { return n == std::floor(n); });
      if (has_decimals && !column.mostly([](double n) { return n > kHighestUsualPowerW; })) {
        kinds_[i] = CellKind::power;
      } else if (std::ranges::any_of(column.numbers, [](double n) { return n > kHottestUsualGpu; }) && !warm) {
        kinds_[i] = CellKind::size;
      } else if (warm && (has_units() || percentages >= 2 || !unnamed(CellKind::size).empty())) {
        kinds_[i] = CellKind::temperature;
      } else {
        kinds_[i] = CellKind::percent;
        ++percentages;
      }
    }
  }

  void name_measurements() {
    name_in_order(CellKind::percent, 2, {Field::utilization_percent, Field::memory_busy_percent, Field::fan_percent});
    name_in_order(CellKind::temperature, 1, {Field::temperature_c, Field::memory_temperature_c});
    name_in_order(CellKind::frequency, 0, {Field::clock_mhz, Field::memory_clock_mhz});
    name_in_order(CellKind::pstate, 1, {Field::performance_state});
    name_in_order(CellKind::mask, 1, {Field::throttle_reasons});

    const bool has_limit = name_ceiling(CellKind::power, Field::power_limit_w);
    name_in_order(CellKind::power, 1, {Field::power_w, has_limit ? Field::power_instant_w : Field::power_limit_w});
    name_memory();
  }

  // Used and free memory look alike. A column is surely the used memory only if the total is the one other size, or if
  // used_beside_free() can tell.
  void name_memory() {
    const bool has_total = name_ceiling(CellKind::size, Field::memory_total_mib);
    const auto sizes = unnamed(CellKind::size);
    auto used = sizes.size() == 2 ? used_beside_free(sizes[0], sizes[1]) : std::nullopt;
    if (!used && sizes.size() > (has_total ? 1 : 0)) guessed_ = true;
    // The best guess is that the log starts on an idle card, where the used memory is the smaller of the two.
    if (!used && sizes.size() > 1 && profiles_[sizes[0]].numbers.front() > profiles_[sizes[1]].numbers.front())
      used = sizes[1];
    if (used) layout_.columns[*used] = TableColumn::of(Field::memory_used_mib);
    if (!used) name_first(CellKind::size, TableColumn::of(Field::memory_used_mib));
    name_first(CellKind::size, TableColumn::of(Field::memory_free_mib));
  }

  // Two sizes that add up to a constant are used and free memory. The used one is the column that is larger while the
  // GPU works than while it is idle. Gives nothing unless that difference is at least a tenth of their sum.
  std::optional<std::size_t> used_beside_free(std::size_t one, std::size_t other) const {
    const auto utilization = layout_.find(TableColumn::of(Field::utilization_percent));
    if (!utilization || !sum_is_constant(one, other)) return std::nullopt;
    const auto mean_while = [&](bool working) {
      double sum = 0;
      double rows = 0;
      for (std::size_t row = 0; row < profiles_[one].numbers.size(); ++row) {
        if ((profiles_[*utilization].numbers[row] > 0) != working) continue;
        sum += profiles_[one].numbers[row];
        ++rows;
      }
      return rows >= kRowsForAMean ? sum / rows : std::numeric_limits<double>::quiet_NaN();
    };
    const double rise = mean_while(true) - mean_while(false);
    // Written with "not", so that a NaN from too few rows also gives nothing.
    if (!(std::abs(rise) >= (profiles_[one].numbers[0] + profiles_[other].numbers[0]) / 10)) return std::nullopt;
    return rise > 0 ? one : other;
  }

  bool sum_is_constant(std::size_t one, std::size_t other) const {
    const std::vector<double>& left = profiles_[one].numbers;
    const std::vector<double>& right = profiles_[other].numbers;
    for (std::size_t row = 0; row < left.size(); ++row) {
      if (!(std::abs(left[row] + right[row] - left[0] - right[0]) <= kRoundingMib)) return false;
    }
    return true;
  }

  // Looks for a ceiling, such as total memory or a power limit: a column that is constant for each GPU and lies above
  // all others of its kind. If there is one, this names it `field`.
  bool name_ceiling(CellKind kind, Field field) {
    const auto columns = unnamed(kind);
    for (const std::size_t ceiling : columns) {
      const auto is_below = [&](std::size_t other) {
        // If both columns are constant and the larger comes first, they may be used and free memory just as well as
        // total and used. So a constant column to the right rules the ceiling out.
        return other == ceiling || (could_be_total(ceiling, other) && (other < ceiling || !is_constant(other)));
      };
      if (columns.size() > 1 && is_constant(ceiling) && std::ranges::all_of(columns, is_below)) {
        layout_.columns[ceiling] = TableColumn::of(field);
        return true;
      }
    }
    return false;
  }

  // Without units, the load of idle cards looks like the index of one card. But their rows come in rounds.
  bool would_merge_gpus(std::size_t index) const {
    const Cells& cells = profiles_[index].cells;
    if (has_units() || std::ranges::count(cells, cells.front()) * 10 < std::ssize(cells) * 9) return false;
    const auto time = layout_.has(Role::date) ? std::nullopt : layout_.find({Role::time});
    const auto largest = std::ranges::max_element(profiles_, {}, [](const ColumnProfile& column) {
      return column.numbers.front() < info(Field::memory_used_mib).bounds.most ? column.numbers.front() : 0;
    });
    std::vector<RowClue> rows(cells.size());
    for (std::size_t i = 0; i < rows.size(); ++i) {
      const auto written = time ? parse_timestamp(profiles_[*time].cells[i], layout_.time_style) : std::nullopt;
      if (written) rows[i].time = written->offset;
      rows[i].memory_used_mib = largest->numbers[i];
    }
    Warnings unused;
    return find_row_order(rows, unused).gpus > 1;
  }

  bool is_too_low_for_temperature(std::size_t column) const {
    return kinds_[column] == CellKind::number &&
           profiles_[column].mostly([](double n) { return n < kCoolestUsualGpu; });
  }

  bool has_units() const {
    return std::ranges::any_of(profiles_, [](const ColumnProfile& column) { return column.kind > CellKind::number; });
  }

  // Whether `total` is at least `part` in two thirds of the rows, and does not fall as `part` rises, as free memory
  // would.
  bool could_be_total(std::size_t total, std::size_t part) const {
    const std::vector<double>& totals = profiles_[total].numbers;
    const std::vector<double>& parts = profiles_[part].numbers;
    std::size_t below = 0;
    for (std::size_t row = 0; row < totals.size(); ++row) {
      if (totals[row] < parts[row]) ++below;
    }
    const bool varies = std::ranges::any_of(totals, [&](double n) { return n != totals[0]; });
    return 3 * below <= totals.size() && !(varies && sum_is_constant(total, part));
  }

  // Whether the column keeps one value for each GPU.
  bool is_constant(std::size_t column) const {
    const std::vector<double>& numbers = profiles_[column].numbers;
    const auto index = layout_.find({Role::index});
    std::map<std::string_view, double> first_of_gpu;
    for (std::size_t row = 0; row < numbers.size(); ++row) {
      if (std::isnan(numbers[row])) continue;
      const std::string_view gpu = index ? profiles_[*index].cells[row] : "";
      if (first_of_gpu.try_emplace(gpu, numbers[row]).first->second != numbers[row]) return false;
    }
    return true;
  }

  const std::vector<ColumnProfile>& profiles_;
  std::vector<CellKind> kinds_;
  TableLayout layout_;
  bool guessed_ = false;
};

}  // namespace

std::optional<InferredLayout> infer_layout(const Line& line, bool after_marker) {
  const RowSample sample = take_sample(line, after_marker);
  if (sample.columns.empty()) return std::nullopt;
  InferredLayout inference = ColumnGuesser(sample).infer(sample.has_markers);
  return inference.layout.has(Role::field) ? std::optional(std::move(inference)) : std::nullopt;
}

tl::unexpected<Error> ambiguous_columns(const TableLayout& guess, std::string_view header_fault) {
  return bad_input(
      "{}, and its columns could be read in more than one way.\n"
      "Check this guess against the command that wrote it, and pass it: --columns {}",
      header_fault.empty() ? "the log has no header that gpuvane knows" : header_fault, format_columns(guess.columns));
}

}  // namespace gpuvane::importers
