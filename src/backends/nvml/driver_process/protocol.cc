#include "backends/nvml/driver_process/protocol.h"

#include <algorithm>
#include <bit>
#include <concepts>
#include <type_traits>

namespace gpuvane::nvml {
namespace {

// Each of these lists the members of one type that are sent, once for both directions. `visit` is a Writer or a Reader.
template <typename T, typename Wanted>
concept Is = std::same_as<std::remove_const_t<T>, Wanted>;

void members(auto& visit, Is<Query> auto& query) {
  visit(query.fields, query.processes, query.listing, query.instance_fields, query.provenance);
}
void members(auto& visit, Is<Device> auto& device) {
  visit(device.uuid, device.name, device.pci, device.is_integrated, device.keeps_cached_pages);
}
void members(auto& visit, Is<DeviceDetails> auto& details) {
  visit(details.brand, details.serial, details.firmware_version, details.library_version, details.cuda_version,
        details.minor_number, details.compute_capability, details.pci_id, details.pci_subsystem_id);
}
void members(auto& visit, Is<Process> auto& process) {
  visit(process.pid, process.metrics, process.instance, process.may_compute, process.may_draw);
}
void members(auto& visit, Is<Instance> auto& instance) {
  visit(instance.uuid, instance.profile, instance.gpu_instance, instance.compute_instance, instance.metrics);
}
void members(auto& visit, Is<Provenance> auto& provenance) {
  visit(provenance.field, provenance.source, provenance.reason, provenance.remedy);
}
void members(auto& visit, Is<DeviceSample> auto& sample) {
  visit(sample.metrics, sample.process_status, sample.processes, sample.instances, sample.xids, sample.provenance);
}
void members(auto& visit, Is<Outage> auto& outage) { visit(outage.state, outage.status, outage.message); }

template <typename T>
concept Whole = std::integral<T> || std::is_enum_v<T>;

// Appends values to a message, one field for each text or number.
class Writer {
 public:
  explicit Writer(std::string kind) : message_{std::move(kind)} {}

  template <typename... Values>
  Writer& operator()(const Values&... values) {
    (put(values), ...);
    return *this;
  }

  Message take() { return std::move(message_); }

 private:
  void put(const std::string& text) { message_.push_back(text); }

  template <typename T>
  void put(const T& value) {
    if constexpr (Whole<T>) {
      message_.push_back(std::to_string(static_cast<std::int64_t>(value)));
    } else {
      members(*this, value);
    }
  }

  template <typename T>
  void put(const std::optional<T>& value) {
    (*this)(value.has_value(), value.value_or(T()));
  }

  template <typename T>
  void put(const std::vector<T>& items) {
    put(items.size());
    for (const T& item : items) put(item);
  }

  // Fields go by name, because the program may have been upgraded since its client started.
  void put(const FieldSet& fields) {
    for (const Field field : fields) message_.emplace_back(info(field).name);
    message_.emplace_back();
  }

  void put(const Metrics& metrics) {
    for (const Field field : metrics.fields()) {
      const Value value = metrics[field];
      message_.emplace_back(info(field).name);
      (*this)(value.status(), std::bit_cast<std::int64_t>(value.number().value_or(0)),
              value.time().time_since_epoch().count());
    }
    message_.emplace_back();
  }

  Message message_;
};

// Reads what a Writer wrote, in the same order.
class Reader {
 public:
  explicit Reader(const Message& message) : fields_(message), size_(message.size()) {}

  template <typename... Values>
  void operator()(Values&... values) {
    (get(values), ...);
  }

 private:
  std::string_view next_text() { return fields_.text(++position_); }
  std::int64_t next_integer() { return fields_.integer<std::int64_t>(++position_).value_or(0); }

  void get(std::string& text) { text = next_text(); }

  template <typename T>
  void get(T& value) {
    if constexpr (Whole<T>) {
      value = static_cast<T>(next_integer());
    } else {
      members(*this, value);
    }
  }

  template <typename T>
  void get(std::optional<T>& value) {
    const bool has_value = next_integer() != 0;
    get(value.emplace());
    if (!has_value) value.reset();
  }

  template <typename T>
  void get(std::vector<T>& items) {
    items.resize(std::min(static_cast<std::size_t>(next_integer()), size_));
    for (T& item : items) get(item);
  }

  void get(FieldSet& fields) {
    for (auto name = next_text(); !name.empty(); name = next_text()) {
      if (const auto field = find_field(name)) fields.insert(*field);
    }
  }

  void get(Metrics& metrics) {
    for (auto name = next_text(); !name.empty(); name = next_text()) {
      const auto status = static_cast<Status>(next_integer());
      const auto number = std::bit_cast<double>(next_integer());
      const WallTime time{Duration(next_integer())};
      if (const auto field = find_field(name)) metrics.set(*field, Value::known(number, status).at(time));
    }
  }

  MessageFields fields_;
  std::size_t size_;
  std::size_t position_ = 0;
};

}  // namespace

Message to_message(const Query& query) { return Writer("read")(query).take(); }
Message to_message(const Device& device) { return Writer("device")(device).take(); }
Message to_message(const DeviceDetails& details) { return Writer("details")(details).take(); }
Message to_message(const DeviceSample& sample) { return Writer("sample")(sample).take(); }
Message to_message(const Outage& outage, const std::vector<int>& xids) { return Writer("outage")(outage, xids).take(); }

void from_message(const Message& message, Query& query) { Reader{message}(query); }
void from_message(const Message& message, Device& device) { Reader{message}(device); }
void from_message(const Message& message, DeviceDetails& details) { Reader{message}(details); }
void from_message(const Message& message, DeviceSample& sample) { Reader{message}(sample); }
void from_message(const Message& message, Outage& outage, std::vector<int>& xids) { Reader{message}(outage, xids); }

}  // namespace gpuvane::nvml
