#pragma once

#include <map>
#include <mutex>
#include <string>

namespace gpuvane {

// Records what the backends read from the file system, so that `doctor --capture` can save it as a tree to replay.
class ReadLog {
 public:
  struct Entry {
    // The kinds are in ascending order of detail. A later note of a path replaces an earlier one unless it is of a
    // lower kind.
    enum class Kind { folder, unread_file, file, excerpt, link };

    Kind kind = Kind::folder;
    std::string content;  // for a link, its target; for excerpts, all those of the file joined
  };

  using Entries = std::map<std::string, Entry>;  // by the path from the root, as in "/sys/class/drm"

  void note(const std::string& path, Entry entry) {
    const std::lock_guard lock(mutex_);
    Entry& known = entries_[path];
    if (entry.kind == Entry::Kind::excerpt) entry.content.insert(0, known.content);
    if (entry.kind >= known.kind) known = std::move(entry);
  }

  Entries entries() const {
    const std::lock_guard lock(mutex_);
    return entries_;
  }

 private:
  mutable std::mutex mutex_;
  Entries entries_;
};

}  // namespace gpuvane
