// Reads the syntax of `nvidia-smi -q -x`. A log of it is no XML document: a loop writes one after another, amid other
// output, and a kill cuts the last one short. So this takes one tag at a time, and never needs a tag to be closed.

#include <array>
#include <utility>

#include "base/text.h"
#include "importers/formats/readers.h"
#include "importers/formats/smi_query_reader.h"
#include "importers/text/scanner.h"

namespace gpuvane::importers {
namespace {

constexpr std::size_t kLongestXmlText = 4096;

std::string without_entities(std::string_view text) {
  constexpr auto kEntities = std::to_array<std::pair<std::string_view, char>>(
      {{"&amp;", '&'}, {"&lt;", '<'}, {"&gt;", '>'}, {"&quot;", '"'}, {"&apos;", '\''}});
  std::string plain;
  while (!text.empty()) {
    const auto entity =
        std::ranges::find_if(kEntities, [&](const auto& known) { return text.starts_with(known.first); });
    plain += entity == kEntities.end() ? text.front() : entity->second;
    text.remove_prefix(entity == kEntities.end() ? 1 : entity->first.size());
  }
  return plain;
}

class SmiXmlReader final : public SmiQueryReader {
 public:
  using SmiQueryReader::SmiQueryReader;

 private:
  bool read_line(const Line& line) override {
    if (contains(line.text, "<nvidia_smi_log")) begin_report(line.text);
    const auto own = without_label(line.text);
    if (!own) return contains(line.text, "<?xml") || contains(line.text, "<!DOCTYPE");
    bool is_understood = !open_tag_.empty() || trim(*own).empty();
    for (Scanner rest(*own); !rest.done();) {
      const std::string_view text = rest.take_while([](char c) { return c != '<'; });
      if (!open_tag_.empty() && text_.size() < kLongestXmlText) text_ += text.substr(0, kLongestXmlText);
      if (!rest.take('<')) break;
      const std::string_view tag = rest.take_while([](char c) { return c != '>'; });
      if (!rest.take('>')) return false;
      is_understood |= read_tag(tag);
    }
    return is_understood;
  }

  bool read_tag(std::string_view tag) {
    if (tag.starts_with('?') || tag.starts_with('!')) return true;
    const bool closes = tag.starts_with('/');
    const std::string_view name = tag.substr(closes ? 1 : 0, tag.find_first_of(" \t"));
    if (name == "nvidia_smi_log") {
      end_report();
      is_within_report_ = !closes;
    } else if (!is_within_report_) {
      return false;
    } else if (name == "gpu") {
      const std::size_t start = tag.find_first_of("\"'") + 1;
      closes ? end_gpu() : begin_gpu(tag.substr(start, tag.find_first_of("\"'", start) - start));
    } else if (closes) {
      name == open_tag_ ? take_value(name, without_entities(trim(text_))) : set_heading("");
    } else {
      if (!open_tag_.empty()) set_heading(open_tag_);
      open_tag_ = tag.ends_with('/') ? "" : name;
      text_.clear();
      return true;
    }
    open_tag_.clear();
    return true;
  }

  bool is_within_report_ = false;
  // The latest tag, if it opened an element, and the text since. The next tag shows whether it is a value or a heading.
  std::string open_tag_;
  std::string text_;
};

}  // namespace

std::unique_ptr<LogReader> make_smi_xml_reader(FrameBuilder& frames, Warnings& warnings) {
  return std::make_unique<SmiXmlReader>(frames, warnings);
}

}  // namespace gpuvane::importers
