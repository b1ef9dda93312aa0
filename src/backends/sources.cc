#include "backends/sources.h"

#include <algorithm>
#include <cmath>
#include <thread>

#include "base/units.h"

namespace gpuvane {
namespace {

class SourcesReader final : public DeviceReader {
 public:
  SourcesReader(Sources sources, std::function<ReadResult()> check)
      : sources_(std::move(sources)), check_(std::move(check)) {}

  ReadResult attach() override { return check_(); }
  void identify(Device& /*device*/) override {}

  ReadResult read(const Query& query, DeviceSample& sample) override {
    return check_().map([&] { sources_.read(query, sample); });
  }

 private:
  Sources sources_;
  std::function<ReadResult()> check_;
};

// Ranks a failure by how much it tells the user. Any other status outranks "not supported", and within each of those
// two groups a failure with a reason outranks one without.
int usefulness_of(const Reading& failed) {
  if (failed.value.status() != Status::not_supported) return failed.advice.reason.empty() ? 2 : 3;
  return failed.advice.reason.empty() ? 0 : 1;
}

Provenance provenance_of(std::optional<Field> field, std::string source, const Reading& reading) {
  const Advice advice = reading.value.status() == Status::ok ? Advice() : reading.advice;
  return {field, std::move(source), std::string(advice.reason), std::string(advice.remedy)};
}

}  // namespace

Reading Reading::pending() {
  Reading reading(Value::unknown(Status::no_data), {.reason = "a rate needs a second reading"});
  reading.is_pending = true;
  return reading;
}

void Sources::add(Field field, std::string name, Read read) {
  sources_.emplace(field, Source{std::move(name), std::move(read)});
}

void Sources::set_processes(std::string name, ReadProcesses read) {
  process_source_ = std::move(name);
  read_processes_ = std::move(read);
}

void Sources::read(const Query& query, DeviceSample& sample) {
  const SteadyTime now = clock_->steady();
  if (now - std::exchange(last_read_, now) > kLongestWindow) asked_ = {};
  const bool may_wait = !has_been_asked(query) && first_window_ > 0s;
  asked_.fields = asked_.fields | query.fields;
  asked_.processes |= query.processes;
  if (read_once(query, sample) || !may_wait) return;
  std::this_thread::sleep_for(first_window_);
  sample = {};
  read_once(query, sample);
}

void Sources::skip_first_wait() {
  asked_ = {.fields = FieldSet::all_of_gpu(), .processes = true};
  last_read_ = clock_->steady();
}

bool Sources::has_been_asked(const Query& query) const {
  return (asked_.fields | query.fields) == asked_.fields && (asked_.processes || !query.processes);
}

// Returns false if any rate still needs its second reading.
bool Sources::read_once(const Query& query, DeviceSample& sample) {
  bool is_complete = true;
  for (const Field field : query.fields) {
    std::string source;
    const Reading reading = read_field(field, query.provenance ? &source : nullptr);
    sample.metrics.set(field, reading.value);
    is_complete &= !reading.is_pending;
    if (!source.empty()) sample.provenance.push_back(provenance_of(field, std::move(source), reading));
  }
  if (query.processes) {
    const Reading list = read_processes_ ? read_processes_(sample) : Value::unknown(Status::not_supported);
    sample.process_status = list.value.status();
    is_complete &= !list.is_pending;
    if (query.provenance) sample.provenance.push_back(provenance_of(std::nullopt, process_source_, list));
  }
  return is_complete;
}

Reading Sources::read_field(Field field, std::string* source_name) {
  std::optional<Reading> best;
  for (auto [entry, end] = sources_.equal_range(field); entry != end; ++entry) {
    const Reading reading = entry->second.read();
    const bool is_final = reading.value.number() || reading.is_pending;
    if (!is_final && best && usefulness_of(reading) <= usefulness_of(*best)) continue;
    best = reading;
    if (source_name != nullptr) *source_name = entry->second.name;
    if (is_final) break;
  }
  Reading reading = best.value_or(Value::unknown(Status::not_supported));
  const Status status = reading.value.status();
  if (has_number(status)) ever_known_.insert(field);
  // If a field has worked before, its failure is reported as an error, which the engine retries at its next read. The
  // engine would not ask for an unsupported or forbidden field again for a minute.
  if (ever_known_.contains(field) && (status == Status::not_supported || status == Status::no_permission)) {
    reading.value = Value::unknown(Status::error);
  }
  return reading;
}

std::unique_ptr<DeviceReader> make_reader(Sources sources, std::function<ReadResult()> check) {
  return std::make_unique<SourcesReader>(std::move(sources), std::move(check));
}

double rounded(double number) { return std::round(number * 100) / 100; }

Value mib_of(Value bytes) {
  return transformed(bytes, [](double count) { return rounded(count / kBytesPerMib); });
}

void add_memory(Sources& sources, const std::string& name, const Sources::Read& used, const Sources::Read& total) {
  sources.add(Field::memory_used_mib, name, used);
  sources.add(Field::memory_total_mib, name, total);
  sources.add(Field::memory_free_mib, name, [used, total] {
    Reading whole = total();
    if (!whole.value.number()) return whole;
    Reading part = used();
    part.value =
        transformed(part.value, [&](double mib) { return rounded(std::max(*whole.value.number() - mib, 0.0)); });
    return part;
  });
}

}  // namespace gpuvane
