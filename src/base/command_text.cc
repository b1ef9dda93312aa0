#include "base/command_text.h"

#include <algorithm>
#include <optional>
#include <unordered_map>
#include <unordered_set>
#include <utility>

#include "base/text.h"

namespace gpuvane {
namespace {

constexpr std::size_t kDifferencesBeforeProgram = 3;
constexpr std::size_t kShortestPartOfPiece = 6;

// For each piece, the number of different commands that have it.
using PieceCounts = std::unordered_map<std::string_view, std::size_t>;

// The size of the label at the start of `text`, or 0.
std::size_t label_size(std::string_view text) {
  const bool is_count = !text.empty() && is_digit(text.front());
  const std::string_view ending = is_count ? "× " : text.starts_with('(') ? ") " : text.starts_with('[') ? "] " : "";
  const std::size_t end = is_count ? text.find_first_not_of("0123456789") : text.find(ending.substr(0, 1));
  if (ending.empty() || end == std::string_view::npos || !text.substr(end).starts_with(ending)) return 0;
  return end + ending.size();
}

// A piece is a word, an option with its value, or a part of a path or a list. It includes the separator after it.
std::size_t piece_size(std::string_view text) {
  const auto end_from = [&](std::size_t from) {
    return std::min(text.find_first_of(" /,", from), text.size() - 1) + 1;
  };
  const std::size_t size = end_from(0);
  const std::string_view word = text.substr(0, size);
  const bool takes_value = word.starts_with('-') && word.ends_with(' ') && word.find('=') == std::string_view::npos &&
                           size < text.size() && text[size] != '-';
  return takes_value ? end_from(size) : size;
}

// One command, and which of its pieces are kept so far.
class CommandCut {
 public:
  explicit CommandCut(std::string_view command) {
    const auto take = [&](std::size_t size) {
      pieces_.push_back(command.substr(0, size));
      command.remove_prefix(size);
    };
    while (label_size(command) > 0 && label_size(command) < command.size()) take(label_size(command));
    labels_ = pieces_.size();
    while (!command.empty()) take(piece_size(command));
    for (program_ = labels_; program_ + 1 < pieces_.size() && is_directory(program_);) ++program_;
    kept_.resize(pieces_.size());
  }

  void count_into(PieceCounts& counts) const {
    std::unordered_set<std::string_view> own;
    for (const std::string_view piece : pieces_) {
      if (own.insert(trim(piece)).second) ++counts[trim(piece)];
    }
  }

  // Gives nothing if there is no room even for the script.
  std::optional<std::string> shorten(const PieceCounts& counts, std::size_t width) {
    width_ = width;
    const std::vector<std::size_t> differences = find_differences(counts);
    const std::size_t early = std::min(differences.size(), kDifferencesBeforeProgram);
    const std::size_t script = find_script();
    if (!keep(script) && script != program_) keep_at_least_its_end(script);
    if (kept_[script].empty()) return std::nullopt;
    for (std::size_t i = 0; i < labels_; ++i) keep(i);
    for (const std::size_t i : std::span(differences).first(early)) keep_at_least_its_end(i);
    keep(program_);
    for (const std::size_t i : std::span(differences).subspan(early)) keep(i);
    for (const bool directories : {false, true}) {
      for (std::size_t i = pieces_.size(); i-- > program_;) {
        if (!kept_[i].empty() || is_directory(i) != directories || keep(i)) continue;
        if (!directories && i + 1 == pieces_.size()) keep_at_least_its_end(i);
        return text();
      }
    }
    return text();
  }

 private:
  bool is_directory(std::size_t i) const { return pieces_[i].ends_with('/'); }

  // The file or module that an interpreter runs, or else the program.
  std::size_t find_script() const {
    std::size_t module = program_;
    for (std::size_t i = program_; i < pieces_.size(); ++i) {
      const std::string_view piece = trim(pieces_[i]);
      if (piece.ends_with(".py") || piece.ends_with(".sh")) return i;
      if (piece.starts_with("-m ") && module == program_) module = i;
    }
    return module;
  }

  // The pieces that fewer commands have than the commonest argument, the rarest and then the last first.
  std::vector<std::size_t> find_differences(const PieceCounts& counts) const {
    const auto count = [&](std::size_t i) { return counts.at(trim(pieces_[i])); };
    std::size_t most = 0;
    for (std::size_t i = program_ + 1; i < pieces_.size(); ++i) most = std::max(most, count(i));
    std::vector<std::size_t> differences;
    for (std::size_t i = pieces_.size(); i-- > labels_;) {
      if (count(i) < most) differences.push_back(i);
    }
    std::ranges::stable_sort(differences, {}, count);
    return differences;
  }

  bool keep(std::size_t i) {
    const std::string_view before = std::exchange(kept_[i], pieces_[i]);
    const bool fits = display_width(text()) <= width_;
    if (!fits) kept_[i] = before;
    return fits;
  }

  void keep_at_least_its_end(std::size_t i) {
    if (keep(i)) return;
    const std::string_view piece = pieces_[i];
    for (std::size_t size = std::min(piece.size(), width_); size >= kShortestPartOfPiece; --size) {
      kept_[i] = piece.substr(piece.size() - size);
      const bool starts_within_character = (static_cast<unsigned char>(kept_[i].front()) & 0xC0) == 0x80;
      if (!starts_within_character && display_width(text()) <= width_) return;
    }
    kept_[i] = {};
  }

  std::string text() const {
    std::string text;
    for (std::size_t i = 0; i < pieces_.size(); ++i) {
      const bool follows_gap = i > 0 && kept_[i - 1].empty();
      if (kept_[i].size() < pieces_[i].size() && !follows_gap) text += "…";
      if (follows_gap && kept_[i].size() == pieces_[i].size()) text += pieces_[i - 1].back();
      text += kept_[i];
    }
    return text;
  }

  std::vector<std::string_view> pieces_;
  std::vector<std::string_view> kept_;  // of each piece all, its end, or nothing
  std::size_t labels_ = 0;
  std::size_t program_ = 0;
  std::size_t width_ = 0;
};

}  // namespace

std::string_view without_program_directory(std::string_view command) {
  return command.substr(command.substr(0, command.find(' ')).rfind('/') + 1);
}

std::vector<std::string> shorten_commands(std::span<const std::string> commands, std::size_t width) {
  std::vector<std::string> shortened(commands.begin(), commands.end());
  PieceCounts counts;
  for (std::string& command : shortened) {
    if (display_width(command) <= width) continue;
    if (counts.empty()) {
      for (const std::string_view different : std::unordered_set<std::string_view>(commands.begin(), commands.end()))
        CommandCut(different).count_into(counts);
    }
    command = CommandCut(command).shorten(counts, width).value_or(ellipsize(command, width));
  }
  return shortened;
}

std::string shorten_command(std::string_view command, std::size_t width) {
  return shorten_commands(std::vector{std::string(command)}, width).front();
}

}  // namespace gpuvane
