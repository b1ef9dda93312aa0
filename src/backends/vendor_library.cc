#include "backends/vendor_library.h"

#include <dlfcn.h>

#include "base/file.h"
#include "base/text.h"

namespace gpuvane {

Result<VendorLibrary> VendorLibrary::open(std::string_view title, const char* variable,
                                          std::initializer_list<const char*> paths) {
  VendorLibrary library;
  const auto try_path = [&](const char* path) {
    library.handle_ = dlopen(path, RTLD_LAZY | RTLD_LOCAL);
    if (!library && library.why_missing_.empty()) library.why_missing_ = printable(dlerror());
  };
  if (const auto chosen = environment(variable)) {
    try_path(chosen->c_str());
    if (!library) return failure("cannot load {} from {} ({})", title, variable, library.why_missing_);
  }
  for (const char* const path : paths) {
    if (!library) try_path(path);
  }
  return library;
}

void* VendorLibrary::find(const char* symbol) const { return dlsym(handle_, symbol); }

}  // namespace gpuvane
