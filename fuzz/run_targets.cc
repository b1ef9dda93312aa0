#include <algorithm>
#include <deque>

#include "consumers.h"
#include "history/thinning.h"
#include "importers/json/usage_reader.h"
#include "importers/prometheus/fleet_reader.h"
#include "importers/runs/stored_run.h"
#include "recording/byte_sources.h"
#include "recording/container.h"
#include "recording/recording.h"
#include "report/status/fleet_status.h"
#include "report/usage/usage_report.h"
#include "ssh/host_status.h"
#include "ssh/transcript.h"
#include "target.h"

namespace gpuvane::fuzz {
namespace {

void read_stored(std::string_view bytes, const ImportOptions& options, std::size_t pick) {
  std::deque<Consumers> hosts;
  HostRouter router([&](const std::string& /*name*/) -> Result<FrameSink*> { return &hosts.emplace_back(pick); });
  const auto run = route_recording_or_log(bytes_of(bytes), options, router);
  if (!succeeded(run)) return;
  for (const std::string& warning : run->warnings) require_printable(warning);
  for (Consumers& host : hosts) host.finish(run->start, run->end);
}

// The targets for the kinds of file differ only in their seeds, since one reader tells the kinds apart.
void stored_file(std::string_view input) { read_stored(input, {}, input.size()); }

// The first line is the value of --columns.
void log_with_columns(std::string_view input) {
  const ImportOptions options{.columns = std::string(take_line(input)), .interval = 500ms};
  read_stored(input, options, input.size());
}

// Each part of the input is packed as the content of a chunk. Mutating a whole file would hardly ever get past zstd and
// its checksum.
void recording_chunks(std::string_view input) {
  static recording::ChunkPacker packer;
  std::string file(recording::kSignature);
  for (const std::string_view payload : parts_of(input)) file += packer.pack(payload);
  read_stored(file, {}, input.size());
  succeeded(history::thin_recording(bytes_of(file)));
  RecordingWriter([](std::string_view /*bytes*/) { return true; }, {}, 1s).continue_after(bytes_of(file));
}

// A log of a few kilobytes is too short for most findings. Here six bytes are a stretch of up to 63 samples.
void long_run(std::string_view input) {
  constexpr std::size_t kStretchBytes = 6;
  constexpr std::size_t kMostStretches = 16;
  constexpr std::array<Duration, 8> kSteps{0s, 1ms, 200ms, 1s, 10s, 10min, 24h, 2000h};
  Consumers consumers(input.size());
  Frame frame{.elapsed = 0s};
  for (const int index : {0, 1}) frame.gpus.push_back({.device = std::make_shared<Device>(Device{.index = index})});
  const auto ours = std::make_shared<ProcessIdentity>(ProcessIdentity{.of_command = true});
  double mib = 0;
  for (input = input.substr(0, kMostStretches * kStretchBytes); input.size() >= kStretchBytes;
       input.remove_prefix(kStretchBytes)) {
    const auto byte = [&](std::size_t at) { return static_cast<unsigned char>(input[at]); };
    for (int i = 0; i < byte(0) % 64; ++i) {
      *frame.elapsed += kSteps[byte(1) % kSteps.size()];
      mib = std::max(0.0, mib + static_cast<signed char>(byte(2)) * (1 << byte(3) % 12));
      for (DeviceSample& gpu : frame.gpus) {
        const Value load = Value::known(i % 8 < byte(5) % 8 ? 0 : byte(4) % 101 >> gpu.index());
        gpu.metrics.set(Field::utilization_percent, load);
        gpu.metrics.set(Field::memory_used_mib, Value::known(mib));
        gpu.metrics.set(Field::memory_total_mib, Value::known(80'000));
        gpu.metrics.set(Field::throttle_reasons, Value::known(byte(1) & 0xF8));
        gpu.process_status = byte(5) >= 128 ? Status::ok : Status::no_data;
        gpu.processes.assign(byte(5) >= 128 ? 1 : 0, {.pid = byte(5) >> 4,
                                                      .metrics = {{Field::memory_used_mib, Value::known(mib)},
                                                                  {Field::utilization_percent, load}},
                                                      .identity = byte(5) >= 192 ? ours : nullptr});
      }
      consumers.add(frame);
    }
  }
  consumers.finish({.command = "train"}, {.exit = CommandExit{1, *frame.elapsed}});
}

// The parts are the server's replies, in turn.
void prometheus_replies(std::string_view input) {
  using namespace prometheus;
  const auto replies = parts_of(input);
  if (replies.empty()) return;
  std::size_t next = 0;
  const ApiServer server{
      .name = "the server",
      .get = [&](std::string_view /*path*/, const QueryParameters& /*parameters*/) -> Result<HttpReply> {
        return HttpReply{200, std::string(replies[next++ % replies.size()])};
      },
      .warn = [](const std::string& warning) { require_printable(warning); }};
  const MetricSelection selection{.fields = {Field::power_w, Field::last_xid}};
  if (const auto fleet = read_fleet(server, selection); succeeded(fleet)) {
    for (const FleetHost& host : fleet->hosts) std::ranges::for_each(host.frame.gpus, require_sound);
    require_lines(format_fleet_text(*fleet, {}, 80));
    require_json(format_fleet_json(*fleet, kStatusFields));
  }

  next = 0;
  const WallTime start(1'772'359'200s);
  // The range is this short because a reply can make the reader take a step every millisecond.
  const auto past = open_past_run(server, selection, {start, start + 20ms});
  if (!succeeded(past)) return;
  std::deque<Consumers> hosts;
  const SinkForHost sink_for = [&](const std::string& /*name*/) -> Result<HostSink*> {
    return &hosts.emplace_back(input.size());
  };
  if (const auto names = past->read(sink_for, {}); succeeded(names)) require(names->size() == hosts.size());
}

// The parts are what ssh writes, to stdout and stderr by turns.
void ssh_transcript(std::string_view input) {
  ssh::Transcript transcript;
  bool is_output = true;
  for (const std::string_view part : parts_of(input)) {
    if (is_output && !succeeded(transcript.add_output(part))) return;
    if (!is_output) transcript.add_messages(part);
    is_output = !is_output;
  }
  require_printable(transcript.last_message());
  while (const auto reply = transcript.take_reply()) {
    const WallTime now(1'772'359'200s);
    const Fleet fleet{.time = now, .hosts = {ssh::host_from("host", *reply, {}, now)}, .is_first_hand = true};
    require_printable(fleet.hosts.front().error);
    std::ranges::for_each(fleet.hosts.front().frame.gpus, require_sound);
    require_lines(format_fleet_text(fleet, {}, 80));
    require_json(format_fleet_json(fleet, kStatusFields));
  }
}

void usage_reply(std::string_view input) {
  const auto cards = read_usage_of_host(input, "node1");
  if (!succeeded(cards)) return;
  const WallTime start(1'772'359'200s);
  const UsageReport report{.window = {start, start + 24h}, .cards = *cards};
  require_lines(usage_text(report, 80));
  require_lines(usage_csv(report));
  require(usage_html(report).find("<evil") == std::string::npos);
  const std::string json = usage_json(report, /*with_timeline=*/true);
  require_json(json);
  require(read_usage_of_host(json, "node1").value().size() == cards->size());
}

}  // namespace

std::span<const Target> run_targets() {
  static constexpr auto kTargets = std::to_array<Target>({
      {"log_table", stored_file},
      {"log_bare", stored_file},
      {"log_json", stored_file},
      {"log_intel", stored_file},
      {"log_smi", stored_file},
      {"log_tools", stored_file},
      {"log_columns", log_with_columns},
      {"recording_file", stored_file},
      {"recording_chunks", recording_chunks},
      {"long_run", long_run},
      {"prometheus", prometheus_replies},
      {"ssh", ssh_transcript},
      {"usage_reply", usage_reply},
  });
  return kTargets;
}

}  // namespace gpuvane::fuzz
