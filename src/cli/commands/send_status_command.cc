// The far side of `status --hosts` and `top --hosts`. Other versions call it, so its options and output only grow.

#include "base/units.h"
#include "cli/console.h"
#include "cli/follow.h"
#include "cli/gpu_access.h"
#include "engine/sampler.h"
#include "engine/threads/reservation_poller.h"
#include "launch/ledger/reservations.h"
#include "report/status/frame_json.h"
#include "ssh/status_script.h"
#include "ssh/transcript.h"

namespace gpuvane {
namespace {

// A later version may ask for fields that this one does not have.
FieldSet known_fields_in(std::string_view list) {
  FieldSet fields;
  for (const std::string_view name : split(list, ',')) {
    if (const auto named = parse_fields(name)) fields = fields | FieldSet(*named);
  }
  return fields;
}

Result<bool> send_reply(const Frame& frame, const LedgerView& ledger_view) {
  std::string reply;
  JsonWriter json(reply, JsonWriter::Layout::one_line);
  write_frame(json, frame.host.name, frame, ledger_view);
  return write_output(STDOUT_FILENO, reply.append(ssh::kEndLine));
}

Result<int> send_status_main(const Arguments& arguments) {
  std::optional<Duration> period;
  OptionReader options(arguments);
  options.read("interval", period, parse_interval);
  if (!options.result()) return propagate(options.result());
  const Query query{.fields = known_fields_in(arguments.text("fields").value_or("")), .processes = true};

  const auto engine = start_engine();
  if (!engine) return propagate(engine);
  const auto gpus = select_gpus(**engine, {});
  if (!gpus) return propagate(gpus);
  if (!period) {
    const Frame frame = Sampler(**engine, *gpus, query).sample_patiently();
    return send_reply(frame, read_ledger_view(frame)).map([](bool /*was_read*/) { return kSuccess; });
  }

  constexpr Duration kLedgerWait = 200ms;
  ReservationPoller ledger(read_ledger_view);
  const auto send = [&](const Frame& frame) {
    ledger.refresh(frame, (*engine)->clock(), kLedgerWait);
    return send_reply(frame, *ledger.latest());
  };
  return follow(**engine, {.gpus = *gpus, .query = query, .period = *period}, send).map([] { return kSuccess; });
}

}  // namespace

Command send_status_command() {
  return {.name = ssh::kSendStatusCommand,
          .options = {{"fields", "FIELDS"}, {"interval", "TIME"}},
          .run = send_status_main};
}

}  // namespace gpuvane
