#include "backends/capture.h"
#include "cli/console.h"
#include "cli/gpu_access.h"
#include "cli/output.h"
#include "host/host.h"
#include "report/status/diagnosis.h"

namespace gpuvane {
namespace {

Result<int> doctor_main(const Arguments& arguments) {
  GpuSelection selection;
  const auto format = choose_format(arguments, kDoctorFormats);
  if (!format) return propagate(format);
  OptionReader options(arguments);
  options.read("gpus", selection, GpuSelection::parse);
  if (!options.result()) return propagate(options.result());
  const auto folder = arguments.text("capture");
  if (const auto prepared = folder ? prepare_capture(*folder) : Result<>(); !prepared) return propagate(prepared);

  const auto read_log = folder ? std::make_shared<ReadLog>() : nullptr;
  const auto engine = Engine::start({.platform = {.root = system_root(), .read_log = read_log}});
  const auto gpus = engine ? select_gpus(**engine, selection) : propagate(engine);
  const Result<Frame> frame =
      gpus.map([&](const std::vector<int>& indices) { return sample_all_fields(**engine, indices); });

  // The capture is saved even if no GPU was found, since that is worth a bug report too.
  if (folder && (frame || !engine)) {
    ReadLog::Entries entries = read_log->entries();
    entries["/doctor.json"] = {ReadLog::Entry::Kind::file, format_diagnosis_json(frame.value_or(Frame()), {})};
    if (const auto saved = save_capture(*folder, std::move(entries), frame.value_or(Frame())); !saved)
      return propagate(saved);
    say(fmt::format("saved {0}; replay it with GPUVANE_SYSROOT={0} gpuvane", printable(*folder)));
  }
  if (!frame) return propagate(frame);
  const std::vector<std::string>& absent = (*engine)->backend_errors();
  return print(*format == OutputFormat::json ? format_diagnosis_json(*frame, absent)
                                             : format_diagnosis(*frame, absent, output_width()));
}

}  // namespace

Command doctor_command() {
  return {.name = "doctor",
          .summary = "Say where each metric comes from, and how to get what is missing",
          .examples =
              "  gpuvane doctor\n"
              "  gpuvane doctor --capture my-machine && tar czf my-machine.tar.gz my-machine\n",
          .options = {kGpusOption,
                      format_option<kDoctorFormats>(),
                      {"capture", "DIR",
                       "Also save what was read in this directory, without serial numbers or names, for a bug report"}},
          .run = doctor_main};
}

}  // namespace gpuvane
