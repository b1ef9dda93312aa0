#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "base/error.h"
#include "base/file.h"

namespace gpuvane {

// The file of `monitor -o`. Trouble with it is said once, and stops nothing.
class RecordingFile {
 public:
  using Warn = std::function<void(std::string_view message)>;

  // Fails if open() would have to overwrite something, unless `force`.
  static Result<> check_is_free(const std::string& path, bool force);

  // Private to the user, as it holds command lines. An existing file stays whole until the first append.
  static Result<RecordingFile> open(const std::string& path, bool force, Warn warn);

  RecordingFile(RecordingFile&&) = default;
  RecordingFile& operator=(RecordingFile&&) = delete;
  // A file that we made and that took nothing is removed, so that it does not stand in the way of the next try.
  ~RecordingFile();

  bool append(std::string_view bytes);

  // Waits for the disk, since NFS may only now say that it is full. Whether everything was written.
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
