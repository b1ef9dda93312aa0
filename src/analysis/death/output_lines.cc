#include "analysis/death/output_lines.h"

#include <algorithm>
#include <map>
#include <utility>

#include "analysis/death/error_line.h"
#include "base/text.h"

namespace gpuvane {
namespace {

// Ray and vLLM start a child's lines with "(Name pid=42) ", vLLM those of its log with "ERROR … [core.py:7] ", and
// torchrun --tee a rank's with "[default0]:".
std::string_view without_prefixes(std::string_view line) {
  const auto remove = [&](std::string_view start, std::string_view within, std::string_view end) {
    const std::size_t length = line.starts_with(start) ? line.find(end) : std::string_view::npos;
    if (length != std::string_view::npos && contains_any(line.substr(0, length), {within}))
      line.remove_prefix(length + end.size());
  };
  remove("[default", "", "]:");
  remove("(", " pid=", ") ");
  remove("ERROR ", ".py:", "] ");
  return line;
}

// Whether the text is "Name" or "module.Name: message". Outside a traceback the name must be like an exception's.
bool names_exception(std::string_view text, bool ends_traceback) {
  const std::string_view name = text.substr(0, text.find(':'));
  const auto is_of_name = [](char c) { return is_letter(c) || is_digit(c) || c == '_' || c == '.'; };
  if (name.empty() || is_digit(name.front()) || !std::ranges::all_of(name, is_of_name)) return false;
  return ends_traceback || (name != "Error" && name.ends_with("Error")) || name.ends_with("Exception") ||
         name == "KeyboardInterrupt";
}

// Follows the tracebacks of one rank, as those of several may be interleaved.
class TracebackFollower {
 public:
  // `body` is the line without its rank's mark.
  void classify(std::string_view body, OutputLine& line) {
    line.is_indented = body.empty() || is_space(body.front());
    if (body.starts_with("Exception ignored ")) is_ignored_ = true;
    if (body.starts_with("The above exception was the direct cause")) has_direct_cause_ = true;
    if (body.ends_with("Traceback (most recent call last):")) {
      is_inside_ = line.is_indented = true;
      // PyTorch quotes a worker's traceback within the message of the exception that it raises for it.
      if (!body.starts_with("Original ")) starts_in_runpy_ = false;
    } else if (is_inside_ && body.ends_with(", in _run_module_as_main")) {
      starts_in_runpy_ = true;
    } else if (trim(body).starts_with("what(): ")) {
      line.is_exception = true;
    } else if (!line.is_indented && names_exception(body, is_inside_)) {
      // What Python ignores, as in a destructor, has ended nothing.
      line.is_indented = std::exchange(is_ignored_, false);
      line.is_exception = !line.is_indented;
      line.has_direct_cause = std::exchange(has_direct_cause_, false);
      line.ends_traceback = std::exchange(is_inside_, false) && line.is_exception;
      // A traceback starts where the exception was caught, and PyTorch marks only one that nothing caught.
      line.is_uncaught = line.ends_traceback && (starts_in_runpy_ || line.rank);
    }
  }

 private:
  bool is_inside_ = false;
  bool starts_in_runpy_ = false;
  bool is_ignored_ = false;
  bool has_direct_cause_ = false;
};

}  // namespace

std::string without_colours(std::string_view line) {
  std::string text;
  for (std::size_t at = 0; at < line.size(); ++at) {
    if (!line.substr(at).starts_with("\x1b[")) {
      text += line[at];
      continue;
    }
    for (at += 2; at < line.size() && line[at] < '@';) ++at;
  }
  return text;
}

std::vector<OutputLine> read_output_lines(std::string_view output) {
  std::vector<OutputLine> lines;
  std::map<std::optional<int>, TracebackFollower> followers;
  while (!output.empty()) {
    const std::size_t end = std::min(output.find_first_of("\r\n"), output.size());
    const std::string plain = without_colours(output.substr(0, end));
    output.remove_prefix(std::min(end + 1, output.size()));
    std::string_view body = without_prefixes(plain);
    if (trim(body).empty() || body.starts_with("gpuvane: ")) continue;
    OutputLine line{.text = std::string(trim(body)), .rank = find_marked_rank(body)};
    if (const std::size_t mark = body.find("]:"); line.rank && mark != std::string_view::npos)
      body.remove_prefix(std::min(mark + (body.substr(mark).starts_with("]: ") ? 3 : 2), body.size()));
    followers[line.rank].classify(body, line);
    lines.push_back(std::move(line));
  }
  return lines;
}

}  // namespace gpuvane
