#pragma once

namespace gpuvane {

struct JobSummary {};

}  // namespace gpuvane
