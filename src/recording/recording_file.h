#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "base/error.h"
#include "base/file.h"

namespace gpuvane {

// The file that `monitor -o` records to. The first write error is reported through `Warn`, and monitoring goes on.
class RecordingFile {
 public:
  using Warn = std::function<void(std::string_view message)>;

  // Fails if open() would have to overwrite something, unless `force`.
  static Result<> check_is_free(const std::string& path, bool force);

  // Makes the file private to the user, because it holds command lines. An existing file is not emptied until the first
  // append.
  static Result<RecordingFile> open(const std::string& path, bool force, Warn warn);

  RecordingFile(RecordingFile&&) = default;
  RecordingFile& operator=(RecordingFile&&) = delete;
  // Removes the file if open() created it and nothing was written, so that the next attempt does not need --force.
  ~RecordingFile();

  bool append(std::string_view bytes);

  // Returns whether everything was written. It waits for the disk first, because NFS may report a full disk only then.
  bool finish();

 private:
  RecordingFile(Fd file, std::string path, bool is_new, Warn warn)
      : file_(std::move(file)), path_(std::move(path)), is_new_(is_new), warn_(std::move(warn)) {}

  void fail(int error);

  Fd file_;
  std::string path_;
  bool is_new_;
  Warn warn_;
  bool has_begun_ = false;
  bool has_content_ = false;
  bool has_failed_ = false;
};

}  // namespace gpuvane
