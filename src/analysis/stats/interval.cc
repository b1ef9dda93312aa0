#include "analysis/stats/interval.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <vector>

namespace gpuvane {
namespace {

struct TrimmedMean {
  double mean;
  double variance;  // of that mean
  double degrees_of_freedom;
};

TrimmedMean trimmed_mean_of(std::span<const double> values) {
  std::vector<double> sorted(values.begin(), values.end());
  std::ranges::sort(sorted);
  const std::size_t cut = sorted.size() / 5;
  const auto kept = std::span(sorted).subspan(cut, sorted.size() - 2 * cut);
  if (kept.front() == kept.back()) return {kept.front(), 0, static_cast<double>(kept.size() - 1)};
  const auto count = static_cast<double>(kept.size());
  const double mean = std::accumulate(kept.begin(), kept.end(), 0.0) / count;

  // The spread is that of all the values, with those that were cut moved to the nearest that was kept.
  for (double& value : sorted) value = std::clamp(value, kept.front(), kept.back());
  const double centre = std::accumulate(sorted.begin(), sorted.end(), 0.0) / static_cast<double>(sorted.size());
  double squares = 0;
  for (const double value : sorted) squares += (value - centre) * (value - centre);
  return {mean, squares / (count * (count - 1)), count - 1};
}

ConfidenceInterval interval_around(const TrimmedMean& centre, double error_rate) {
  if (centre.variance == 0) return {centre.mean, centre.mean, centre.mean};
  const double reach = student_critical_value(centre.degrees_of_freedom, error_rate) * std::sqrt(centre.variance);
  return {centre.mean, centre.mean - reach, centre.mean + reach};
}

// The logarithm of Γ(a + ½) / Γ(a). std::lgamma() writes to a global, so threads cannot share it.
double log_gamma_step(double a) {
  if (a < 100) return std::log(std::tgamma(a + 0.5) / std::tgamma(a));
  return 0.5 * std::log(a) - 1 / (8 * a) + 1 / (192 * a * a * a);
}

// The continued fraction of the incomplete beta function (DLMF 8.17.22), by Lentz's method.
double beta_fraction(double a, double b, double x) {
  double value = 1;
  double upper = 1;
  double lower = 0;
  for (int term = 1; term < 1000; ++term) {
    const double m = std::floor(term / 2.0);
    const double above = term % 2 == 0 ? m * (b - m) : -(a + m) * (a + b + m);
    const double step = above * x / ((a + term - 1) * (a + term));
    upper = 1 + step / upper;
    lower = 1 / (1 + step * lower);
    value *= upper * lower;
    if (std::abs(upper * lower - 1) < 1e-14) break;
  }
  return 1 / value;
}

// The chance of lying beyond `t`, to either side.
double student_tails(double degrees_of_freedom, double t) {
  const double a = degrees_of_freedom / 2;
  const double x = degrees_of_freedom / (degrees_of_freedom + t * t);
  const double front = std::exp(log_gamma_step(a) + a * std::log(x)) * std::sqrt(1 - x) / std::tgamma(0.5);
  // The fraction converges quickly only on one side of the distribution's middle.
  return x < (a + 1) / (a + 2.5) ? front * beta_fraction(a, 0.5, x) / a : 1 - 2 * front * beta_fraction(0.5, a, 1 - x);
}

}  // namespace

double student_critical_value(double degrees_of_freedom, double error_rate) {
  double low = 1e-3;
  double high = 1e12;
  while (high / low > 1 + 1e-10) {
    const double middle = std::sqrt(low * high);
    (student_tails(degrees_of_freedom, middle) > error_rate ? low : high) = middle;
  }
  return high;
}

ConfidenceInterval trimmed_mean_interval(std::span<const double> values, double error_rate) {
  return interval_around(trimmed_mean_of(values), error_rate);
}

ConfidenceInterval trimmed_difference_interval(std::span<const double> first, std::span<const double> second,
                                               double error_rate) {
  const TrimmedMean a = trimmed_mean_of(first);
  const TrimmedMean b = trimmed_mean_of(second);
  const double variance = a.variance + b.variance;
  const double share = variance > 0 ? a.variance / variance : 0;
  const double welch = 1 / (share * share / a.degrees_of_freedom + (1 - share) * (1 - share) / b.degrees_of_freedom);
  return interval_around({b.mean - a.mean, variance, welch}, error_rate);
}

}  // namespace gpuvane
