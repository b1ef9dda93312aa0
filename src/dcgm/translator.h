#pragma once

#include <vector>

#include "backends/backend.h"
#include "dcgm/fields.h"
#include "dcgm/series.h"

namespace gpuvane::dcgm {

inline constexpr int kXidField = 230;

// Gives DCGM's spelling of a PCI address: "0000:0a:00.0" becomes "00000000:0A:00.0".
std::string long_bus_id(std::string pci);

// Stands for any field of this type that gpuvane does not read. Its readings are blank, as unsupported.
const FieldMeta& unread_field(Type type);

// Turns the successive samples of one GPU into the readings of one DCGM field.
class Translator {
 public:
  Translator(const FieldMeta& field, std::size_t device_count);

  // Adds to `query` whatever this field is computed from.
  void ask_for(Query& query) const;

  // Usually gives one reading. A list of processes gives one for each process, and the Xid field one for each error.
  std::vector<Reading> translate(const DeviceSample& gpu);

 private:
  Reading number(Value value) const;
  Reading identifier(const Device& device) const;
  Value nvlink_rate(const Metrics& metrics);
  std::vector<Reading> processes(const DeviceSample& gpu) const;
  std::vector<Reading> xids(const DeviceSample& gpu);

  const FieldMeta& field_;
  std::optional<Field> metric_;
  std::size_t device_count_;
  Value last_total_;  // the sum of the NVLink counters at the previous sample
  double last_rate_ = 0;
  bool has_given_xid_reading_ = false;
};

}  // namespace gpuvane::dcgm
