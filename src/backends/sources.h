#pragma once

// Lets a backend describe a device instead of writing code to read it.
//
// A source is a named function that gives a Reading of one field, from a file, a counter or a library call. A backend
// adds the sources of each field in order of preference, and Sources does the rest in the same way for all backends:
// - It tries a field's sources in order, and uses the first that gives a number.
// - If none does, it reports the failure that best tells the user what to do, which `gpuvane doctor` shows.
// - A rate needs two readings, so the first time one is asked for, it waits briefly and reads again.
//
// backends/rate.h and backends/kernel/sensors.h have ready-made sources and ways to combine them.

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "backends/backend.h"

namespace gpuvane {

// Says why a value is missing or inexact, and what the user can do about it. Both texts must be string literals.
struct Advice {
  std::string_view reason;
  std::string_view remedy;
};

struct Reading {
  Reading() = default;
  Reading(Value read, Advice given = {}) : value(read), advice(given) {}

  // Stands for a rate that has only the first of its two readings. Sources does not fall back to the next source for
  // it.
  static Reading pending();

  Value value;
  Advice advice;
  bool is_pending = false;
};

// No rate is computed over a longer time than this. It would not describe the present, and the counter may have wrapped
// around in between.
inline constexpr Duration kLongestWindow = 120s;

class Sources {
 public:
  using Read = std::function<Reading()>;
  // Fills in the processes and instances. The status of the returned reading says how complete the list is.
  using ReadProcesses = std::function<Reading(DeviceSample&)>;

  explicit Sources(const Platform& platform) : clock_(platform.clock), first_window_(platform.first_window) {}

  // `name` is the file, call or counter, as `gpuvane doctor` shows it.
  void add(Field field, std::string name, Read read);
  void set_processes(std::string name, ReadProcesses read);

  // The first time a rate is asked for, this waits for the platform's `first_window` and reads again, so that even a
  // single sample has a figure.
  void read(const Query& query, DeviceSample& sample);

  // Turns that wait off. Use it for a device that wakes or returns during monitoring, where a wait would delay a tick.
  void skip_first_wait();

 private:
  struct Source {
    std::string name;
    Read read;
  };

  bool has_been_asked(const Query& query) const;
  bool read_once(const Query& query, DeviceSample& sample);
  Reading read_field(Field field, std::string* source_name);

  const Clock* clock_;
  Duration first_window_;
  std::multimap<Field, Source> sources_;
  std::string process_source_;
  ReadProcesses read_processes_;
  Query asked_;
  SteadyTime last_read_;
  FieldSet ever_known_;
};

// Makes a DeviceReader from these sources. `check` runs before each read, and fails if the device is out of reach.
std::unique_ptr<DeviceReader> make_reader(
    Sources sources, std::function<ReadResult()> check = [] { return ReadResult(); });

// Rounds to two decimals. Further digits of a ratio of counters are noise.
double rounded(double number);

// Applies `function` to the number, if there is one, and keeps the status.
template <typename Function>
Value transformed(Value value, Function function) {
  return value.number() ? Value::known(function(*value.number()), value.status()) : value;
}

inline Value marked(Value value, Status status) {
  return value.number() ? Value::known(*value.number(), status) : value;
}

Value mib_of(Value bytes);

// Adds sources of used, total and free memory. `used` and `total` give MiB, and free memory is their difference.
void add_memory(Sources& sources, const std::string& name, const Sources::Read& used, const Sources::Read& total);

}  // namespace gpuvane
