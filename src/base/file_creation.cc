#include "base/file_creation.h"

#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <climits>
#include <cstdio>
#include <cstdlib>

#include "base/system.h"
#include "base/text.h"

namespace gpuvane {
namespace {

constexpr int kMostLinks = 40;  // the same limit as the kernel's

mode_t mode_for(Privacy privacy, mode_t widest) { return privacy == Privacy::open ? widest : widest & S_IRWXU; }

// An error in this namespace holds only the reason. prefix_with_action() later adds "cannot write PATH: ".
tl::unexpected<Error> errno_reason(int code = errno) {
  const bool is_path_error = code == ENOENT || code == ENOTDIR || code == EISDIR || code == EACCES || code == EPERM ||
                             code == EROFS || code == EEXIST || code == ELOOP || code == ENAMETOOLONG;
  return tl::unexpected(Error{is_path_error ? Error::Kind::bad_input : Error::Kind::failure, errno_text(code)});
}

tl::unexpected<Error> foreign_owner_error(std::string_view name, const struct stat& entry) {
  return bad_input("{} is {}another user's (uid {}); remove it, or choose another path", printable(name),
                   S_ISLNK(entry.st_mode) ? "a link, and " : "", entry.st_uid);
}

auto prefix_with_action(std::string_view verb, const std::string& path) {
  return [verb, &path](const Error& why) {
    return Error{why.kind, fmt::format("cannot {} {}: {}", verb, printable(path), why.message)};
  };
}

// "a/b/c" gives "a/b/" and "c".
std::pair<std::string, std::string> split_last_name(const std::string& path) {
  const std::size_t start = path.rfind('/') + 1;
  return {path.substr(0, start), path.substr(start)};
}

// Resolves a path one name at a time. It keeps the current directory open, so that another user cannot swap that
// directory for a different one after it has been checked.
class PathWalk {
 public:
  enum class Missing { fail, make, stop };

  explicit PathWalk(Privacy privacy, Missing missing = Missing::fail) : privacy_(privacy), missing_(missing) {}

  int here() const { return here_ ? here_.get() : AT_FDCWD; }

  // Moves into the directory `path`. `ends_the_path` is false when `path` is the target of a link in the middle of a
  // longer path, so that its last name is not the final directory.
  Result<> enter(std::string_view path, bool ends_the_path = true) {
    if (path.starts_with('/') && !move_to("/", O_NOFOLLOW)) return errno_reason();
    auto names = split(path, '/');
    std::erase(names, "");
    for (const std::string_view& name : names) {
      const bool is_guarded = privacy_ == Privacy::internal && ends_the_path && &name == &names.back();
      if (const auto entered = step(std::string(name), is_guarded); !entered || has_stopped_) return entered;
    }
    return {};
  }

  Result<CreatedFile> create(const std::string& path, int flags) {
    const auto [directory, name] = split_last_name(path);
    if (const auto entered = enter(directory); !entered) return propagate(entered);
    if (name.empty()) return errno_reason(path.empty() ? ENOENT : EISDIR);
    if (Fd made = make(name, flags, mode_for(privacy_, 0666))) return CreatedFile{std::move(made), true};
    // Creation failed, but an existing file can still be opened, even on a full disk or in a directory that we cannot
    // write.
    const int why_not_made = errno;
    struct stat seen{};
    if ((flags & O_EXCL) != 0 || !look_at(name, seen)) return errno_reason(why_not_made);
    if (!S_ISLNK(seen.st_mode)) return open_existing(name, seen, flags);

    if (is_in_proc()) return open_here(name, flags);
    if (!is_ours(seen)) return foreign_owner_error(name, seen);
    return target_of(name).and_then([&](const std::string& target) { return create(target, flags); });
  }

  // Creates a new file in the current directory. With O_EXCL the kernel never follows a link.
  Fd make(const std::string& name, int flags, mode_t mode) const {
    return Fd(openat(here(), name.c_str(), flags | O_CREAT | O_EXCL | O_CLOEXEC, mode));
  }

