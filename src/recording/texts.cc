#include "recording/texts.h"

#include <fmt/ranges.h>

#include "base/text.h"

namespace gpuvane::recording {
namespace {

constexpr std::size_t kMostTextBytes = std::size_t{16} << 20;
constexpr std::size_t kLongestParts = 16'384;  // a command line of 4 KiB triples if none of it is UTF-8

std::string join_parts(std::initializer_list<std::string_view> parts) {
  return fmt::to_string(fmt::join(parts.begin(), parts.end(), std::string_view(&kPartSeparator, 1)));
}

std::string as_text(const Device& device) {
  return join_parts({device.uuid, device.name, device.vendor, device.driver, device.driver_version, device.pci});
}

std::string as_text(const ProcessIdentity& who) {
  return join_parts({who.user, who.name, who.command, who.container, who.slurm_job});
}

// Splits a text into exactly `count` parts. Further parts, which a newer gpuvane may have added, are ignored.
std::vector<std::string> split_parts(std::string_view text, std::size_t count) {
  std::vector<std::string> parts;
  for (const std::string_view part : split(text, kPartSeparator)) parts.push_back(printable(part));
  parts.resize(count);
  return parts;
}

}  // namespace

void RecordWriter::put(Record kind, std::string_view body) {
  put_integer(records_, static_cast<std::int64_t>(kind));
  put_bytes(records_, body);
}

std::int64_t RecordWriter::text_id(const std::string& text) {
  if (text.empty()) return 0;
  const auto [entry, is_new] = text_ids_.try_emplace(text, last_text_id_ + 1);
  if (is_new) {
    std::string body;
    put_integer(body, ++last_text_id_);
    put_bytes(body, text);
    put(Record::text, body);
  }
  return entry->second;
}

template <typename Object>
std::int64_t RecordWriter::object_id(const std::shared_ptr<const Object>& object) {
  if (!object) return 0;
  const auto [entry, is_new] = object_ids_.try_emplace(object);
  if (is_new) entry->second = text_id(as_text(*object));
  return entry->second;
}

std::int64_t RecordWriter::device_id(const std::shared_ptr<const Device>& device) { return object_id(device); }

std::int64_t RecordWriter::identity_id(const std::shared_ptr<const ProcessIdentity>& identity) {
  return object_id(identity);
}

void RecordWriter::forget_texts() {
  text_ids_.clear();
  object_ids_.clear();
  put(Record::forget_texts, "");
}

void TextTable::read(ByteReader& body) {
  const std::int64_t id = body.integer();
  const std::string_view parts = body.bytes().substr(0, kLongestParts);
  text_bytes_ += sizeof(StoredText) + parts.size();
  if (text_bytes_ <= kMostTextBytes) texts_[id] = {.parts = std::string(parts)};
}

void TextTable::forget() {
  texts_.clear();
  text_bytes_ = 0;
}

std::string TextTable::plain(std::int64_t id, std::size_t longest) const {
  const auto text = texts_.find(id);
  return text == texts_.end() ? "" : printable(std::string_view(text->second.parts).substr(0, longest));
}

std::optional<std::string> TextTable::code_name(std::int64_t id) {
  const auto text = texts_.find(id);
  if (text == texts_.end()) return id == 0 ? std::optional(std::string()) : std::nullopt;
  std::string& made = text->second.code_name;
  if (made.empty()) made = plain(id, kLongestJobText);
  return made;
}

std::shared_ptr<const Device> TextTable::device(int index, std::int64_t id) {
  std::shared_ptr<const Device>& known = known_devices_[index];
  if (const auto text = texts_.find(id); text != texts_.end()) {
    auto& made = text->second.device;
    if (!made || made->index != index) {
      const auto parts = split_parts(text->second.parts, 6);
      made = std::make_shared<const Device>(Device{index, parts[0], parts[1], parts[2], parts[3], parts[4], parts[5]});
    }
    known = made;
  }
  if (!known) known = std::make_shared<const Device>(Device{.index = index});
  return known;
}

std::shared_ptr<const ProcessIdentity> TextTable::identity(std::int64_t id, bool of_command) {
  if (id == 0) return nullptr;
  const auto text = texts_.find(id);
  StoredText nameless;
  StoredText& source = text != texts_.end() ? text->second : nameless;
  auto& made = source.identities[of_command ? 1 : 0];
  if (!made) {
    const auto parts = split_parts(source.parts, 5);
    made = std::make_shared<const ProcessIdentity>(
        ProcessIdentity{parts[0], parts[1], parts[2], parts[3], parts[4], of_command});
  }
  return made;
}

}  // namespace gpuvane::recording
