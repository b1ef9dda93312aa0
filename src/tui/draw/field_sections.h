#pragma once

#include <string_view>
#include <vector>

#include "model/metrics.h"
#include "tui/draw/sheet.h"

namespace gpuvane::tui {

// Every field that the GPU supports, in sections such as Memory and Clocks.
std::vector<Section> field_sections(const Metrics& metrics);

// "render" for `render_percent`. A label can be short, because it stands under its section's title.
std::string_view label_of(Field field);

}  // namespace gpuvane::tui
