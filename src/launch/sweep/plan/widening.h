#pragma once

// Running a sweep again with other values adds the jobs that it lacks, under new numbers. It never loses or renumbers a
// job. Two jobs are the same if they have the same shell line and values, in whatever order those were given. A value
// or a line that is given three times stands for three jobs.

#include <vector>

#include "launch/sweep/plan/plan.h"

namespace gpuvane {

// Whether `given` has the plan's command, or one of its shell lines, and parameters of the same names.
bool is_same_sweep(const Plan& plan, const Plan& given);

// What `plan` has in place of the given sweep's, as in "-p lr -p seed" or "the command `./train`".
std::string describe_difference(const Plan& plan, const Plan& given);

// The jobs of `given`, which must be the same sweep, that the plan lacks. There may be none.
Result<PlanAddition> find_addition(const Plan& plan, const Plan& given);

// Tells for each of the plan's jobs, job 1 first, whether `given` has it too.
std::vector<bool> find_given_jobs(const Plan& plan, const Plan& given);

}  // namespace gpuvane
