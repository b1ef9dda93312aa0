// The C interface behind tests/support/fake_cuda.py. Each function returns null, or the message of its error.

#include <exception>
#include <functional>
#include <mutex>
#include <string>

#include "tools/cuda_process.h"

using sim::CudaProcess;

namespace {

const char* with_cuda(const std::function<void(CudaProcess&)>& call) try {
  static std::mutex mutex;
  const std::lock_guard lock(mutex);
  static CudaProcess cuda;
  call(cuda);
  return nullptr;
} catch (const std::exception& error) {
  thread_local std::string message;
  message = error.what();
  return message.c_str();
}

}  // namespace

extern "C" {

const char* fake_cuda_set_device(int device) {
  return with_cuda([&](CudaProcess& cuda) { cuda.select(device); });
}

const char* fake_cuda_alloc(double mib) {
  return with_cuda([&](CudaProcess& cuda) { cuda.allocate(mib); });
}

const char* fake_cuda_use_sms(double share) {
  return with_cuda([&](CudaProcess& cuda) { cuda.use_sms(share); });
}

const char* fake_cuda_launch(double seconds) {
  return with_cuda([&](CudaProcess& cuda) { cuda.launch(seconds); });
}

const char* fake_cuda_wait_in_collective(int waits) {
  return with_cuda([&](CudaProcess& cuda) { cuda.wait_in_collective(waits != 0); });
}

const char* fake_cuda_synchronize() {
  double end = 0;
  const char* error = with_cuda([&](CudaProcess& cuda) { end = cuda.queued_until(); });
  sim::spin_until(end);
  return error;
}

const char* fake_cuda_spin(double seconds) {
  sim::spin_until(sim::now() + seconds);
  return nullptr;
}
}
