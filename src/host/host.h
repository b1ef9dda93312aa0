#pragma once

#include <string>

namespace gpuvane {

std::string host_name();

// Returns the directory that stands in for "/", without a final slash. It is GPUVANE_SYSROOT, which is normally empty.
std::string system_root();

// Returns the account's name, or its number if it has no name. The lookup may wait for a directory server such as LDAP.
std::string user_name(unsigned uid);

}  // namespace gpuvane
