#include "backends/apple/ioreg.h"
#include "backends/fake_machine.h"

namespace gpuvane {
namespace {

using Apple = FakeMachine;

std::string registry(long first_ns, long second_ns) {
  const auto user_client = [](long ns) {
    return fmt::format(
        "  +-o AGXDeviceUserClient  <class AGXDeviceUserClient>\n  | {{\n"
        "  |   \"AppUsage\" = ({{\"API\"=\"Metal\",\"lastSubmittedTime\"=77,\"accumulatedGPUTime\"={}}})\n"
        "  |   \"IOUserClientCreator\" = \"pid 501, python, of course\"\n  | }}\n",
        ns);
  };
  return "+-o AGXAcceleratorG14X  <class AGXAcceleratorG14X>\n  | {\n"
         "  |   \"PerformanceStatistics\" = {\"In use system memory\"=2097152,\"Device Utilization %\"=104,"
         "\"In use system memory (driver)\"=0}\n"
         "  |   \"IOReportLegend\" = ({\"Device Utilization %\"=3})\n"
         "  |   \"model\" = \"Apple M2 Max\"\n  | }\n" +
         user_client(first_ns) + user_client(second_ns);
}

TEST_F(Apple, AProcesssConnectionsAreSummedAndADropIsNoLoad) {
  backend = apple::find_devices;
  write("ioreg.txt", registry(1'000'000'000, 5));
  sample();
  write("ioreg.txt", registry(1'300'000'000, 100'000'005));
  const DeviceSample gpu = sample();
  EXPECT_EQ(devices[0].device.name, "Apple M2 Max");
  EXPECT_EQ(shown(gpu), "100");
  EXPECT_EQ(shown(gpu, Field::memory_used_mib), "2 shared");
  EXPECT_EQ(processes_of(gpu), "501: 40%, not_supported MiB");
  EXPECT_EQ(gpu.processes[0].identity->name, "python, of course");
  write("ioreg.txt", registry(0, 100'000'005));
  EXPECT_EQ(processes_of(sample()), "501: no_data%, not_supported MiB");
}

TEST(Ioreg, AClientsTimeMayFillSixtyFourBits) {
  const auto gpus = apple::parse_ioreg(
      "+-o AGXAccelerator\n  \"PerformanceStatistics\" = {\"Device Utilization %\"=9}\n"
      "  +-o AGXDeviceUserClient\n    \"AppUsage\" = ({\"accumulatedGPUTime\"=18446744073709551615})\n"
      "    \"IOUserClientCreator\" = \"pid 7, x\"\n");
  ASSERT_EQ(gpus.size(), 1);
  EXPECT_EQ(gpus[0].statistics.at("Device Utilization %"), 9);
  EXPECT_EQ(gpus[0].clients.at(7).gpu_time_ns, 0x1p64);
}

TEST(Ioreg, OutputCutAtAnyLengthInventsNoAccelerator) {
  const std::string whole = registry(1, 2);
  for (std::size_t size = 0; size <= whole.size(); ++size) {
    EXPECT_EQ(apple::parse_ioreg(whole.substr(0, size)).size(), size > whole.find("2097152") ? 1 : 0) << size;
  }
}

}  // namespace
}  // namespace gpuvane
