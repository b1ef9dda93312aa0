#pragma once

#include <array>
#include <string>

#include "backends/nvml/api.h"
#include "base/text.h"
#include "base/time.h"
#include "model/value.h"

namespace gpuvane::nvml {

// Explains a return code to the user, as in "it needs a reset (NVML error 16)".
std::string describe(Return code);

Status status_of(Return code);

// Calls a function whose last arguments are a buffer and its size, and returns the text, or "" if the call fails.
template <typename Signature, typename... Args>
std::string read_text(const Function<Signature>& function, Args... args) {
  std::array<char, kLongestText + 1> text{};
  // Some drivers give names that are not UTF-8.
  return function(args..., text.data(), kLongestText) == Return::success ? printable(text.data()) : "";
}

// Lasts for one read of one GPU. Return codes pass through it, so that it can tell a failed call from a failed GPU.
class ReadSession {
 public:
  ReadSession(const Api& functions, Handle handle, const Clock& time) : api(functions), gpu(handle), clock(time) {}

  // Converts `code` to a Status, and remembers if it means that the GPU is lost or may be.
  Status check(Return code);

  // Make the NVML call in an earlier statement and not in this argument list. C++ may evaluate `number` first, before
  // the call has filled it in.
  Value value(Return code, double number) {
    const Status status = check(code);
    return status == Status::ok ? Value::known(number) : Value::unknown(status);
  }

  // Calls a function of this GPU whose last argument receives a `Number`.
  template <typename Number = unsigned, typename Signature, typename... Args>
  Value read(const Function<Signature>& function, Args... args) {
    Number number{};
    const Return code = function(gpu, args..., &number);
    return value(code, static_cast<double>(number));
  }

  bool lost() const { return lost_by_ != Return::success; }
  Return lost_by() const { return lost_by_; }
  bool saw_unknown_error() const { return saw_unknown_error_; }

  const Api& api;
  const Handle gpu;
  const Clock& clock;

 private:
  Return lost_by_ = Return::success;
  bool saw_unknown_error_ = false;
};

}  // namespace gpuvane::nvml
