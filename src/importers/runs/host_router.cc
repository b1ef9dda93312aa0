#include "importers/runs/host_router.h"

#include <algorithm>
#include <map>
#include <optional>
#include <utility>

#include "base/text.h"

namespace gpuvane {
namespace {

constexpr std::size_t kLongestNameInRefusal = 60;

enum class CardMatch { same, different, unknown };

CardMatch compare_cards(std::span<const std::shared_ptr<const Device>> cards, const Frame& frame) {
  CardMatch match = CardMatch::unknown;
  for (const DeviceSample& gpu : frame.gpus) {
    for (const auto& card : cards) {
      if (card->uuid.empty() || gpu.device->uuid.empty()) continue;
      if (card->uuid == gpu.device->uuid) return CardMatch::same;
      if (card->index == gpu.index()) match = CardMatch::different;
    }
  }
  return match;
}

}  // namespace

std::vector<std::string> distinct_names(std::span<const HostOrigin> origins) {
  const auto file_name = [](const HostOrigin& origin) { return origin.path.substr(origin.path.rfind('/') + 1); };
  std::map<std::string, int> uses_of_host;
  std::map<std::string, int> uses_of_file_name;
  for (const HostOrigin& origin : origins) {
    ++uses_of_host[origin.host];
    ++uses_of_file_name[file_name(origin)];
  }
  std::vector<std::string> names;
  names.reserve(origins.size());
  for (const HostOrigin& origin : origins) {
    if (!origin.host.empty() && uses_of_host[origin.host] == 1) {
      names.push_back(origin.host);
    } else {
      names.push_back(uses_of_file_name[file_name(origin)] == 1 ? file_name(origin) : origin.path);
    }
  }
  return names;
}

void HostRouter::declare(const std::string& host) {
  if (Route* const route = status_ ? open_route(host) : nullptr) route->is_declared = true;
}

void HostRouter::begin_file(std::string path) {
  path_ = std::move(path);
  current_ = nullptr;
}

void HostRouter::add(const Frame& frame) {
  if (!status_) return;
  const std::string& host = frame.host.name;
  // A file that has gone on with a named host may itself name none.
  const bool stays = current_ != nullptr && (host == current_->origin.host || (host.empty() && !current_->is_declared));
  if (!stays) {
    current_ = find_route(frame);
    if (current_ == nullptr) return;
    if (current_->origin.host.empty()) current_->origin.host = host;
    if (current_->cards.empty()) {
      for (const DeviceSample& gpu : frame.gpus) current_->cards.push_back(gpu.device);
    }
  }
  current_->sink->add(frame);
}

Result<std::vector<HostOrigin>> HostRouter::finish() const {
  if (!status_) return propagate(status_);
  if (routes_.size() > 1 && !unattributed_path_.empty()) {
    return bad_input("{} does not say which host it is of, and the other files are of several; read it by itself",
                     unattributed_path_);
  }
  std::vector<HostOrigin> origins;
  origins.reserve(routes_.size());
  for (const Route& route : routes_) origins.push_back(route.origin);
  return origins;
}

HostRouter::Route* HostRouter::find_route(const Frame& frame) {
  const std::string& host = frame.host.name;
  for (Route& route : routes_) {
    if (route.origin.host == host && (!host.empty() || route.is_declared)) return &route;
  }
  // The file has only now named its host, so its earlier frames were of that host too.
  if (current_ != nullptr && current_->origin.host.empty()) return current_;
  Route* const known = find_route_by_cards(frame);
  return known != nullptr ? known : open_route(host);
}

// Considers the routes that a name cannot rule out, because either they or the frame have none.
HostRouter::Route* HostRouter::find_route_by_cards(const Frame& frame) {
  const bool is_named = !frame.host.name.empty();
  Route* possible = nullptr;
  for (Route& route : routes_) {
    if (is_named && !route.origin.host.empty()) continue;
    const CardMatch match = compare_cards(route.cards, frame);
    if (match == CardMatch::same) return &route;
    if (match == CardMatch::unknown) possible = &route;
  }
  if (possible != nullptr) unattributed_path_ = is_named ? possible->origin.path : path_;
  return possible;
}

HostRouter::Route* HostRouter::open_route(const std::string& host) {
  const auto sink = make_sink_(host.empty() ? path_ : host);
  if (sink) return &routes_.emplace_back(Route{.origin = {host, path_}, .sink = *sink});
  status_ = propagate(sink);
  return nullptr;
}

HostRouter::MakeSink only_one_host(FrameSink& sink) {
  return [&sink, first = std::optional<std::string>()](const std::string& name) mutable -> Result<FrameSink*> {
    const std::string shown = ellipsize(name, kLongestNameInRefusal);
    if (first) {
      return bad_input(
          "the samples are of several hosts ({}, {}), and this needs one machine. Give one host's samples alone, or "
          "see them all with `gpuvane report`",
          first->empty() ? "one without a name" : *first, shown);
    }
    first = shown;
    return &sink;
  };
}

}  // namespace gpuvane
