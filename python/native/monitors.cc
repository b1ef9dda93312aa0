// The monitor of one process, and the one that the ranks of a node share.

#include "arguments.h"
#include "engine/threads/fork_guard.h"
#include "frames.h"
#include "library/monitor.h"
#include "library/node_monitor.h"
#include "recording/recording_file.h"
#include "report/summary/summary_report.h"
#include "runs.h"
#include "task.h"
#include "text/json_writer.h"

namespace gpuvane::python {
namespace {

using MonitorHandle = ProcessLocal<InProcessMonitor>;

std::optional<nvml::DriverProgram> driver_program(const std::vector<nb::bytes>& words) {
  if (words.empty()) return std::nullopt;
  nvml::DriverProgram program{.path = to_string(words.front())};
  for (const nb::bytes& word : words) program.arguments.push_back(to_string(word));
  return program;
}

void construct_options(MonitorOptions* place, std::string_view gpus, const std::optional<std::string>& fields,
                       std::string_view interval, const nb::bytes& output, bool overwrites, const nb::bytes& command,
                       bool reads_stacks, bool tracks_progress, bool probes,
                       const std::vector<nb::bytes>& driver_command) {
  new (place) MonitorOptions{.gpus = gpus_argument(gpus),
                             .interval = argument("interval", parse_interval(interval)),
                             .fields = fields ? fields_argument(fields) : FieldSet(),
                             .recording_path = output.size() > 0 ? std::optional(to_string(output)) : std::nullopt,
                             .overwrites = overwrites,
                             .command = to_string(command),
                             .open_memory = reads_stacks ? open_memory_directly : MemoryOpener(),
                             .driver_program = driver_program(driver_command),
                             .tracks_progress = tracks_progress,
                             .probes = probes};
}

// The monitor would refuse this too, but its message names the command line's option.
Result<> check_output_is_free(const MonitorOptions& options) {
  const auto& path = options.recording_path;
  if (!path || RecordingFile::check_is_free(*path, options.overwrites)) return {};
  return bad_input("{} exists; choose another name, or pass overwrite=True", printable(*path));
}

Task monitor(const MonitorOptions& options) {
  return Task([options](const std::stop_token& stop) -> Result<MonitorHandle> {
    if (const auto free = check_output_is_free(options); !free) return propagate(free);
    return InProcessMonitor::start(options, stop).map([](auto started) { return MonitorHandle(std::move(started)); });
  });
}

Task finish_monitor(const MonitorHandle& handle, const std::string& last_error) {
  const auto finish = [running = handle.get(), last_error](const std::stop_token& /*stop*/) -> Result<ReportView> {
    if (!running) return failure("this monitor has no summary here: {}", kInheritedMessage);
    return ReportView{running->finish(last_error)};
  };
  return Task(finish, Task::IfNoThread::run_here);
}

// The latest frame, and each alert as JSON.
std::tuple<std::optional<FrameView>, std::vector<std::string>> progress_view(const RunProgress& progress) {
  std::vector<std::string> alerts;
  alerts.reserve(progress.alerts.size());
  for (const Finding& finding : progress.alerts)
    alerts.push_back(format_json_document([&](JsonWriter& json) { write_finding(json, finding); }));
  return {progress.latest ? std::optional(FrameView{progress.latest}) : std::nullopt, std::move(alerts)};
}

// The folder of the probe's package and the address to attach it to, or nothing.
std::vector<nb::bytes> probe_access(const ProbeEndpoint* probe) {
  if (probe == nullptr || !probe->problem().empty()) return {};
  const auto bytes = [](const std::string& text) { return nb::bytes(text.data(), text.size()); };
  return {bytes(probe->code_folder()), bytes(probe->address())};
}

void bind_node_monitor(nb::module_& module) {
  nb::class_<NodeMonitor>(module, "NodeMonitor")
      .def("__init__",
           [](NodeMonitor* place, int copy, int launcher) { new (place) NodeMonitor(duplicate(copy), launcher); })
      .def("resume",
           [](NodeMonitor& node, const MonitorOptions& options) {
             or_raise(check_output_is_free(options));
             or_raise(node.resume(options));
           })
      .def("pause", &NodeMonitor::pause)
      .def("end_for_now", &NodeMonitor::end_for_now)
      .def("abandon_file", &NodeMonitor::abandon_file)
      .def("mark", [](NodeMonitor& node, int rank, const std::string& name,
                      std::int64_t time_us) { node.mark(rank, name, SteadyTime(Duration(time_us))); })
      .def("leave", &NodeMonitor::leave)
      .def("borrow_memory", [](NodeMonitor& node, int pid, int fd) { node.borrow_memory(pid, duplicate(fd)); })
      .def("take_progress", [](NodeMonitor& node) { return progress_view(node.take_progress()); })
      .def("probe_access", [](const NodeMonitor& node) { return probe_access(node.probe()); })
      .def("bytes_to_last_end", &NodeMonitor::bytes_to_last_end)
      .def("warnings", &NodeMonitor::warnings);
}

}  // namespace

void bind_monitors(nb::module_& module) {
  nb::class_<MonitorOptions>(module, "MonitorOptions")
      .def("__init__", construct_options, nb::arg("gpus"), nb::arg("fields").none(), nb::arg("interval"),
           nb::arg("output"), nb::arg("overwrite"), nb::arg("command"), nb::arg("stacks"), nb::arg("tracks_progress"),
           nb::arg("probe"), nb::arg("driver_command"));
  nb::class_<MonitorHandle>(module, "Monitor")
      .def("is_inherited", &MonitorHandle::is_inherited)
      .def("mark",
           [](const MonitorHandle& handle, const std::string& name) {
             if (const auto running = handle.get()) running->mark(name);
           })
      .def("take_progress",
           [](const MonitorHandle& handle) {
             const auto running = handle.get();
             return progress_view(running ? running->take_progress() : RunProgress());
           })
      .def("probe_access", [](const MonitorHandle& handle) { return probe_access(handle.get()->probe()); })
      .def("finish", finish_monitor);
  module.def("monitor", monitor);
  bind_node_monitor(module);
}

}  // namespace gpuvane::python
