#include "model/frame.h"

#include "base/enum_names.h"

namespace gpuvane {
namespace {

constexpr EnumNames<DeviceState, 4> kStateNames{{"ok", "asleep", "unresponsive", "lost"}};

}  // namespace

std::string_view state_name(DeviceState state) { return kStateNames.name(state); }

std::optional<DeviceState> find_state(std::string_view name) { return kStateNames.find(name); }

}  // namespace gpuvane
