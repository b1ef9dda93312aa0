// A simulated libdcmi.so. Every call reads the file that GPUVANE_SIM_DCMI names, which has a line for each chip:
//   card=2 logical=0 name=310P3 pci=0000:01:00.0 load=0 temperature=45 ddr=1529/44280
// The other keys are hbm=USED/TOTAL in MiB, power in W, bandwidth in %, clock and max_clock in MHz, and
// process=PID:MIB. error=CODE fails a chip's calls, and init_error=CODE on the first line fails the start.

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <map>
#include <sstream>
#include <string>
#include <vector>

// The structures of dcmi_interface_api.h.
// NOLINTBEGIN(readability-identifier-naming)
struct dcmi_chip_info {
  char type[32], name[32], version[32];
  unsigned cores;
};

struct dcmi_pcie_info_all {
  unsigned vendor, subvendor, device_id, subdevice;
  int domain;
  unsigned bus, device, function;
  unsigned char reserved[32];
};

struct dcmi_hbm_info {
  unsigned long long size;
  unsigned frequency;
  unsigned long long usage;
  int temperature;
  unsigned bandwidth;
};

struct dcmi_get_memory_info_stru {
  unsigned long long size, available;
  unsigned frequency;
  unsigned long huge_page_size, huge_pages, free_huge_pages;
  unsigned percent;
  unsigned char reserved[60];
};

struct dcmi_proc_mem_info {
  int pid;
  unsigned long bytes;
};
// NOLINTEND(readability-identifier-naming)

namespace {

constexpr int kInvalidDevice = -8007;
constexpr int kNotSupported = -8255;

using Chip = std::multimap<std::string, std::string>;

std::vector<Chip> read_chips() {
  const char* const path = std::getenv("GPUVANE_SIM_DCMI");
  std::ifstream file(path != nullptr ? path : "");
  std::vector<Chip> chips;
  for (std::string line; std::getline(file, line);) {
    Chip chip;
    std::istringstream words(line);
    for (std::string word; words >> word;)
      chip.emplace(word.substr(0, word.find('=')), word.substr(word.find('=') + 1));
    if (chip.contains("card")) chips.push_back(chip);
  }
  return chips;
}

int integer(const Chip& chip, const std::string& key) {
  return chip.contains(key) ? std::stoi(chip.find(key)->second) : 0;
}

// Has `answer` fill in the reply from the chip's value for `key`. A key that is absent is not supported.
template <typename Answer>
int ask(int card, int index, const std::string& key, Answer answer) {
  for (const Chip& chip : read_chips()) {
    if (integer(chip, "card") != card || index-- != 0) continue;
    if (chip.contains("error")) return integer(chip, "error");
    if (!chip.contains(key)) return kNotSupported;
    answer(chip.find(key)->second, chip);
    return 0;
  }
  return kInvalidDevice;
}

template <typename Number>
int ask_number(int card, int index, const std::string& key, Number* reply, double scale = 1) {
  return ask(card, index, key, [&](const std::string& value, const Chip&) {
    *reply = static_cast<Number>(std::lround(std::stod(value) * scale));
  });
}

// "1529/44280", "990711:7746"
std::pair<unsigned long, unsigned long> two_numbers(const std::string& value) {
  return {std::stoul(value), std::stoul(value.substr(value.find_first_of("/:") + 1))};
}

}  // namespace

extern "C" {

int dcmi_init() {
  const std::vector<Chip> chips = read_chips();
  return chips.empty() ? 0 : integer(chips.front(), "init_error");
}

int dcmi_get_driver_version(char* version, unsigned size) {
  std::snprintf(version, size, "25.2.0");
  return 0;
}

int dcmi_get_card_list(int* count, int* cards, int room) {
  *count = 0;
  for (const Chip& chip : read_chips()) {
    const int card = integer(chip, "card");
    if (*count < room && std::count(cards, cards + *count, card) == 0) cards[(*count)++] = card;
  }
  return 0;
}

int dcmi_get_device_num_in_card(int card, int* count) {
  const auto is_on_card = [&](const Chip& chip) { return integer(chip, "card") == card; };
  *count = static_cast<int>(std::ranges::count_if(read_chips(), is_on_card));
  return *count > 0 ? 0 : kInvalidDevice;
}

int dcmi_get_device_logic_id(int* id, int card, int index) { return ask_number(card, index, "logical", id); }

int dcmi_get_device_chip_info(int card, int index, dcmi_chip_info* info) {
  return ask(card, index, "name", [&](const std::string& name, const Chip&) {
    *info = {"Ascend", "", "V1", 8};
    name.copy(info->name, sizeof info->name);
  });
}

int dcmi_get_device_pcie_info_v2(int card, int index, dcmi_pcie_info_all* info) {
  return ask(card, index, "pci", [&](const std::string& address, const Chip&) {
    const auto part = [&](std::size_t start) {
      return static_cast<unsigned>(std::stoul(address.substr(start), nullptr, 16));
    };
    *info = {0x19e5, 0x200, 0xd500, 0x100, static_cast<int>(part(0)), part(5), part(8), part(11)};
  });
}

int dcmi_get_device_utilization_rate(int card, int index, int kind, unsigned* percent) {
  return ask_number(card, index, kind == 2 ? "load" : kind == 10 ? "bandwidth" : "", percent);
}

int dcmi_get_device_frequency(int card, int index, int kind, unsigned* mhz) {
  return ask_number(card, index, kind == 7 ? "clock" : kind == 9 ? "max_clock" : "", mhz);
}

int dcmi_get_device_hbm_info(int card, int index, dcmi_hbm_info* info) {
  return ask(card, index, "hbm", [&](const std::string& value, const Chip& chip) {
    const auto [used, total] = two_numbers(value);
    *info = {total, 1600, used, integer(chip, "temperature"), 0};
  });
}

int dcmi_get_device_memory_info_v3(int card, int index, dcmi_get_memory_info_stru* info) {
  return ask(card, index, "ddr", [&](const std::string& value, const Chip&) {
    const auto [used, total] = two_numbers(value);
    *info = {total, total - used};
  });
}

int dcmi_get_device_temperature(int card, int index, int* celsius) {
  return ask_number(card, index, "temperature", celsius);
}

int dcmi_get_device_power_info(int card, int index, int* tenths) {
  return ask_number(card, index, "power", tenths, 10);
}

int dcmi_get_device_resource_info(int card, int index, dcmi_proc_mem_info* processes, int* count) {
  return ask(card, index, "card", [&](const std::string&, const Chip& chip) {
    *count = 0;
    for (auto [entry, end] = chip.equal_range("process"); entry != end; ++entry) {
      const auto [pid, mib] = two_numbers(entry->second);
      processes[(*count)++] = {static_cast<int>(pid), mib << 20};
    }
  });
}

}  // extern "C"
