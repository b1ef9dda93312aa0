#include "history/day_writer.h"

#include <sys/stat.h>
#include <unistd.h>

#include <cmath>
#include <tuple>
#include <utility>

#include "base/file_creation.h"
#include "base/text.h"
#include "recording/writer_lock.h"

namespace gpuvane::history {
namespace {

// The date jumps against the steady clock when it is set, and when the machine has slept.
bool date_has_jumped(const SamplePosition& before, const SamplePosition& now) {
  constexpr Duration kLargestDrift = 1s;
  return std::chrono::abs((*now.time - *before.time) - (*now.elapsed - *before.elapsed)) > kLargestDrift;
}

bool was_deleted(const Fd& file) {
  struct stat status{};
  return fstat(file.get(), &status) == 0 && status.st_nlink == 0;
}

bool are_on_one_day(WallTime one, WallTime other) {
  return std::chrono::floor<std::chrono::days>(one) == std::chrono::floor<std::chrono::days>(other);
}

}  // namespace

DayWriter::DayWriter(Store store, DayWriterOptions options)
    : store_(std::move(store)), options_(std::move(options)), timeline_(options_.interval) {}

void DayWriter::add(const Frame& live) {
  const SamplePosition before = timeline_.now();
  const SamplePosition& now = timeline_.advance(live);
  Frame frame = live;
  for (DeviceSample& gpu : frame.gpus) {
    hide_commands_of_others(gpu);
    estimate_missing_energy(gpu);
  }

  if (writer_ && (now.after_gap || date_has_jumped(before, now) || was_deleted(file_.fd))) close();
  if (writer_) {
    write(frame);
    if (!writer_ || (are_on_one_day(file_.first_time, *now.time) && file_.bytes < options_.most_file_bytes)) return;
    close();
    for (DeviceSample& gpu : frame.gpus) gpu.xids.clear();  // the old file has told of them
  }
  open(now);
  if (writer_) write(frame);
}

void DayWriter::close() {
  if (!writer_) return;
  if (!file_.has_failed) writer_->finish({.elapsed = file_.length});
  writer_.reset();
  if (file_.bytes == 0) unlink(file_.path.c_str());
  file_ = {};
}

void DayWriter::hide_commands_of_others(DeviceSample& gpu) const {
  for (Process& process : gpu.processes) {
    if (!process.identity || process.identity->user == options_.user) continue;
    ProcessIdentity hidden = *process.identity;
    hidden.command.clear();
    process.identity = std::make_shared<const ProcessIdentity>(std::move(hidden));
  }
}

// A running total stays right when the samples between two readings are dropped, which readings of power do not.
void DayWriter::estimate_missing_energy(DeviceSample& gpu) {
  const Status counter = gpu.metrics[Field::energy_j].status();
  if (counter != Status::not_supported && counter != Status::no_permission) return;
  EnergyMeter& meter = meters_[gpu.index()];
  meter.add(timeline_.now(), gpu.metrics);
  if (!gpu.metrics.number(Field::power_w)) return;
  const double joules = meter.total().value_or(Energy()).joules;
  gpu.metrics.set(Field::energy_j, Value::known(std::round(joules * 1000) / 1000, Status::estimated));
}

void DayWriter::open(const SamplePosition& now) {
  const std::string name = file_name_for(*now.time);
  const std::string path = store_.path_of(name);
  // The folder is made again in case the user has deleted it to make room.
  auto created = make_directories(store_.directory(), Privacy::internal).and_then([&] {
    return create_file(path, Privacy::internal, O_WRONLY | O_EXCL);
  });
  if (!created) return complain(created.error().message);
  mark_as_being_written(created->fd.get());
  file_ = {.fd = std::move(created->fd), .path = path, .first_time = *now.time, .first_elapsed = *now.elapsed};
  writer_.emplace([this](std::string_view bytes) { return append(bytes); }, RunStart{.host = options_.host},
                  options_.interval);
  options_.on_new_file(name);
}

void DayWriter::write(Frame& frame) {
  frame.elapsed = file_.length = *timeline_.now().elapsed - file_.first_elapsed;
  writer_->add(frame);
  if (file_.has_failed) close();
}

bool DayWriter::append(std::string_view bytes) {
  const auto written = write_all(file_.fd.get(), bytes);
  if (written) {
    file_.bytes += bytes.size();
    has_complained_ = false;
    return true;
  }
  std::ignore = ftruncate(file_.fd.get(), static_cast<off_t>(file_.bytes));  // removes the torn chunk
  file_.has_failed = true;
  complain(fmt::format("cannot write {}: {}", printable(file_.path), errno_text(written.error())));
  return false;
}

void DayWriter::complain(std::string_view problem) {
  if (!std::exchange(has_complained_, true))
    options_.warn(fmt::format("{}. The history will have a gap until it can be written again", problem));
}

}  // namespace gpuvane::history
