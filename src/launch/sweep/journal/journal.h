#pragma once

// A sweep's journal is a text file to which any of its processes appends records. A record is encoded like a message
// between processes. docs/stored-formats.md lists the records.
// The file is not synced after each record, so a power cut can repeat the jobs that ended just before it.

#include <functional>
#include <string>
#include <string_view>

#include "base/file.h"
#include "process/message.h"

namespace gpuvane {

using JournalRecord = Message;

class Journal {
 public:
  enum class Access { read, append };
  static Result<Journal> open(const std::string& path, Access access);

  int descriptor() const { return file_.get(); }

  // Appends with a single write, so that the records are never mixed with another process's.
  Result<> append(std::string_view encoded) const;

  // Calls `take` for each complete record that has not been read yet.
  Result<> read_new(const std::function<Result<>(const JournalRecord&)>& take);

 private:
  Journal(std::string path, Fd file) : path_(std::move(path)), file_(std::move(file)) {}

  std::string path_;
  Fd file_;
  long offset_ = 0;
  LineBuffer lines_;
};

}  // namespace gpuvane
