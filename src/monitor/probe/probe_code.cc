#include "monitor/probe/probe_code.h"

#include "base/file_creation.h"
#include "base/hash.h"
#include "base/text.h"

namespace gpuvane {

Result<std::string> install_probe_code(const std::string& parent) {
  if (!parent.starts_with('/') || parent.find(':') != std::string::npos)
    return failure("{} cannot be put on PYTHONPATH", printable(parent));
  std::uint64_t hash = stable_hash("");
  for (const ProbeFile& file : probe_files()) hash = stable_hash(file.text, stable_hash(file.name, hash));
  std::string folder = fmt::format("{}/probe-{:016x}", parent, hash);

  for (const ProbeFile& file : probe_files()) {
    const std::string path = fmt::format("{}/{}", folder, file.name);
    if (const auto made = make_directories(path.substr(0, path.rfind('/')), Privacy::internal); !made)
      return propagate(made);
    if (read_file(path, file.text.size() + 1) == file.text) continue;
    if (const auto written = replace_file(path, Privacy::internal, file.text); !written) return propagate(written);
  }
  return folder;
}

}  // namespace gpuvane
