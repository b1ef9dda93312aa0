// The native half of gpuvane.dcgm: the cache of samples, and subscriptions to it.

#include <nanobind/stl/map.h>
#include <nanobind/stl/pair.h>

#include "dcgm/cache.h"
#include "engine/threads/fork_guard.h"
#include "library/process_engine.h"
#include "task.h"

namespace gpuvane::python {
namespace {

using EntityPair = std::pair<int, int>;  // group and id
using CacheHandle = ProcessLocal<dcgm::Cache>;
using SubscriptionHandle = ProcessLocal<dcgm::Subscription>;

template <typename T>
std::shared_ptr<T> reach(const ProcessLocal<T>& handle) {
  if (handle.is_inherited()) raise(failure("cannot use DCGM's cache: {}", kInheritedMessage).value());
  return handle.get();
}

struct ReadingToPython {
  nb::object operator()(dcgm::NoData /*none*/) const { return nb::none(); }
  nb::object operator()(std::int64_t number) const { return nb::cast(number); }
  nb::object operator()(double number) const { return nb::cast(number); }
  nb::object operator()(const dcgm::Text& text) const { return nb::cast(*text); }
  nb::object operator()(dcgm::RunningProcess process) const {
    return nb::make_tuple(process.pid, process.memory_bytes, process.utilization_percent);
  }
};

dcgm::Reading reading_from(nb::handle value) {
  if (value.is_none()) return dcgm::NoData();
  if (nb::isinstance<nb::str>(value)) return std::make_shared<const std::string>(nb::cast<std::string>(value));
  if (nb::isinstance<nb::float_>(value)) return nb::cast<double>(value);
  return nb::cast<std::int64_t>(value);
}

dcgm::Entity entity_from(const EntityPair& pair) { return {static_cast<dcgm::EntityGroup>(pair.first), pair.second}; }

nb::list rows(const std::vector<dcgm::Entry>& entries) {
  nb::list list;
  for (const auto& [key, sample] : entries) {
    list.append(nb::make_tuple(static_cast<int>(key.entity.group), key.entity.id, key.field,
                               sample.time.time_since_epoch().count(), std::visit(ReadingToPython(), sample.reading),
                               dcgm::is_blank(sample.reading)));
  }
  return list;
}

nb::list field_rows() {
  nb::list list;
  for (const dcgm::FieldMeta& field : dcgm::kFields) {
    list.append(nb::make_tuple(field.id, field.name, field.newer_name, field.tag, static_cast<char>(field.type),
                               field.is_global(), field.short_name, field.unit));
  }
  return list;
}

Task open_cache(const std::map<int, char>& type_letters) {
  std::map<int, dcgm::Type> types;
  for (const auto& [id, letter] : type_letters) types.emplace(id, static_cast<dcgm::Type>(letter));
  return Task([types](const std::stop_token& stop) {
    return process_engine(stop).map([&](Engine* engine) {
      return std::tuple(CacheHandle(std::make_shared<dcgm::Cache>(*engine, types)), engine->select({}).value());
    });
  });
}

Task subscribe(const CacheHandle& handle, const std::vector<EntityPair>& entities, std::vector<int> fields,
               std::int64_t period_us, std::int64_t keep_us, std::size_t keep_samples) {
  dcgm::Request request{{}, std::move(fields), Duration(period_us), {Duration(keep_us), keep_samples}};
  for (const EntityPair& entity : entities) request.entities.push_back(entity_from(entity));
  return Task([cache = reach(handle), request](const std::stop_token& stop) {
    return cache->subscribe(request, stop).map([](auto started) { return SubscriptionHandle(std::move(started)); });
  });
}

void inject(const CacheHandle& handle, const EntityPair& entity, int field, std::int64_t time_us, nb::handle value) {
  const auto time = time_us == 0 ? std::nullopt : std::optional(WallTime(Duration(time_us)));
  or_raise(reach(handle)->inject({entity_from(entity), field}, reading_from(value), time));
}

nb::list injected_history(const CacheHandle& handle, const EntityPair& entity, int field) {
  return rows(reach(handle)->injected_history({entity_from(entity), field}));
}

nb::object find_fault(const CacheHandle& handle, int gpu, const std::map<int, double>& values) {
  const Health health = reach(handle)->judge(gpu, values);
  return health.fault ? nb::cast(health.fault->describe()) : nb::none();
}

nb::list history(const SubscriptionHandle& handle, const EntityPair& entity, int field) {
  return rows(reach(handle)->history({entity_from(entity), field}));
}

nb::tuple samples_since(const SubscriptionHandle& handle, std::int64_t cursor_us) {
  WallTime cursor{Duration(cursor_us)};
  const auto entries = reach(handle)->since(cursor);
  return nb::make_tuple(rows(entries), cursor.time_since_epoch().count());
}

Task update(const SubscriptionHandle& handle) {
  return Task([subscription = reach(handle)](const std::stop_token& stop) {
    subscription->update(stop);
    return Result<bool>(true);
  });
}

}  // namespace

void bind_dcgm(nb::module_& module) {
  nb::class_<SubscriptionHandle>(module, "DcgmSubscription")
      .def("is_inherited", &SubscriptionHandle::is_inherited)
      .def("latest", [](const SubscriptionHandle& handle) { return rows(reach(handle)->latest()); })
      .def("since", samples_since)
      .def("history", history)
      .def("update", update);
  nb::class_<CacheHandle>(module, "DcgmCache")
      .def("subscribe", subscribe)
      .def("inject", inject, nb::arg("entity"), nb::arg("field"), nb::arg("time_us"), nb::arg("value").none())
      .def("injected", [](const CacheHandle& handle) { return rows(reach(handle)->injected()); })
      .def("injected_history", injected_history)
      .def("find_fault", find_fault)
      .def("forget_injected", [](const CacheHandle& handle) { reach(handle)->forget_injected(); });
  module.def("dcgm_fields", field_rows).def("open_dcgm_cache", open_cache);
}

}  // namespace gpuvane::python
