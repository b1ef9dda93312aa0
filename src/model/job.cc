#include "model/job.h"

#include "base/enum_names.h"

namespace gpuvane {
namespace {

constexpr EnumNames<ProcessRole, 4> kRoleNames{{"other", "rank", "loader_worker", "launcher"}};
constexpr EnumNames<Activity, 9> kActivityNames{
    {"unknown", "running", "sleep", "poll", "lock", "child", "disk", "stopped", "waiting"}};

}  // namespace

std::string_view role_name(ProcessRole role) { return kRoleNames.name(role); }

std::string_view activity_name(Activity activity) { return kActivityNames.name(activity); }

}  // namespace gpuvane
