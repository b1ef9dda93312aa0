#pragma once

// A vendor's library, opened when the program runs. It is never closed: a thread may still be inside it.

#include <initializer_list>

#include "base/error.h"

namespace gpuvane {

class VendorLibrary {
 public:
  // The one that the environment's `variable` names, which must then load, or else the first of `places` that does.
  static Result<VendorLibrary> open(std::string_view title, const char* variable,
                                    std::initializer_list<const char*> places);

  // False if none was named or found.
  explicit operator bool() const { return handle_ != nullptr; }

  // What the loader said of the first place.
  const std::string& why_missing() const { return why_missing_; }

  // Null if this version lacks it.
  void* find(const char* symbol) const;

 private:
  void* handle_ = nullptr;
  std::string why_missing_;
};

// A function of such a library. Where the library lacks it, a call gives `IfMissing`.
template <typename Signature, auto IfMissing>
struct VendorFunction {
  Signature* address = nullptr;

  void bind(const VendorLibrary& library, const char* name) {
    address = reinterpret_cast<Signature*>(library.find(name));
  }

  template <typename... Args>
  auto operator()(Args... args) const {
    return address != nullptr ? address(args...) : IfMissing;
  }
};

}  // namespace gpuvane
