#include "model/value.h"

#include "base/enum_names.h"

namespace gpuvane {
namespace {

constexpr EnumNames<Status, 9> kStatusNames{
    {"ok", "partial", "estimated", "shared", "not_supported", "no_permission", "no_data", "stale", "error"}};

}  // namespace

std::string_view status_name(Status status) { return kStatusNames.name(status); }

std::optional<Status> find_status(std::string_view name) { return kStatusNames.find(name); }

}  // namespace gpuvane
