#include "launch/sweep/keeper/order.h"

#include <span>

#include "base/units.h"

namespace gpuvane {

void send_order(const MessageChannel& keeper, const KeeperOrder& sent) {
  const JobOrder& order = sent.order;
  keeper.send({"job", order.directory, std::to_string(order.job), std::to_string(sent.reservation)});
  keeper.send(list_message("shown", sent.shown_command));
  Message variables{"variables"};
  for (const auto& [name, value] : order.command.environment) variables.push_back(value ? name + '=' + *value : name);
  keeper.send(variables);
  keeper.send({"options", order.reserved_mib ? format_number(*order.reserved_mib, 0) : "",
               order.timeout ? std::to_string(order.timeout->count()) : "", order.records ? "record" : ""});
  const DiagnosisOptions& diagnosis = order.diagnosis;
  keeper.send({"diagnosis", diagnosis.hang_after ? std::to_string(diagnosis.hang_after->count()) : "",
               diagnosis.reads_stacks ? "stacks" : "", diagnosis.ends_hung ? "end" : "", diagnosis.notify,
               diagnosis.probes ? "probe" : ""});
  keeper.send(list_message("metrics", order.metrics));
  keeper.send(list_message("gpus", order.gpus));
  keeper.send(list_message("command", order.command.arguments));
}

std::optional<KeeperOrder> receive_order(MessageChannel launcher) {
  const auto job_message = launcher.receive();
  const auto shown = launcher.receive();
  const auto variables = launcher.receive();
  const auto options_message = launcher.receive();
  const auto diagnosis_message = launcher.receive();
  const auto metrics = launcher.receive();
  const auto gpus = launcher.receive();
  const auto command = launcher.receive();
  if (!job_message || !shown || !variables || !options_message || !diagnosis_message || !metrics || !gpus || !command ||
      command->size() < 2)
    return std::nullopt;

  const MessageFields options(*options_message);
  const MessageFields job(*job_message);
  JobOrder order{.directory = std::string(job.text(1)),
                 .job = job.integer<JobNumber>(2).value_or(0),
                 .gpus = MessageFields(*gpus).integers(),
                 .records = options.text(3) == "record"};
  if (const auto mib = options.integer<long>(1)) order.reserved_mib = static_cast<double>(*mib);
  if (const auto microseconds = options.integer<long>(2)) order.timeout = Duration(*microseconds);
  const MessageFields diagnosis(*diagnosis_message);
  order.diagnosis = {.reads_stacks = diagnosis.text(2) == "stacks",
                     .ends_hung = diagnosis.text(3) == "end",
                     .probes = diagnosis.text(5) == "probe",
                     .notify = std::string(diagnosis.text(4))};
  if (const auto microseconds = diagnosis.integer<long>(1)) order.diagnosis.hang_after = Duration(*microseconds);
  order.command.arguments.assign(command->begin() + 1, command->end());
  order.metrics.assign(metrics->begin() + 1, metrics->end());
  for (const std::string& variable : std::span(*variables).subspan(1)) {
    const std::size_t equals = variable.find('=');
    order.command.environment[variable.substr(0, equals)] =
        equals == std::string::npos ? std::nullopt : std::optional(variable.substr(equals + 1));
  }
  return KeeperOrder{.order = std::move(order),
                     .shown_command = {shown->begin() + 1, shown->end()},
                     .reservation = job.integer<EntryId>(3).value_or(0)};
}

}  // namespace gpuvane
