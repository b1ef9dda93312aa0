#include "frames.h"

#include <fmt/ranges.h>

#include "base/units.h"
#include "bindings.h"
#include "host/host.h"
#include "report/status/frame_json.h"

namespace gpuvane::python {
namespace {

struct GpuView {
  std::shared_ptr<const DeviceSample> sample;
  FieldSet shown;

  FieldSet fields() const { return sample->metrics.fields() & shown; }
};

std::optional<std::string_view> known(const std::string& text) {
  return text.empty() ? std::nullopt : std::optional<std::string_view>(text);
}

nb::str key(std::string_view name) { return nb::str(name.data(), name.size()); }

// A field that holds a code, such as a state or a bit mask, becomes an int. Any other becomes a float.
nb::object metric(const Metrics& metrics, Field field) {
  const auto number = metrics.number(field);
  if (!number) return nb::none();
  return nb::steal(info(field).kind == FieldKind::code ? PyLong_FromDouble(*number) : PyFloat_FromDouble(*number));
}

// Raises for a field that was not asked for, because None would mean that the GPU cannot report it.
nb::object metric_if_read(const GpuView& gpu, Field field) {
  if (gpu.fields().contains(field)) return metric(gpu.sample->metrics, field);
  throw nb::attribute_error(fmt::format("{} was not read; name it in `fields`", info(field).name).c_str());
}

nb::dict metrics_of(const GpuView& gpu) {
  nb::dict metrics;
  for (const Field field : gpu.fields()) metrics[key(info(field).name)] = metric(gpu.sample->metrics, field);
  return metrics;
}

nb::dict notes_of(const GpuView& gpu) {
  nb::dict notes;
  const auto note = [&](std::string_view name, Status status) {
    if (status != Status::ok) notes[key(name)] = status_name(status);
  };
  for (const Field field : gpu.fields()) note(info(field).name, gpu.sample->metrics[field].status());
  note("processes", gpu.sample->process_status);
  return notes;
}

std::string show(std::optional<double> number) { return number ? format_number(*number) : "None"; }

std::string show_gpu(const GpuView& view) {
  const DeviceSample& gpu = *view.sample;
  std::string text = fmt::format("<Gpu {} '{}' {}", gpu.index(), gpu.device->name, state_name(gpu.state));
  for (const Field field : view.fields()) {
    text += fmt::format(" {}={}", info(field).name, show(gpu.metrics.number(field)));
  }
  return text + '>';
}

void bind_gpu(nb::module_& module) {
  nb::class_<GpuView> gpu(module, "Gpu", "One GPU at one time. Each field that was read is an attribute.");
  gpu.def_prop_ro("index", [](const GpuView& view) { return view.sample->index(); })
      .def_prop_ro("state", [](const GpuView& view) { return state_name(view.sample->state); })
      .def_prop_ro("error", [](const GpuView& view) { return known(view.sample->error); })
      .def_prop_ro("metrics", metrics_of)
      .def_prop_ro("notes", notes_of)
      .def_prop_ro("processes", [](const GpuView& view) { return view.sample->processes; })
      .def_prop_ro("instances", [](const GpuView& view) { return view.sample->instances; })
      .def_prop_ro("xids", [](const GpuView& view) { return view.sample->xids; })
      .def("__repr__", show_gpu);
  for (const auto& [name, text] : {std::pair("uuid", &Device::uuid),
                                   {"name", &Device::name},
                                   {"vendor", &Device::vendor},
                                   {"driver", &Device::driver},
                                   {"driver_version", &Device::driver_version},
                                   {"pci", &Device::pci}}) {
    gpu.def_prop_ro(name, [text = text](const GpuView& view) { return known(*view.sample->device.*text); });
  }
  for (const Field field : FieldSet::all_of_gpu()) {
    gpu.def_prop_ro(
        std::string(info(field).name).c_str(), [field](const GpuView& view) { return metric_if_read(view, field); },
        std::string(info(field).description).c_str());
  }
}

void bind_process(nb::module_& module) {
  nb::class_<Process> process(module, "Process", "One process's use of one GPU.");
  process.def_ro("pid", &Process::pid)
      .def_prop_ro("memory_used_mib", [](const Process& p) { return p.metrics.number(Field::memory_used_mib); })
      .def_prop_ro("utilization_percent", [](const Process& p) { return p.metrics.number(Field::utilization_percent); })
      .def_prop_ro("instance", [](const Process& p) { return known(p.instance); })
      .def("__repr__", [](const Process& p) {
        return fmt::format("<Process {} '{}' memory_used_mib={}>", p.pid, p.identity ? p.identity->name : "",
                           show(p.metrics.number(Field::memory_used_mib)));
      });
  using Who = ProcessIdentity;
  for (const auto& [name, text] : {std::pair("user", &Who::user),
                                   {"name", &Who::name},
                                   {"command", &Who::command},
                                   {"container", &Who::container},
                                   {"slurm_job", &Who::slurm_job}}) {
    process.def_prop_ro(
        name, [text = text](const Process& p) { return p.identity ? known(*p.identity.*text) : std::nullopt; });
  }
}

void bind_instance(nb::module_& module) {
  nb::class_<Instance>(module, "Instance", "A MIG instance or a partition.")
      .def_ro("uuid", &Instance::uuid)
      .def_ro("profile", &Instance::profile)
      .def_ro("gpu_instance", &Instance::gpu_instance)
      .def_ro("compute_instance", &Instance::compute_instance)
      .def_prop_ro("memory_used_mib", [](const Instance& i) { return i.metrics.number(Field::memory_used_mib); })
      .def_prop_ro("memory_total_mib", [](const Instance& i) { return i.metrics.number(Field::memory_total_mib); })
      .def_prop_ro("sm_active_percent", [](const Instance& i) { return i.metrics.number(Field::sm_active_percent); })
      .def("__repr__", [](const Instance& i) { return fmt::format("<Instance {} {}>", i.profile, i.uuid); });
}

std::vector<GpuView> gpus_of(const FrameView& view) {
  std::vector<GpuView> gpus;
  gpus.reserve(view.frame->gpus.size());
  for (const DeviceSample& gpu : view.frame->gpus) gpus.push_back({{view.frame, &gpu}, view.shown});
  return gpus;
}

std::string frame_json(const FrameView& view) {
  std::string out;
  JsonWriter json(out, JsonWriter::Layout::one_line);
  if (view.ledger_view) {
    write_frame(json, host_name(), *view.frame, *view.ledger_view, view.shown);
  } else {
    write_frame(json, host_name(), *view.frame);
  }
  return out;
}

nb::dict field_descriptions() {
  nb::dict fields;
  for (const FieldInfo& field : kGpuFieldTable) fields[key(field.name)] = field.description;
  return fields;
}

}  // namespace

void bind_frames(nb::module_& module) {
  bind_process(module);
  bind_instance(module);
  bind_gpu(module);
  nb::class_<FrameView>(module, "Frame")
      .def("time_us", [](const FrameView& view) { return view.frame->time->time_since_epoch().count(); })
      .def("elapsed_s", [](const FrameView& view) { return to_seconds(view.frame->elapsed.value_or(0s)); })
      .def("gpus", gpus_of)
      .def("json", frame_json);
  module.def("fields", field_descriptions, "Every field's name, with what it means.");
}

}  // namespace gpuvane::python
