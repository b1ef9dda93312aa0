#include <mutex>
#include <thread>

#include "backends/capture.h"
#include "cli/console.h"
#include "cli/gpu_access.h"
#include "engine/sampler.h"
#include "host/host.h"
#include "report/status/diagnosis.h"

namespace gpuvane {
namespace {

// What the backends that found nothing looked for. The engine tells that only if all of them fail.
class AbsentDrivers {
 public:
  std::vector<Backend> listen_to(std::vector<Backend> backends) const {
    for (Backend& backend : backends) {
      backend = [find = backend, state = state_](const Platform& platform) {
        auto found = find(platform);
        const std::lock_guard lock(state->mutex);
        if (!found) state->messages.push_back(found.error().message);
        return found;
      };
    }
    return backends;
  }

  std::vector<std::string> messages() const {
    const std::lock_guard lock(state_->mutex);
    return state_->messages;
  }

 private:
  struct State {
    std::mutex mutex;
    std::vector<std::string> messages;
  };

  std::shared_ptr<State> state_ = std::make_shared<State>();
};

Result<Frame> examine(Engine& engine, const GpuSelection& selection) {
  const auto gpus = select_gpus(engine, selection);
  if (!gpus) return propagate(gpus);
  Sampler sampler(engine, *gpus, {.fields = FieldSet::all_of_gpu(), .processes = true, .provenance = true});
  Frame frame = sampler.sample_patiently();
  // NVIDIA's profiling counters have values only from the second sample on.
  const auto is_warming_up = [](const DeviceSample& gpu) {
    return gpu.state == DeviceState::ok && gpu.metrics[Field::sm_active_percent].status() == Status::no_data;
  };
  if (std::ranges::none_of(frame.gpus, is_warming_up)) return frame;
  std::this_thread::sleep_for(300ms);
  return sampler.sample_patiently();
}

Result<int> doctor_main(const Arguments& arguments) {
  GpuSelection selection;
  bool as_json = false;
  OptionReader options(arguments);
  options.read("gpus", selection, GpuSelection::parse);
  options.choose("format", as_json, {{"text", false}, {"json", true}});
  if (!options.result()) return propagate(options.result());
  const auto folder = arguments.text("capture");
  if (const auto prepared = folder ? prepare_capture(*folder) : Result<>(); !prepared) return propagate(prepared);

  const AbsentDrivers absent;
  const auto read_log = folder ? std::make_shared<ReadLog>() : nullptr;
  const auto engine = Engine::start(
      {.backends = absent.listen_to(all_backends()), .platform = {.root = system_root(), .read_log = read_log}});
  const Result<Frame> frame = engine ? examine(**engine, selection) : propagate(engine);

  // That no GPU was found is worth a bug report too.
  if (folder && (frame || !engine)) {
    ReadLog::Entries entries = read_log->entries();
    entries["/doctor.json"] = {ReadLog::Entry::Kind::file, format_diagnosis_json(frame.value_or(Frame()), {})};
    if (const auto saved = save_capture(*folder, std::move(entries), frame.value_or(Frame())); !saved)
      return propagate(saved);
    say(fmt::format("saved {0}; replay it with GPUVANE_SYSROOT={0} gpuvane", printable(*folder)));
  }
  if (!frame) return propagate(frame);
  return print(as_json ? format_diagnosis_json(*frame, absent.messages())
                       : format_diagnosis(*frame, absent.messages(), output_width()));
}

}  // namespace

Command doctor_command() {
  return {.name = "doctor",
          .summary = "Say where each metric comes from, and how to get what is missing",
          .examples =
              "  gpuvane doctor\n"
              "  gpuvane doctor --capture my-machine && tar czf my-machine.tar.gz my-machine\n",
          .options = {kGpusOption,
                      {"format", "text|json", "Of the output (default: text)"},
                      {"capture", "DIR", "Also save what was read, without serial numbers or names, for a bug report"}},
          .run = doctor_main};
}

}  // namespace gpuvane
