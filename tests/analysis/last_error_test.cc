#include "analysis/death/last_error.h"

#include <csignal>

#include <fmt/ranges.h>
#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include "analysis/death/error_line.h"
#include "base/text.h"

namespace gpuvane {
namespace {

const std::string torch_oom = "torch.OutOfMemoryError: CUDA out of memory. Tried to allocate 2.00 GiB";

std::string traceback_of(const std::string& exception, const std::string& prefix = "") {
  return fmt::format(
      "{0}Traceback (most recent call last):\n{0}  File \"train.py\", line 9, in <module>\n{0}    main()\n{0}{1}\n",
      prefix, exception);
}

// The ranks are given with their exit codes, and the last is the one that torchrun calls the root cause.
std::string torchrun_report(const std::vector<std::pair<int, int>>& ranks) {
  std::string text = traceback_of("torch.distributed.elastic.multiprocessing.errors.ChildFailedError: ") +
                     "=====\ntrain.py FAILED\n-----\nFailures:\n";
  for (const auto& [rank, code] : ranks) {
    if (rank == ranks.back().first) text += "-----\nRoot Cause (first observed failure):\n";
    text += fmt::format(
        "[0]:\n  time      : 2027-01-01_10:00:00\n  host      : n1\n  rank      : {0} (local_rank: {0})\n"
        "  exitcode  : {1} (pid: 10{0}) \n  error_file: <N/A>\n  traceback : see the manual\n",
        rank, code);
  }
  return text + "=====\n";
}

TEST(LastError, IsTheExceptionOfTheLastTraceback) {
  EXPECT_EQ(find_last_error("step 1\n" + traceback_of("KeyError: 'lr'")), "KeyError: 'lr'");
  EXPECT_EQ(find_last_error(traceback_of("_queue.Empty")), "_queue.Empty");
  EXPECT_EQ(find_last_error(" 40%|##  | 4/10\r 50%|##  | 5/10" + traceback_of("\x1b[1;35mBoom\x1b[0m: x")), "Boom: x");
  EXPECT_EQ(find_last_error("step 1\nstep 2\n"), "");
}

TEST(LastError, PassesOverWhatIsPrintedWhileTheJobGoesDown) {
  for (const std::string& after : std::vector<std::string>{
           "wandb: Run summary:\nwandb:   epoch 3\nwandb:    loss 0.5\nwandb: Synced 5 files\n",
           "[rank0]:[W101 10:00:00 ProcessGroupNCCL.cpp:1] Warning: destroy_process_group() was not called\n",
           "Epoch 3:  50%|##  | 5/10 [00:01<00:01, loss=0.5]\n", "srun: error: n1: task 0: Exited with exit code 1\n",
           "Exception ignored in: <function A.__del__>\n" + traceback_of("AttributeError: x"),
           traceback_of("subprocess.CalledProcessError: Command 'x' returned non-zero exit status 1."),
           "gpuvane: warning: Xid 13 on GPU 0\n", "Job finished at noon\n"}) {
    EXPECT_EQ(find_last_error(traceback_of(torch_oom) + after), torch_oom) << after;
  }
}

TEST(LastError, WhatFollowsAnUncaughtExceptionIsOutputThatWasHeldBack) {
  const auto under_dash_m = [](const std::string& exception) {
    return "Traceback (most recent call last):\n  File \"<frozen runpy>\", line 198, in _run_module_as_main\n"
           "  File \"train.py\", line 9, in <module>\n" +
           exception + "\n";
  };
  std::string held = "CUDA out of memory, skipping this batch\nValueError: bad sample\n";
  for (int step = 0; step < 100; ++step) held += fmt::format("step {} loss 0.3\n", step);
  EXPECT_EQ(find_last_error(under_dash_m(torch_oom) + held), torch_oom);
  EXPECT_EQ(find_last_error(under_dash_m("KeyError: 'lr'") + held + "CUDA out of memory\n"), "KeyError: 'lr'");
  EXPECT_EQ(find_last_error(traceback_of(torch_oom, "[rank1]: ") + held), "[rank1]: " + torch_oom);
  EXPECT_EQ(find_last_error(under_dash_m("RuntimeError: Caught it\nOriginal " + traceback_of(torch_oom)) + held),
            torch_oom);
  EXPECT_EQ(find_last_error(under_dash_m("ResourceExhaustedError: in the graph\nOOM when allocating tensor") + held),
            "OOM when allocating tensor");
  // A script may start the program again.
  EXPECT_EQ(find_last_error(under_dash_m(torch_oom) + held + traceback_of("KeyError: 'lr'")), "KeyError: 'lr'");
  EXPECT_EQ(find_last_error(under_dash_m(torch_oom) + traceback_of(torch_oom) + held), "");
}

TEST(LastError, AnOutOfMemoryThatTheJobSurvivedIsNoEvidence) {
  for (const std::string& output : std::vector<std::string>{
           traceback_of(torch_oom) + traceback_of("KeyError: 'lr'"),
           traceback_of(torch_oom) + "\nDuring handling of the above exception, another exception occurred:\n\n" +
               traceback_of("KeyError: 'lr'"),
           traceback_of(torch_oom) + "step 12 loss 0.5\n", traceback_of(torch_oom) + "Retrying\n",
           traceback_of(torch_oom) + "one\ntwo\nthree\n", traceback_of(torch_oom) + "Segmentation fault\n",
           "CUDA out of memory, skipping this batch\n", "CUDA out of memory\nsaved\n",
           "CUDA out of memory\nerror: no such file\n", "WARNING: CUDA out of memory\n",
           std::string("Traceback (most recent call last):\n  File \"t.py\", line 2, in f\n") +
               "    assert 'CUDA out of memory' in e\n"}) {
    EXPECT_FALSE(blames_gpu_memory(find_last_error(output))) << output;
  }
}

TEST(LastError, OnlyAnUnrelatedExceptionAfterTheMessageSpeaksAgainstARetry) {
  const std::string oom = traceback_of(torch_oom);
  const std::string saving = "Saving checkpoint at step 120\n";
  for (const std::string& output : std::vector<std::string>{
           oom + saving, oom + "one\ntwo\nthree\n", "Training failed: CUDA out of memory. Tried to allocate\nbye\n",
           traceback_of("KeyError: 'lr'").append(oom).append(saving),
           oom + saving + traceback_of("subprocess.CalledProcessError: Command 'x' returned non-zero exit status 1."),
           oom + saving + traceback_of("RuntimeError: Connection closed by peer"),
           oom + saving + traceback_of("torch.distributed.DistBackendError: NCCL communicator was aborted"),
           traceback_of(torch_oom, "[rank0]: ") + traceback_of("TimeoutError", "[rank1]: ")}) {
    EXPECT_TRUE(may_need_more_gpu_memory(output)) << output;
  }
  EXPECT_FALSE(may_need_more_gpu_memory(oom + traceback_of("KeyError: 'lr'") + saving));
  EXPECT_FALSE(may_need_more_gpu_memory(oom + saving + std::string(16'384, '.')));
  EXPECT_FALSE(may_need_more_gpu_memory(saving));
}

TEST(LastError, KnowsTheWordsOfEachFramework) {
  for (const std::string& output : std::vector<std::string>{
           traceback_of("torch.OutOfMemoryError: HIP out of memory. Tried to allocate 2.00 GiB"),
           traceback_of("RuntimeError: XPU out of memory. Tried to allocate 2.00 GiB"),
           traceback_of("RuntimeError: CUDA error: out of memory\nCUDA kernel errors might be reported later\n"
                        "For debugging consider passing CUDA_LAUNCH_BLOCKING=1"),
           traceback_of("jaxlib.xla_extension.XlaRuntimeError: RESOURCE_EXHAUSTED: Out of memory while trying to "
                        "allocate 8 bytes.\n-----\nFor simplicity, JAX has removed its internal frames"),
           traceback_of("ResourceExhaustedError: 2 root error(s) found.\n  (0) Resource exhausted: OOM when allocating "
                        "tensor with shape[16] by allocator GPU_0_bfc\n\t [[{{node conv}}]]\nHint: add an option"),
           traceback_of(torch_oom) + "\nThe above exception was the direct cause of the following exception:\n\n" +
               traceback_of("RuntimeError: the forward pass failed"),
           traceback_of(torch_oom, "(EngineCore pid=7) ERROR 01-01 10:00:00 [core.py:70] ") +
               traceback_of("RuntimeError: Engine core initialization failed. See root cause above.", "(API pid=6) "),
           std::string("terminate called after throwing an instance of 'c10::Error'\n") +
               "  what():  CUDA error: out of memory\nAborted\n",
           "allocating 9000 MiB on device 0: cudaMalloc failed: out of memory\nerror: failed to load model\n",
           std::string(5000, 'x') + " CUDA out of memory\n"}) {
    EXPECT_TRUE(blames_gpu_memory(find_last_error(output))) << output;
  }
  EXPECT_FALSE(blames_gpu_memory("OOM when allocating tensor with shape[1] on /device:CPU:0 by allocator cpu"));
  EXPECT_FALSE(blames_gpu_memory("MemoryError: out of memory"));
}

TEST(LastError, TakesARefusalOfVllmToStartForALackOfMemory) {
  for (const char* refusal :
       {"No available memory for the cache blocks. Try increasing `gpu_memory_utilization` when initializing the "
        "engine.",
        "To serve at least one request with the model's max seq len (8192), (4.00 GiB KV cache is needed, which is "
        "larger than the available KV cache memory (1.50 GiB).",
        "The model's max seq len (8192) is larger than the maximum number of tokens that can be stored in KV cache "
        "(96).",
        "Free memory on device (3.1/79.1 GiB) on startup is less than desired GPU memory utilization (0.9, 71.2 "
        "GiB)."}) {
    const std::string output =
        traceback_of(fmt::format("ValueError: {}", refusal), "(EngineCore pid=7) ") +
        traceback_of("RuntimeError: Engine process failed to start. See stack trace for the root cause.");
    EXPECT_EQ(find_last_error(output), fmt::format("ValueError: {}", refusal));
    EXPECT_TRUE(may_need_more_gpu_memory(output)) << output;
  }
}

TEST(LastError, TakesARefusalOfJaxToStartForALackOfMemoryOnlyIfItsLogSaysSo) {
  const auto without_device = [](const std::string& code) {
    return "W platform_util.cc:200] unable to create StreamExecutor for CUDA:0: INTERNAL: failed call to "
           "cuDevicePrimaryCtxRetain: " +
           code + "\n" +
           traceback_of(
               "RuntimeError: Unable to initialize backend 'cuda': INTERNAL: no supported devices found for "
               "platform CUDA");
  };
  const auto without_cudnn = [](const std::string& free_bytes) {
    return "E0101 10:00:00.1 42 cuda_dnn.cc:536] Memory usage: " + free_bytes +
           " bytes free, 16928342016 bytes total.\n" +
           traceback_of(
               "jaxlib.xla_extension.XlaRuntimeError: FAILED_PRECONDITION: DNN library initialization failed.");
  };
  for (const std::string& output :
       {without_device("CUDA_ERROR_OUT_OF_MEMORY: out of memory"), without_cudnn("9043968"),
        traceback_of(
            "XlaRuntimeError: RESOURCE_EXHAUSTED: Failed to allocate request for 8B (8B) on device ordinal 0")})
    EXPECT_TRUE(blames_gpu_memory(find_last_error(output))) << output;
  for (const std::string& output :
       {without_device("CUDA_ERROR_UNKNOWN"), without_cudnn("1844314112"), without_cudnn("16601251840")})
    EXPECT_FALSE(may_need_more_gpu_memory(output)) << output;
}

TEST(LastError, BehindTorchrunIsThatOfTheRankWhichFailedFirst) {
  const std::string lost_peer = traceback_of("RuntimeError: Connection closed by peer", "[rank0]: ");
  const std::string bad_key = traceback_of("KeyError: 'lr'", "[rank1]: ");
  EXPECT_EQ(find_last_error(bad_key + "step 5\n" + lost_peer + torchrun_report({{0, 1}, {1, 1}})),
            "[rank1]: KeyError: 'lr'");
  EXPECT_EQ(find_last_error(bad_key + lost_peer + torchrun_report({{1, 1}, {0, 1}})), "[rank1]: KeyError: 'lr'");
  EXPECT_EQ(find_last_error(lost_peer + torchrun_report({{2, -15}, {1, -11}, {0, 1}})),
            "[rank1]: Signal 11 (SIGSEGV) received by PID 101");
  EXPECT_EQ(find_last_error(bad_key + "terminate called without an active exception\n" + torchrun_report({{1, -6}})),
            "[rank1]: KeyError: 'lr'");
  EXPECT_EQ(find_last_error(traceback_of("KeyError: 'lr'") + torchrun_report({{0, 1}})), "KeyError: 'lr'");
  EXPECT_EQ(find_last_error(lost_peer + torchrun_report({{1, 3}, {0, 1}})), "[rank1]: exit code 3");
}

TEST(LastError, ReportsOfSignalsAreRead) {
  const auto signal_in = [](std::string_view line) {
    const auto found = find_reported_signal(line);
    return found ? std::pair(found->number, found->pid.value_or(0)) : std::pair(0, 0);
  };
  EXPECT_EQ(signal_in("RuntimeError: DataLoader worker (pid 12) is killed by signal: Bus error. It is possible"),
            std::pair(SIGBUS, 12));
  EXPECT_EQ(signal_in("run.sh: line 3:  4242 Killed                  python train.py"), std::pair(SIGKILL, 4242));
  EXPECT_EQ(signal_in("Segmentation fault (core dumped)"), std::pair(SIGSEGV, 0));
  EXPECT_EQ(signal_in("ProcessExitedException: process 0 terminated with signal SIGFPE"), std::pair(SIGFPE, 0));
  EXPECT_EQ(signal_in("CalledProcessError: Command 'x' died with <Signals.SIGILL: 4>."), std::pair(SIGILL, 0));
  EXPECT_EQ(signal_in("Killed 3 stale workers"), std::pair(0, 0));
  EXPECT_EQ(signal_in("run.sh: line 3: Killed: command not found"), std::pair(0, 0));
}

RC_GTEST_PROP(LastError, IsShortAndPrintableForAnyOutput, ()) {
  const auto piece =
      rc::gen::oneOf(rc::gen::arbitrary<std::string>(),
                     rc::gen::element<std::string>("\n", "\x1b[", "[rank1]:", "[rank", "ChildFailedError",
                                                   "rank  : ", "exitcode  : ", "-2147483648",
                                                   "Traceback (most recent call last):", torch_oom, ": line 3:"));
  const std::string error =
      find_last_error(fmt::to_string(fmt::join(*rc::gen::container<std::vector<std::string>>(piece), "")));
  RC_ASSERT(error == printable(error));
  RC_ASSERT(display_width(error) <= 400U);
}

}  // namespace
}  // namespace gpuvane
