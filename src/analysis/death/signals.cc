#include "analysis/death/signals.h"

#include <algorithm>
#include <array>
#include <csignal>

namespace gpuvane {
namespace {

constexpr std::string_view kFindTheCrash =
    "Run it again with PYTHONFAULTHANDLER=1, which prints the line of Python at a crash, or under gdb.";
constexpr std::string_view kSchedulerCause =
    "Another process sent the signal, and the job has no handler for it. Schedulers do so before a time limit.";
constexpr std::string_view kSchedulerAdvice =
    "Look at the job's time limit, or handle the signal and save a checkpoint.";

constexpr auto kFatalSignals = std::to_array<FatalSignal>({
    {SIGSEGV, "SIGSEGV", "Segmentation fault", "a segmentation fault",
     "Native code touched memory that it may not, as after a bug in an extension or a mix of library versions.",
     kFindTheCrash},
    {SIGABRT, "SIGABRT", "Aborted", "an abort",
     "Native code gave up, as after a failed assertion, an uncaught C++ exception or a timeout of NCCL.",
     "Read the lines that it printed last."},
    {SIGKILL, "SIGKILL", "Killed", "a kill signal",
     "The signal cannot be caught, and does not say who sent it: a person, a scheduler or a limit.",
     "Look at the scheduler's log, and at the kernel's (dmesg) if you may."},
    {SIGBUS, "SIGBUS", "Bus error", "a bus error",
     "A mapped file could not be read or written, as when /dev/shm is full or the file was cut short.",
     "Give the job more shared memory (docker run --shm-size) or fewer loader workers, and do not replace its files "
     "while it runs."},
    {SIGILL, "SIGILL", "Illegal instruction", "an illegal instruction",
     "The usual reason is a library that was built for a newer CPU.",
     "Install or build the libraries on this machine."},
    {SIGFPE, "SIGFPE", "Floating point exception", "an arithmetic fault",
     "The usual reason is that native code divided an integer by zero.", kFindTheCrash},
    {SIGTRAP, "SIGTRAP", "Trace/breakpoint trap", "a trap", "Native code reached a breakpoint or a failed check.",
     kFindTheCrash},
    {SIGSYS, "SIGSYS", "Bad system call", "a forbidden system call",
     "A sandbox, such as a container's seccomp profile, does not allow a call that the job made.",
     "Run it under strace to see the call."},
    {SIGXCPU, "SIGXCPU", "CPU time limit exceeded", "the limit on CPU time", "It used all the CPU time that it may.",
     "Raise the limit (ulimit -t), or run it on a node without one."},
    {SIGXFSZ, "SIGXFSZ", "File size limit exceeded", "the limit on a file's size",
     "It wrote a file that is larger than it may.", "Raise the limit (ulimit -f)."},
    {SIGQUIT, "SIGQUIT", "Quit", "a quit signal", "A terminal sends it at Ctrl-\\, and some servers after a fault.",
     "Read the lines that it printed last."},
    {SIGALRM, "SIGALRM", "Alarm clock", "an alarm", "A timer of its own ran out, and it has no handler for that.",
     "Look for a timeout that is set with alarm()."},
    {SIGUSR1, "SIGUSR1", "User defined signal 1", "a user's signal", kSchedulerCause, kSchedulerAdvice},
    {SIGUSR2, "SIGUSR2", "User defined signal 2", "a user's signal", kSchedulerCause, kSchedulerAdvice},
});

}  // namespace

std::span<const FatalSignal> fatal_signals() { return kFatalSignals; }

const FatalSignal* find_fatal_signal(int number) {
  const auto found = std::ranges::find(kFatalSignals, number, &FatalSignal::number);
  return found == kFatalSignals.end() ? nullptr : &*found;
}

bool is_request_to_stop(int number) {
  return number == SIGINT || number == SIGTERM || number == SIGHUP || number == SIGPIPE;
}

}  // namespace gpuvane