 private:
  Result<> step(const std::string& name, bool is_guarded) {
    const bool must_be_ours = is_guarded && missing_ == Missing::make;
    if (!must_be_ours && move_to(name, O_NOFOLLOW)) return {};
    struct stat seen{};
    if (!look_at(name, seen)) {
      has_stopped_ = missing_ == Missing::stop;
      if (has_stopped_) return {};
      if (errno != ENOENT || missing_ == Missing::fail) return errno_reason();
      if (mkdirat(here(), name.c_str(), mode_for(privacy_, 0777)) != 0 && errno != EEXIST) return errno_reason();
      if (!look_at(name, seen)) return errno_reason();
    }
    const bool is_link = S_ISLNK(seen.st_mode);
    // Another user's link is normally followed, because project directories often have a colleague's link to a big
    // disk. It is refused in a directory that everyone can write, such as /tmp, and as the directory of an internal
    // file.
    if ((is_link ? is_guarded || anyone_may_write() : must_be_ours) && !is_ours(seen))
      return foreign_owner_error(name, seen);
    if (is_link && !is_in_proc())
      return target_of(name).and_then([&](const std::string& target) { return enter(target, is_guarded); });
    if (!move_to(name, is_link ? 0 : O_NOFOLLOW)) return errno_reason();
    return {};
  }

  // Checks the file before opening it, because opening a FIFO can block. Checks it again afterwards, because it may
  // have been swapped in between.
  Result<CreatedFile> open_existing(const std::string& name, struct stat seen, int flags) const {
    auto file = check_existing(name, seen).and_then([&] { return open_here(name, flags | O_NOFOLLOW); });
    if (!file) return file;
    if (fstat(file->fd.get(), &seen) != 0) return errno_reason();
    return check_existing(name, seen).map([&] { return std::move(*file); });
  }

  Result<> check_existing(const std::string& name, const struct stat& entry) const {
    if (S_ISREG(entry.st_mode) && entry.st_nlink > 1 && anyone_may_write())
      return bad_input("it has a second name, as a hard link made by another user would; remove it");
    // Any owner is accepted for a device: only root can make one, and a terminal belongs to whoever logged in on it.
    if (is_ours(entry) || S_ISCHR(entry.st_mode) || S_ISDIR(entry.st_mode)) return {};
    // The directory's owner is trusted too. This lets root, under sudo or in a container, rewrite a user's report.
    const bool is_directory_owners =
        privacy_ != Privacy::internal && entry.st_uid == directory().st_uid && !anyone_may_write();
    if (!is_directory_owners) return foreign_owner_error(name, entry);
    return {};
  }

  Result<CreatedFile> open_here(const std::string& name, int flags) const {
    Fd file(openat(here(), name.c_str(), flags | O_CLOEXEC | O_NOCTTY));
    if (!file) return errno_reason();
    return CreatedFile{std::move(file)};
  }

  bool is_ours(const struct stat& entry) const {
    if (entry.st_uid == geteuid() || entry.st_uid == 0) return true;
    // CIFS, and NFS with root squashing, give our files another owner. Creating a file is the only way to learn which.
    const std::string probe = fmt::format(".gpuvane-{}", getpid());
    const Fd file = make(probe, O_WRONLY, 0600);
    struct stat made{};
    const bool is_same = file && fstat(file.get(), &made) == 0 && made.st_uid == entry.st_uid;
    if (file) unlinkat(here(), probe.c_str(), 0);
    return is_same;
  }

  // Links in /proc are left to the kernel. /dev/stdout leads to /proc/self/fd/1, whose target may not be a path at all.
  bool is_in_proc() const {
    struct stat proc{};
    return stat("/proc/self", &proc) == 0 && proc.st_dev == directory().st_dev;
  }

