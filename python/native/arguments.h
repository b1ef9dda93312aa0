#pragma once

// Python passes lists, durations and sizes as the command line's text, so that both have one parser.

#include <optional>
#include <string>

#include "base/units.h"
#include "bindings.h"
#include "model/field.h"
#include "model/gpu_selection.h"

namespace gpuvane::python {

// Names the argument in the error.
template <typename T>
T argument(std::string_view name, Result<T> parsed) {
  if (!parsed) raise(bad_input("{}: {}", name, parsed.error().message).value());
  return std::move(*parsed);
}

inline GpuSelection gpus_argument(std::string_view text) { return argument("gpus", GpuSelection::parse(text)); }

inline FieldSet fields_argument(const std::optional<std::string>& text) {
  return FieldSet(text ? argument("fields", parse_fields(*text))
                       : std::vector(kStatusFields.begin(), kStatusFields.end()));
}

}  // namespace gpuvane::python
