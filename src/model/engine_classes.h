#pragma once

#include <array>
#include <string_view>

#include "model/field.h"

namespace gpuvane {

// A kind of engine in an Intel GPU. Other drivers' engines are sorted into the same classes.
struct EngineClass {
  std::string_view name;   // as the kernel names it
  std::string_view title;  // as intel_gpu_top names it
  Field busy;
  Field sema;
  Field wait;
};

// The rows are in the order of the class numbers that i915 and xe use.
inline constexpr auto kEngineClasses = std::to_array<EngineClass>({
    {"rcs", "Render/3D", Field::render_percent, Field::render_sema_percent, Field::render_wait_percent},
    {"bcs", "Blitter", Field::copy_percent, Field::copy_sema_percent, Field::copy_wait_percent},
    {"vcs", "Video", Field::video_percent, Field::video_sema_percent, Field::video_wait_percent},
    {"vecs", "VideoEnhance", Field::video_enhance_percent, Field::video_enhance_sema_percent,
     Field::video_enhance_wait_percent},
    {"ccs", "Compute", Field::compute_percent, Field::compute_sema_percent, Field::compute_wait_percent},
});

}  // namespace gpuvane
