#pragma once

// A text is written once, as a record of its own, and then referred to by its id, even from later chunks.

#include <array>
#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "model/frame.h"
#include "recording/format.h"

namespace gpuvane::recording {

inline constexpr std::size_t kLongestJobText = 4096;  // the reader cuts longer ones

// Collects the records of a chunk. Asking for the id of a new text adds that text's record.
class RecordWriter {
 public:
  void put(Record kind, std::string_view body);

  // These give 0 for what is empty or null.
  std::int64_t text_id(const std::string& text);
  std::int64_t device_id(const std::shared_ptr<const Device>& device);
  std::int64_t identity_id(const std::shared_ptr<const ProcessIdentity>& identity);

  // After this call, each text is written again at its next use.
  void forget_texts();

  std::string_view records() const { return records_; }
  void clear_records() { records_.clear(); }

 private:
  template <typename Object>
  std::int64_t object_id(const std::shared_ptr<const Object>& object);

  std::string records_;
  std::int64_t last_text_id_ = 0;
  std::unordered_map<std::string, std::int64_t> text_ids_;
  // Remembers the text id of each device and identity, so that their parts are not joined and hashed for every frame.
  std::map<std::shared_ptr<const void>, std::int64_t> object_ids_;
};

// The texts that have been read so far. All that it gives out has been through printable().
class TextTable {
 public:
  void read(ByteReader& body);
  void forget();

  // Is empty if the chunk that held the text was lost.
  std::string plain(std::int64_t id, std::size_t longest) const;
  // The name of a file or a function in a stack, or nothing if the chunk that held it was lost.
  std::optional<std::string> code_name(std::int64_t id);
  // If the chunk that held the device's text was lost, this returns the last known device of that index.
  std::shared_ptr<const Device> device(int index, std::int64_t id);
  // If the chunk that held the process's text was lost, the identity has empty names but still has `of_command`.
  std::shared_ptr<const ProcessIdentity> identity(std::int64_t id, bool of_command);

 private:
  struct StoredText {
    std::string parts;
    // These are built from `parts` when a frame first refers to the text.
    std::string code_name;
    std::shared_ptr<const Device> device;
    std::array<std::shared_ptr<const ProcessIdentity>, 2> identities;  // by `of_command`
  };

  std::unordered_map<std::int64_t, StoredText> texts_;
  std::size_t text_bytes_ = 0;
  std::vector<std::shared_ptr<const Device>> known_devices_{kMaxDevices};
};

}  // namespace gpuvane::recording
