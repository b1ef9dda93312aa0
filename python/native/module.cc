#include "backends/nvml/driver_process/driver_process.h"
#include "bindings.h"
#include "engine/threads/fork_guard.h"

namespace gpuvane::python {
namespace {

// These references are never released. They last as long as the module, which is never unloaded.
PyObject* failure_class = nullptr;
PyObject* bad_input_class = nullptr;

void bind_errors(nb::module_& module) {
  failure_class = PyErr_NewExceptionWithDoc(
      "gpuvane.Error", "Something failed on this machine, such as a missing GPU, a driver error or a full disk.",
      PyExc_RuntimeError, nullptr);
  const nb::tuple bases = nb::make_tuple(nb::handle(failure_class), nb::handle(PyExc_ValueError));
  bad_input_class =
      PyErr_NewExceptionWithDoc("gpuvane.InputError", "An argument or a file is at fault.", bases.ptr(), nullptr);
  module.attr("Error") = nb::handle(failure_class);
  module.attr("InputError") = nb::handle(bad_input_class);
}

}  // namespace

void raise(const Error& error) {
  PyErr_SetString(error.kind == Error::Kind::bad_input ? bad_input_class : failure_class, error.message.c_str());
  throw nb::python_error();
}

}  // namespace gpuvane::python

NB_MODULE(_native, module) {  // NOLINT: the macro's names and casts are nanobind's
  using namespace gpuvane::python;
  nb::set_leak_warnings(false);  // objects that a daemon thread still holds at exit would be reported as leaks
  gpuvane::guard_forks();
  module.attr("version") = GPUVANE_VERSION;
  module.def("serve_driver", gpuvane::nvml::serve_driver);
  bind_errors(module);
  bind_task(module);
  bind_frames(module);
  bind_sampling(module);
  bind_runs(module);
  bind_monitors(module);
  bind_reserve(module);
  bind_dcgm(module);
}
