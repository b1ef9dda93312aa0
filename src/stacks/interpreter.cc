#include "stacks/interpreter.h"

#include <vector>

#include "stacks/loaded_image.h"

namespace gpuvane {

Result<std::optional<Interpreter>> find_interpreter(const Memory& memory, std::span<const Address> images) {
  std::vector<LoadedImage> loaded;
  for (const Address start : images) {
    if (const auto image = LoadedImage::at(memory, start)) loaded.push_back(*image);
  }
  // The first definition counts, because a program that embeds Python can have its own copy of a library's variable.
  const auto find = [&](std::string_view symbol) -> std::optional<Address> {
    for (const LoadedImage& image : loaded) {
      if (const auto address = image.find(symbol)) return address;
    }
    return std::nullopt;
  };

  const auto code_type = find("PyCode_Type");
  if (!code_type) return std::nullopt;
  // `Py_Version` came with 3.11. The two versions before it are known by a function that each was the first to have.
  int minor_version = 0;
  if (const auto version = find("Py_Version")) {
    minor_version = static_cast<int>((memory.value_at(*version).value_or(0) >> 16) & 0xff);
  } else if (find("Py_NewRef")) {
    minor_version = 10;
  } else if (find("PyCMethod_New")) {
    minor_version = 9;
  }
  const Address runtime = find("_PyRuntime").value_or(0);
  const auto layout = find_layout(minor_version, memory, runtime);
  if (!layout) return propagate(layout);
  return Interpreter{*layout, runtime, *code_type};
}

}  // namespace gpuvane
