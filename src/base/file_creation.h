#pragma once

// Every file and directory that gpuvane makes is made here, so that its mode is decided in one place, and so that
// nothing which another user has planted can redirect a write. The kernel's fs.protected_* settings do a part of that,
// but only in sticky directories, and many hosts have them off. docs/faults.md gives the rules.

#include <fcntl.h>

#include <string>
#include <string_view>

#include "base/file.h"

namespace gpuvane {

enum class Privacy {
  open,      // holds no command line: it has the usual mode
  personal,  // for this user alone
  internal,  // the same, and we later act on what it holds, so no other user may own it or its directory's link
};

struct CreatedFile {
  Fd fd;
  bool is_new = false;
};

// Makes the file, or opens the one that is there, which keeps its content and mode. `flags` may have O_EXCL.
Result<CreatedFile> create_file(const std::string& path, Privacy privacy, int flags = O_WRONLY);

// Takes back a file that create_file() has just made. A link that led to it stays.
void remove_new_file(const std::string& path);

// Adds to the end of a file, which may be new.
Result<> append_to_file(const std::string& path, Privacy privacy, std::string_view text);

// A reader sees the old file or all of the new one; after a power cut too, if it is internal. The draft's name is the
// file's with a number after it.
Result<> replace_file(const std::string& path, Privacy privacy, std::string_view text);

// Makes the directory and any missing above it. Those that exist are left as they are.
Result<> make_directories(const std::string& path, Privacy privacy);

// For a path that is about to lose its links by being made canonical. It need not exist.
Result<> check_links_to_directory(const std::string& path);

}  // namespace gpuvane
