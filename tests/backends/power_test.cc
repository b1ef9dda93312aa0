// Cards that sleep, fail and vanish.

#include "backends/fake_machine.h"
#include "backends/read_log.h"

namespace gpuvane {
namespace {

class Power : public FakeMachine {
 protected:
  Power() {
    write(device + "gpu_busy_percent", "0\n");
    write(device + "power/runtime_status", "active\n");
  }

  const std::string device = add_card(0, "amdgpu", kDiscretePci);
};

TEST_F(Power, ASleepingXeCardsClientsAreNotReadForAnotherCardsSake) {
  write(add_card(1, "xe", "0000:04:00.0") + "power/runtime_status", "suspended\n");
  set_client(100, 3, client("amdgpu", kDiscretePci, 1, ""));
  set_client(100, 4, client("xe", "0000:04:00.0", 1, ""), "renderD129");
  platform.read_log = std::make_shared<ReadLog>();
  EXPECT_EQ(sample().state, DeviceState::ok);
  EXPECT_EQ(sample(0s, 1).state, DeviceState::asleep);
  EXPECT_TRUE(platform.read_log->entries().contains("/proc/100/fdinfo/3"));
  EXPECT_FALSE(platform.read_log->entries().contains("/proc/100/fdinfo/4"));
}

TEST_F(Power, AnUnusedCardIsLeftAloneLongEnoughToFallAsleep) {
  write(device + "power/control", "auto\n");
  write(device + "power/autosuspend_delay_ms", "5000\n");
  write(device + "power/runtime_suspended_time", "81000\n");
  const auto is_read = [&] { return sample().metrics.fields().contains(Field::utilization_percent); };
  EXPECT_TRUE(is_read());
  for (int second = 1; second <= 6; ++second) EXPECT_FALSE(is_read()) << second;
  EXPECT_TRUE(is_read());
  set_client(100, 3, client("amdgpu", kDiscretePci, 1, ""));
  EXPECT_TRUE(is_read());
  EXPECT_TRUE(is_read());
}

TEST_F(Power, ACardThatHiddenProcessesKeepBusyIsNotLeftAlone) {
  write(device + "power/control", "auto\n");
  write(device + "power/runtime_suspended_time", "81000\n");
  write(device + "gpu_busy_percent", "80\n");
  sample();
  for (const int mib : {100, 200}) {
    write(device + "mem_info_vram_used", mib << 20);
    DeviceSample gpu;
    ASSERT_TRUE(devices[0].reader->read({.fields = {Field::memory_used_mib}}, gpu));
    EXPECT_EQ(gpu.metrics.number(Field::memory_used_mib), mib);
  }
}

TEST_F(Power, ACardThatHasNeverSleptIsReadAtEveryTick) {
  write(device + "power/control", "auto\n");
  write(device + "power/runtime_suspended_time", "0\n");
  sample();
  write(device + "gpu_busy_percent", "35\n");
  EXPECT_EQ(shown(sample()), "35");
}

TEST_F(Power, AFileThatFailsIsUnknownForThatTickAlone) {
  const std::string file = device + "gpu_busy_percent";
  EXPECT_EQ(shown(sample()), "0");
  for (const auto& [content, expected] :
       {std::pair("\n", "no_data"), {"busy\n", "error"}, {"9000\n", "error"}, {"41\n", "41"}}) {
    write(file, content);
    EXPECT_EQ(shown(sample()), expected);
  }
  remove(file);
  EXPECT_EQ(shown(sample()), "error");
  write(file + "/is_a_folder", "");  // it opens, and then fails to read
  EXPECT_EQ(shown(sample()), "error");
}

TEST_F(Power, AnUnpluggedCardIsLostAndIsFoundAgainUnderAnotherNumber) {
  sample();
  remove("sys/class/drm/card0");
  EXPECT_EQ(sample().state, DeviceState::lost);
  write(add_card(0, "amdgpu", "0000:09:00.0") + "gpu_busy_percent", "99\n");
  EXPECT_EQ(sample().state, DeviceState::lost);
  write(add_card(5, "amdgpu", kDiscretePci) + "gpu_busy_percent", "12\n");
  EXPECT_EQ(shown(sample()), "12");
}

}  // namespace
}  // namespace gpuvane
