#include <unistd.h>

#include <fmt/ranges.h>

#include "base/duration_text.h"
#include "cli/commands/export_options.h"
#include "cli/console.h"
#include "cli/gpu_access.h"
#include "exporter/collector.h"
#include "exporter/delivery.h"
#include "exporter/http/http_server.h"
#include "launch/ledger/reservations.h"
#include "monitor/mailbox.h"

namespace gpuvane {
namespace {

void await_first_collection(exporter::MetricsCollector& collector) {
  collector.wait_for_first_collection();
  if (const auto refused = collector.refused(); !refused.empty())
    warn(fmt::format("the driver refuses {} to this user; `gpuvane doctor` says why", fmt::join(refused, ", ")));
}

Result<int> export_once(Engine& engine, const std::vector<int>& gpus, const ExportPlan& plan) {
  exporter::MetricsCollector collector(engine, gpus, plan.settings, read_ledger_view, {});
  await_first_collection(collector);
  const std::string text = collector.page().text();
  return plan.textfile ? exporter::replace_textfile(*plan.textfile, text).map([] { return kSuccess; }) : print(text);
}

void export_until_stopped(Engine& engine, const std::vector<int>& gpus, const ExportPlan& plan, const Fd& listener,
                          const Mailbox& mailbox) {
  // A full disk may get space again, so a failed write is reported once and retried at each collection.
  const auto keep_textfile = [&, was_written = true](const exporter::MetricsPage& page) mutable {
    if (!plan.textfile) return;
    const auto written = exporter::replace_textfile(*plan.textfile, page.text());
    if (std::exchange(was_written, written.has_value()) && !written) warn(written.error().message);
  };
  exporter::MetricsCollector collector(engine, gpus, plan.settings, read_ledger_view, keep_textfile);
  await_first_collection(collector);
  if (plan.textfile)
    say(fmt::format("writing {} every {}", printable(*plan.textfile), format_duration(plan.settings.interval)));
  if (listener) {
    say(fmt::format("serving {} at http://{}/metrics{}", count_of(gpus.size(), "GPU"),
                    plan.address.value_or(exporter::Address()).text(),
                    plan.address ? "" : ", to this machine only; `--address :9400` opens it to the network"));
  }
  exporter::serve_http(listener, mailbox.incoming(),
                       [&](std::string_view path) { return exporter::answer_scraper(collector, path); });
}

Result<int> export_main(const Arguments& arguments) {
  const auto plan = read_export_plan(arguments);
  if (!plan) return propagate(plan);
  const bool listens = !plan->once && (plan->address || !plan->textfile);
  const auto listener = listens ? exporter::listen_on(plan->address.value_or(exporter::Address())) : Fd();
  if (!listener) return propagate(listener);
  const auto engine =
      start_engine({.backends = plan->once ? all_backends() : all_backends(own_driver_program(plan->release_time)),
                    .needed = plan->gpus});
  if (!engine) return propagate(engine);
  const auto gpus = select_gpus(**engine, plan->gpus);
  if (!gpus) return propagate(gpus);
  if (plan->once) return export_once(**engine, *gpus, *plan);

  const auto mailbox = Mailbox::anonymous();
  if (!mailbox) return propagate(mailbox);
  stop_on_usual_signals(*mailbox);
  if (const auto tried = plan->textfile ? exporter::replace_textfile(*plan->textfile, "") : Result<>(); !tried)
    return propagate(tried);
  export_until_stopped(**engine, *gpus, *plan, *listener, *mailbox);
  // Remove the file, or node_exporter would go on serving its last values.
  if (plan->textfile) unlink(plan->textfile->c_str());
  return kSuccess;
}

}  // namespace

Command export_command() {
  return {.name = "export",
          .summary = "Serve metrics to Prometheus, as dcgm-exporter does",
          .examples =
              "  gpuvane export --address :9400\n"
              "  gpuvane export -f counters.csv -c 5000 --hpc-job-mapping-dir /run/gpu-jobs\n"
              "  gpuvane export --textfile /var/lib/prometheus/node-exporter/gpus.prom\n"
              "  gpuvane export --once\n",
          .options = export_options(),
          .run = export_main,
          .link_name = "dcgm-exporter",
          .respell = respell_export_options};
}

}  // namespace gpuvane
