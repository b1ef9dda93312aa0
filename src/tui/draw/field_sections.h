#pragma once

#include <string_view>
#include <vector>

#include "model/metrics.h"
#include "tui/draw/sheet.h"

namespace gpuvane::tui {

// Every field that the GPU supports, by topic.
std::vector<Section> field_sections(const Metrics& metrics);

// "render" for `render_percent`. Short, since it stands under its topic.
std::string_view label_of(Field field);

}  // namespace gpuvane::tui