  Result<std::string> target_of(const std::string& link) {
    if (++links_ > kMostLinks) return errno_reason(ELOOP);
    std::array<char, PATH_MAX> target;
    const ssize_t length = readlinkat(here(), link.c_str(), target.data(), target.size());
    if (length < 0) return errno_reason();
    return std::string(target.data(), length);
  }

  bool move_to(const std::string& name, int flags) {
    Fd next(openat(here(), name.c_str(), directory_search_flag() | flags | O_DIRECTORY | O_CLOEXEC));
    if (!next) return false;
    here_ = std::move(next);
    return true;
  }

  bool look_at(const std::string& name, struct stat& entry) const {
    return fstatat(here(), name.c_str(), &entry, AT_SYMLINK_NOFOLLOW) == 0;
  }

  struct stat directory() const {
    struct stat entry{};
    look_at(".", entry);
    return entry;
  }

  bool anyone_may_write() const { return (directory().st_mode & S_IWOTH) != 0; }

  Privacy privacy_;
  Missing missing_;
  Fd here_;  // not open while the walk is still in the working directory
  int links_ = 0;
  bool has_stopped_ = false;
};

Result<> write_and_deliver(const Fd& file, std::string_view text) {
  const auto written = write_all(file.get(), text).and_then([&] { return deliver_writes(file.get()); });
  if (!written) return failure("{}", errno_text(written.error()));
  return {};
}

Result<> replace_here(const PathWalk& walk, const std::string& name, Privacy privacy, std::string_view text) {
  const std::string draft = fmt::format("{}.{}", name, getpid());
  unlinkat(walk.here(), draft.c_str(), 0);
  const Fd file = walk.make(draft, O_WRONLY, mode_for(privacy, 0644));
  if (!file) return failure("{}", errno_text(errno));
  Result<> replaced = write_and_deliver(file, text);
  if (replaced && privacy == Privacy::internal && !sync_data(file.get())) replaced = errno_reason();
  if (replaced && renameat(walk.here(), draft.c_str(), walk.here(), name.c_str()) != 0)
    replaced = failure("{}", errno_text(errno));
  if (!replaced) unlinkat(walk.here(), draft.c_str(), 0);
  return replaced;
}

}  // namespace

Result<CreatedFile> create_file(const std::string& path, Privacy privacy, int flags) {
  return PathWalk(privacy).create(path, flags).map_error(prefix_with_action("write", path));
}

void remove_new_file(const std::string& path) {
  std::array<char, PATH_MAX> real;
  struct stat entry{};
  const bool is_link = lstat(path.c_str(), &entry) == 0 && S_ISLNK(entry.st_mode);
  if (!is_link) unlink(path.c_str());
  // create_file() follows only links that we own, so another user's link must have been put there afterwards.
  if (is_link && entry.st_uid == geteuid() && realpath(path.c_str(), real.data()) != nullptr) unlink(real.data());
}

Result<> append_to_file(const std::string& path, Privacy privacy, std::string_view text) {
  return PathWalk(privacy)
      .create(path, O_WRONLY | O_APPEND)
      .and_then([&](const CreatedFile& file) { return write_and_deliver(file.fd, text); })
      .map_error(prefix_with_action("write", path));
}

Result<> replace_file(const std::string& path, Privacy privacy, std::string_view text) {
  const auto parts = split_last_name(path);
  PathWalk walk(privacy);
  return walk.enter(parts.first)
      .map_error([](const Error& why) { return Error{Error::Kind::failure, why.message}; })
      .and_then([&] { return replace_here(walk, parts.second, privacy, text); })
      .map_error(prefix_with_action("write", path));
}

Result<> make_directories(const std::string& path, Privacy privacy) {
  return PathWalk(privacy, PathWalk::Missing::make).enter(path).map_error(prefix_with_action("make", path));
}

Result<> check_links_to_directory(const std::string& path) {
  return PathWalk(Privacy::personal, PathWalk::Missing::stop).enter(path).map_error(prefix_with_action("use", path));
}

}  // namespace gpuvane
