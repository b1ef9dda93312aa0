#include "history/recorder.h"

#include <fcntl.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <mutex>
#include <tuple>
#include <utility>

#include "analysis/summarizer.h"
#include "base/file_creation.h"
#include "base/text.h"
#include "base/thread.h"
#include "engine/watch.h"
#include "history/day_writer.h"
#include "history/upkeep.h"
#include "monitor/detached.h"

namespace gpuvane::history {
namespace {

constexpr std::size_t kLongestWarning = 1024;

// These two lie beside the folder, so that a user who deletes that can still find and stop the recorder.
std::string lock_path(const Store& store) { return store.directory() + ".lock"; }
std::string mailbox_path(const Store& store) { return store.directory() + ".mailbox"; }

std::string warning_path(const Store& store) { return store.path_of("warning"); }

// The lock's length is the interval in microseconds. Unlike a file, that needs no room on the disk and is never stale.
struct flock recorder_lock(Duration interval) {
  struct flock request{};
  request.l_type = F_WRLCK;
  request.l_whence = SEEK_SET;
  request.l_len = interval.count();
  return request;
}

// Gives nothing if another recorder has the lock.
Result<std::optional<Fd>> take_lock(const Store& store, Duration interval) {
  if (const auto made = make_directories(store.directory(), Privacy::internal); !made)
    return failure("{}; set XDG_STATE_HOME to a writable directory", made.error().message);
  auto file = create_file(lock_path(store), Privacy::internal, O_RDWR);
  if (!file) return propagate(file);
  struct flock request = recorder_lock(interval);
  if (fcntl(file->fd.get(), F_SETLK, &request) == 0) return std::optional(std::move(file->fd));
  const int error = errno;
  if (error == EAGAIN || error == EACCES) return std::nullopt;
  return failure("cannot lock {}: {}; set XDG_STATE_HOME to a directory on a local disk", printable(lock_path(store)),
                 errno_text(error));
}

// The watch's thread samples and writes. The main thread waits for a stop, and does the upkeep after each new file,
// which can take longer than an interval.
class Recorder {
 public:
  Recorder(const Store& store, const RecorderSettings& settings, const RecorderContext& context, Mailbox& mailbox)
      : store_(store), settings_(settings), context_(context), mailbox_(mailbox) {}

  Result<> run() {
    const auto engine = start_machine_engine(context_.say, {.backends = all_backends(context_.driver_program)},
                                             [this] { return should_stop(); });
    if (!engine) return propagate(engine);
    const auto gpus = select_permitted_gpus(**engine, {}, context_.say);
    if (!gpus) return propagate(gpus);

    DayWriter writer(store_, {.host = (*engine)->host(),
                              .user = user_name(getuid()),
                              .interval = settings_.interval,
                              .most_file_bytes = most_file_bytes(settings_.most_bytes),
                              .on_new_file = [this](const std::string& name) { ask_for_upkeep(name); },
                              .warn = context_.warn});
    const auto watch = Watch::start(**engine, plan_watch(*gpus, writer));
    if (!watch) return propagate(watch);
    if (const auto sampled = (*watch)->require_first_frame(); !sampled) return sampled;
    context_.on_first_sample();
    while (!has_ended_ && !mailbox_.stop_requested()) {
      mailbox_.receive(/*wait=*/!needs_upkeep_);
      if (needs_upkeep_.exchange(false)) do_upkeep();
    }
    (*watch)->stop();
    return (*watch)->result();
  }

 private:
  WatchOptions plan_watch(const std::vector<int>& gpus, DayWriter& writer) {
    const auto on_frame = [&writer](const Frame& frame) {
      writer.add(frame);
      return true;
    };
    const auto on_end = [this] {
      has_ended_ = true;
      mailbox_.post(kWakeMessage);
    };
    // With `if_in_use`, a card whose memory is steady is listed only every ten minutes, and an empty one never.
    return {.gpus = gpus,
            .query = {.fields = kSummaryFields, .processes = true, .listing = Listing::if_in_use},
            .host_load = true,
            .period = settings_.interval,
            .on_frame = on_frame,
            .on_end = on_end};
  }

