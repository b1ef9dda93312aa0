#pragma once

// Confidence intervals that a few outliers cannot move. They are Yuen's: Student's interval for a mean that leaves out
// the lowest and the highest fifth of the values. SciPy gives the same with
// ttest_ind(…, equal_var=False, trim=0.2).confidence_interval().

#include <span>

namespace gpuvane {

struct ConfidenceInterval {
  double estimate = 0;
  double low = 0;
  double high = 0;
};

// `error_rate` is the chance that the interval misses the truth, such as 0.05. Each sample needs two values or more.
ConfidenceInterval trimmed_mean_interval(std::span<const double> values, double error_rate);

// For how far `second` lies above `first`, where the samples are independent and may differ in size and spread.
ConfidenceInterval trimmed_difference_interval(std::span<const double> first, std::span<const double> second,
                                               double error_rate);

// The t that a variable with Student's distribution exceeds, to either side, with a chance of `error_rate`.
double student_critical_value(double degrees_of_freedom, double error_rate);

}  // namespace gpuvane
