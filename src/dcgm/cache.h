#pragma once

// DCGM's field cache, built on the engine. The Python package gpuvane.dcgm puts DCGM's API on top of it.
//
// A client subscribes to some fields of some entities. A Watch samples them, a Translator turns each sample into DCGM's
// types and units, and a Series keeps the history. DCGM has one series of each field for all clients, so a client with
// a short period floods one with a long period. Here each subscription has its own series, and only injected samples
// are shared.

#include <map>
#include <memory>
#include <mutex>
#include <vector>

#include "dcgm/entity.h"
#include "dcgm/translator.h"
#include "engine/watch.h"
#include "model/health.h"

namespace gpuvane::dcgm {

struct Key {
  Entity entity;
  int field = 0;

  friend auto operator<=>(const Key&, const Key&) = default;
};

struct Entry {
  Key key;
  Sample sample;
};

struct Request {
  std::vector<Entity> entities;
  std::vector<int> fields;
  Duration period = 1s;
  Retention retention;
};

// Every field that can be subscribed to, by its id.
using FieldTable = std::map<int, const FieldMeta*>;

// The series of some fields of some entities. Thread-safe.
class Subscription {
 public:
  // For each field, the sample with the latest time, even if an injection put that in the future. A field without
  // samples gives NoData.
  std::vector<Entry> latest() const;

  // The samples after `cursor` and up to now, by key and then by time. It moves `cursor` to now, so that successive
  // calls neither repeat nor skip a sample.
  std::vector<Entry> since(WallTime& cursor);

  // All samples of one key that are kept, even those in the future.
  std::vector<Entry> history(const Key& key) const;

  // Reads all fields now, whatever the period.
  void update(const std::stop_token& stop = {});

 private:
  friend class Cache;

  struct Track {
    Translator translator;
    Series series;
    WallTime paused_until;  // an injected sample suspends polling until then
  };

  Subscription(Engine& engine, Request request, const FieldTable& fields);

  void start_watches();
  void add(const Frame& frame, bool events);
  void add(const Entity& entity, const DeviceSample& sample, WallTime time, bool events);
  void inject(const Key& key, Sample sample, bool pauses);
  // Moves a time past what since() has already handed out, so that a sample with that time is not skipped.
  WallTime unread(WallTime time) const { return std::max(time, read_until_ + 1us); }

  Engine& engine_;
  Request request_;
  std::vector<int> gpus_;
  Query polled_;
  Query events_;

  mutable std::mutex mutex_;
  std::map<Key, Track> tracks_;
  WallTime read_until_;

  std::vector<std::unique_ptr<Watch>> watches_;  // declared last, so that their threads stop first
};

// Thread-safe. The engine must outlive it and its subscriptions.
class Cache {
 public:
  // `known_fields` may name more of DCGM's fields than gpuvane reads. Those are blank, but can be injected.
  explicit Cache(Engine& engine, const std::map<int, Type>& known_fields = {});

  // Returns when every field has been read once. Sampling ends with the last copy of the pointer.
  Result<std::shared_ptr<Subscription>> subscribe(Request request, const std::stop_token& stop = {});

  // Adds a sample to all present and future subscriptions of its key. The present ones stop polling that field until
  // one period after the sample's time. Without a time, the current time is used.
  Result<> inject(const Key& key, Reading reading, std::optional<WallTime> time);

  // The latest injected sample of each key that has one.
  std::vector<Entry> injected() const;
  std::vector<Entry> injected_history(const Key& key) const;
  void forget_injected();

  // The verdict on a GPU that has these values, by field id and in DCGM's units.
  Health judge(int gpu, const std::map<int, double>& values) const;

 private:
  Result<> check(std::span<const Entity> entities, std::span<const int> fields) const;

  Engine& engine_;
  FieldTable fields_;
  mutable std::mutex mutex_;
  std::map<Key, Series> injected_;
  std::vector<std::weak_ptr<Subscription>> subscriptions_;
};

}  // namespace gpuvane::dcgm
