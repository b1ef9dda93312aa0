#pragma once

// A vendor's library, opened when the program runs. It is never closed: a thread may still be inside it.

#include <initializer_list>

#include "backends/call_observer.h"
#include "base/error.h"

namespace gpuvane {

class VendorLibrary {
 public:
  // If the environment variable `variable` is set, opens the library that it names, and fails if that does not load.
  // Otherwise opens the first of `paths` that loads.
  static Result<VendorLibrary> open(std::string_view title, const char* variable,
                                    std::initializer_list<const char*> paths);

  // This is false if the variable was not set and none of the paths loaded.
  explicit operator bool() const { return handle_ != nullptr; }

  // Returns the loader's error message for the first path that was tried.
  const std::string& why_missing() const { return why_missing_; }

  // Returns null if this version of the library lacks the symbol.
  void* find(const char* symbol) const;

 private:
  void* handle_ = nullptr;
  std::string why_missing_;
};

// A function of a vendor's library. If the library lacks the function, calling it returns `IfMissing`.
template <typename Signature, auto IfMissing>
struct VendorFunction {
  Signature* address = nullptr;

  void bind(const VendorLibrary& library, const char* name) {
    address = reinterpret_cast<Signature*>(library.find(name));
  }

  template <typename... Args>
  auto operator()(Args... args) const {
    const auto result = address != nullptr ? address(args...) : IfMissing;
    CallObserver::note_return();
    return result;
  }
};

}  // namespace gpuvane
