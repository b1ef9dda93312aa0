#include "launch/sweep/journal.h"

#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <cerrno>

#include "base/units.h"

namespace gpuvane {
namespace {

constexpr char kRecordStart = '@';

std::string unescape_field(std::string_view field) {
  std::string text;
  for (std::size_t at = 0; at < field.size(); ++at) {
    const auto code = field[at] == '%' && at + 2 < field.size()
                          ? parse_integer<unsigned char>(field.substr(at + 1, 2), 16)
                          : std::nullopt;
    text += code ? static_cast<char>(*code) : field[at];
    at += code ? 2 : 0;
  }
  return text;
}

}  // namespace

std::string encode_message(const JournalRecord& record) {
  std::string line;
  for (const std::string& field : record) {
    line += line.empty() ? kRecordStart : '\t';
    for (const char c : field) {
      const auto byte = static_cast<unsigned char>(c);
      line += byte < ' ' || c == '%' || c == kRecordStart ? fmt::format("%{:02X}", byte) : std::string(1, c);
    }
  }
  return line + '\n';
}

std::optional<JournalRecord> decode_message(std::string_view line) {
  const std::size_t start = line.rfind(kRecordStart);
  if (start == std::string_view::npos) return std::nullopt;
  if (line.ends_with('\r')) line.remove_suffix(1);
  JournalRecord record;
  for (const std::string_view field : split(line.substr(start + 1), '\t')) record.push_back(unescape_field(field));
  return record;
}

Result<Journal> Journal::open(const std::string& path, Access access) {
  // O_NONBLOCK keeps this from hanging if someone has put a FIFO at the path.
  return open_file(path, O_NOFOLLOW | O_NONBLOCK | (access == Access::read ? O_RDONLY : O_RDWR | O_APPEND))
      .map([&](Fd file) { return Journal(path, std::move(file)); });
}

Result<> Journal::append(std::string_view encoded) const {
  const ssize_t count = write(file_.get(), encoded.data(), encoded.size());
  if (count == std::ssize(encoded)) return {};
  const std::string why = errno_text(count < 0 ? errno : ENOSPC);
  return failure("cannot write {}: {}", printable(path_), why);
}

Result<> Journal::read_new(const std::function<Result<>(const JournalRecord&)>& take) {
  std::array<char, 16'384> buffer;
  for (;;) {
    const ssize_t count = pread(file_.get(), buffer.data(), buffer.size(), offset_);
    if (count == 0) return {};
    if (count < 0) {
      const std::string why = errno_text(errno);
      return failure("cannot read {}: {}", printable(path_), why);
    }
    offset_ += count;
    const auto pieces = split({buffer.data(), static_cast<std::size_t>(count)}, '\n');
    for (const std::string_view& piece : pieces) {
      unfinished_ += piece;
      if (&piece == &pieces.back()) break;
      const auto record = decode_message(std::exchange(unfinished_, {}));
      if (const auto taken = record ? take(*record) : Result<>(); !taken) {
        return bad_input("{}: {}", printable(path_), taken.error().message);
      }
    }
  }
}

}  // namespace gpuvane
