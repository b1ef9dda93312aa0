#pragma once

// Every file and directory that gpuvane makes is made here. That keeps the choice of permissions in one file, and
// ensures that a link or file which another user has put in the way cannot redirect a write. The kernel's
// fs.protected_* settings give some of that protection, but only in sticky directories, and many hosts have them off.
// docs/faults.md gives the rules.

#include <fcntl.h>

#include <string>
#include <string_view>

#include "base/file.h"

namespace gpuvane {

enum class Privacy {
  // The content has no command lines in it, so the file gets the usual permissions.
  open,
  // Only this user may read the file.
  personal,
  // Only this user may read the file, and gpuvane later acts on its content. Therefore another user may own neither the
  // file nor a link that stands for its directory.
  internal,
};

struct CreatedFile {
  Fd fd;
  bool is_new = false;
};

// Creates the file, or opens an existing one without changing its content or permissions. `flags` may include O_EXCL.
Result<CreatedFile> create_file(const std::string& path, Privacy privacy, int flags = O_WRONLY);

// Removes a file that create_file() has just made. If `path` is a link, its target is removed and the link stays.
void remove_new_file(const std::string& path);

// Adds text to the end of a file, and creates the file if it is missing.
Result<> append_to_file(const std::string& path, Privacy privacy, std::string_view text);

// Replaces a file atomically, so that a reader sees either the old content or all of the new. For Privacy::internal
// that holds after a power cut too. The text is first written to a temporary file named PATH.PID.
Result<> replace_file(const std::string& path, Privacy privacy, std::string_view text);

// Makes the directory and any missing above it. Those that exist are left as they are.
Result<> make_directories(const std::string& path, Privacy privacy);

// Fails if the path leads through a link that another user could have put there to redirect us. Call it before making a
// path canonical, since that hides the links. The path need not exist.
Result<> check_links_to_directory(const std::string& path);

}  // namespace gpuvane