  bool should_stop() {
    mailbox_.receive(/*wait=*/false);
    return mailbox_.stop_requested();
  }

  void ask_for_upkeep(const std::string& open_file) {
    const std::lock_guard lock(mutex_);
    open_file_ = open_file;
    needs_upkeep_ = true;
    mailbox_.post(kWakeMessage);
  }

  void do_upkeep() {
    Upkeep upkeep{.now = system_clock().wall(), .most_bytes = settings_.most_bytes, .should_stop = [this] {
                    return should_stop();
                  }};
    {
      const std::lock_guard lock(mutex_);
      upkeep.open_file = open_file_;
    }
    // A lack of memory for thinning must not end the recording.
    std::ignore = catch_exceptions([&] { keep_up(store_, upkeep); });
  }

  const Store& store_;
  const RecorderSettings& settings_;
  const RecorderContext& context_;
  Mailbox& mailbox_;
  std::atomic<bool> has_ended_ = false;
  std::atomic<bool> needs_upkeep_ = false;
  std::mutex mutex_;  // guards the next one
  std::string open_file_;
};

// Also keeps each warning in a file. That has its full size from the start, so a full disk can still be told of.
OnMessage keeping_warnings(const Store& store, OnMessage warn) {
  const auto keep = [path = warning_path(store)](std::string text) {
    text.resize(kLongestWarning, ' ');
    if (const auto file = create_file(path, Privacy::internal)) std::ignore = write_all(file->fd.get(), text);
  };
  keep("");
  return [keep, warn = std::move(warn)](std::string_view message) {
    warn(message);
    keep(fmt::format("{}: {}", format_local(system_clock().wall()), message));
  };
}

}  // namespace

Result<RecorderOutcome> record(const Store& store, const RecorderSettings& settings, RecorderContext context) {
  auto lock = take_lock(store, settings.interval);
  if (!lock) return propagate(lock);
  if (!*lock) return RecorderOutcome::was_running_already;
  unlink(mailbox_path(store).c_str());
  auto mailbox = Mailbox::named(mailbox_path(store));
  if (!mailbox) return propagate(mailbox);
  stop_on_usual_signals(*mailbox);
  context.warn = keeping_warnings(store, std::move(context.warn));
  context.driver_program.on_end = context.warn;

  const Result<> recorded = Recorder(store, settings, context, *mailbox).run();
  if (!recorded) keeping_warnings(store, [](std::string_view /*message*/) {})(recorded.error().message);
  lock->reset();  // before the mailbox closes, so that a new recorder can start as soon as stop_recorder() returns
  return recorded.map([] { return RecorderOutcome::stopped; });
}

Result<std::optional<RunningRecorder>> find_recorder(const Store& store) {
  if (access(lock_path(store).c_str(), F_OK) != 0) return std::nullopt;
  const auto file = open_file(lock_path(store), O_RDONLY);
  if (!file) return propagate(file);
  struct flock held = recorder_lock(1us);
  if (fcntl(file->get(), F_GETLK, &held) != 0 || held.l_type == F_UNLCK) return std::nullopt;
  return RunningRecorder{std::max<int>(held.l_pid, 0), Duration(held.l_len)};
}

Result<> stop_recorder(const Store& store) {
  const auto has_stopped = stop_owner_of(mailbox_path(store));
  if (!has_stopped) return failure("cannot reach the recorder: {}", errno_text(has_stopped.error()));
  if (!*has_stopped) return failure("the recorder has not stopped yet; is it suspended? Try again");
  return {};
}

std::string last_warning(const Store& store) {
  return printable(trim(read_file(warning_path(store), kLongestWarning).value_or("")));
}

}  // namespace gpuvane::history
