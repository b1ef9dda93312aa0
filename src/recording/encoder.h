#pragma once

#include <map>
#include <memory>
#include <string>
#include <unordered_map>
#include <vector>

#include "model/frame.h"
#include "model/run.h"
#include "recording/format.h"

namespace gpuvane::recording {

// Turns frames into the payloads of chunks.
class Encoder {
 public:
  void add(const RunStart& start);
  void add(const Frame& frame);
  void add(const RunEnd& end);

  // A text is normally written once and then referred to by its id, even from later chunks. After this call, each text
  // is written again at its next use.
  void forget_texts();

  std::size_t size() const { return records_.size(); }

  // Returns the records added since the last call, as the payload of one chunk.
  std::string take_payload();

 private:
  void put_record(Record kind, std::string_view body);
  void put_row(std::size_t position, std::string& body);
  void flatten(const DeviceSample& gpu);
  void push(Value value);
  void push_count(std::size_t count) { row_.push_back(static_cast<std::int64_t>(count)); }
  std::int64_t text_id(const std::string& text);
  template <typename Object>
  std::int64_t object_id(const std::shared_ptr<const Object>& object);

  std::int64_t chunks_ = 0;
  std::int64_t last_text_id_ = 0;
  std::unordered_map<std::string, std::int64_t> text_ids_;
  // Remembers the text id of each device and identity, so that their parts are not joined and hashed for every frame.
  std::map<std::shared_ptr<const void>, std::int64_t> object_ids_;

  // The members below belong to the chunk that is being built.
  std::string records_;
  FieldSet fields_;
  std::vector<Row> previous_rows_;
  Row row_;
};

}  // namespace gpuvane::recording
