#include "host/state_directory.h"

#include "base/file.h"
#include "host/host.h"

namespace gpuvane {

Result<std::string> state_directory() {
  const auto state = xdg_home("XDG_STATE_HOME", ".local/state");
  if (!state) return failure("neither XDG_STATE_HOME nor HOME is set, so gpuvane has nowhere to keep its state");
  return fmt::format("{}/gpuvane/{}", *state, host_name());
}

}  // namespace gpuvane
