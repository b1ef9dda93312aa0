#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <span>
#include <vector>

#include "analysis/findings/finding.h"
#include "analysis/leak/leak_detector.h"

namespace gpuvane {

// What is wrong at this moment, where a Summarizer says what went wrong in a run. Its messages are in the present
// tense and name neither the GPU nor the process: "leaking 35 MiB/min, full in 2 h". Bounded in memory, and copyable.
class LiveFindings {
 public:
  void add(const SamplePosition& now, const Frame& frame);

  // Most serious first.
  std::span<const Finding> present() const { return present_; }

  // The last hundred that are over, newest first, each as it last stood.
  const std::deque<Finding>& past() const { return past_; }

  // Whether one of the present findings arose with the latest frame.
  bool has_news() const { return has_news_; }

 private:
  // Follows one GPU.
  class GpuChecks {
   public:
    explicit GpuChecks(int gpu) : gpu_(gpu), leaks_(gpu) {}

    // Appends what holds now.
    void add(const SamplePosition& now, const DeviceSample& sample, std::vector<Finding>& found);

   private:
    void check_health(const SamplePosition& now, const DeviceSample& sample, std::vector<Finding>& found);
    void check_xids(const SamplePosition& now, const DeviceSample& sample, std::vector<Finding>& found);
    void check_leaks(const SamplePosition& now, const DeviceSample& sample, std::vector<Finding>& found);
    void check_fullness(const SamplePosition& now, const Metrics& metrics, std::vector<Finding>& found);
    void check_throttling(const SamplePosition& now, const Metrics& metrics, std::vector<Finding>& found);
    void check_holders(const SamplePosition& now, const DeviceSample& sample, std::vector<Finding>& found);

    int gpu_;
    LeakDetector leaks_;
    std::optional<Span> lost_;
    std::optional<Span> silent_;
    std::optional<Span> full_;
    std::optional<Span> throttled_;
    std::map<int, Finding> xids_;  // by code
    std::map<int, Span> idle_;     // by pid; 0 is a card that lists no processes
  };

  std::map<int, GpuChecks> lookouts_;
  std::vector<Finding> present_;
  std::deque<Finding> past_;
  bool has_news_ = false;
};

}  // namespace gpuvane
