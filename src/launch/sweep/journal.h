#pragma once

// A sweep's journal: lines of text that any of its processes appends. docs/stored-formats.md has the format.

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/file.h"

namespace gpuvane {

// Its kind, and then its fields.
using JournalRecord = std::vector<std::string>;

std::string encode_record(const JournalRecord& record);

// `line` is without its end. A record that a full disk cut short is passed over for the one that follows it.
std::optional<JournalRecord> decode_record(std::string_view line);

class Journal {
 public:
  enum class Access { read, append };
  static Result<Journal> open(const std::string& path, Access access);

  int descriptor() const { return file_.get(); }

  // One write, so that it is never mixed with another process's.
  Result<> append(std::string_view encoded) const;

  // Hands over the whole records that have not been read yet.
  Result<> read_new(const std::function<Result<>(const JournalRecord&)>& take);

 private:
  Journal(std::string path, Fd file) : path_(std::move(path)), file_(std::move(file)) {}

  std::string path_;
  Fd file_;
  long offset_ = 0;
  std::string unfinished_;
};

}  // namespace gpuvane
