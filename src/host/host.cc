#include "host/host.h"

#include <pwd.h>
#include <unistd.h>

#include <array>

#include "base/file.h"
#include "base/text.h"

namespace gpuvane {

std::string host_name() {
  std::array<char, 256> name{};
  return gethostname(name.data(), name.size() - 1) == 0 ? printable(name.data()) : "localhost";
}

std::string system_root() { return environment("GPUVANE_SYSROOT").value_or(""); }

std::string user_name(unsigned uid) {
  passwd entry{};
  passwd* found = nullptr;
  std::array<char, 16'384> strings;
  getpwuid_r(uid, &entry, strings.data(), strings.size(), &found);
  return found != nullptr ? printable(found->pw_name) : std::to_string(uid);
}

}  // namespace gpuvane
