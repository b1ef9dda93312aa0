#pragma once

#include "analysis/starvation/cause.h"

namespace gpuvane {

// Puts into a `starved` finding its cause, the line at fault, the advice, and the evidence from the host.
void explain_starvation(const HostEvidence& evidence, const Diagnosis& diagnosis, double busy_share, Finding& finding);

}  // namespace gpuvane
