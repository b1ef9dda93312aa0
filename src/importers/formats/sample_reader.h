#pragma once

#include <cstddef>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>

#include "importers/frame_builder.h"
#include "importers/log_reader.h"
#include "importers/text/timestamp.h"
#include "importers/warnings.h"
#include "model/frame.h"

namespace gpuvane::importers {

// The base of the small readers. A derived class knows only what its tool's lines say; this gathers their GPUs into
// frames, takes times from the lines between them, checks values and limits, and counts what was not understood.
class SampleReader : public LogReader {
 public:
  SampleReader(FrameBuilder& frames, Warnings& warnings) : frames_(frames), warnings_(warnings) {}

  Result<> read(const Line& line) final;
  Result<> finish() final;

 protected:
  // Gives false if the line is not the tool's. The line has no terminal escapes, and is not blank.
  virtual bool read_line(const Line& line) = 0;
  virtual void end_log() {}

  // Ends the open frame. The next is at the time that was last announced, if no frame has used that yet.
  void end_frame();
  // Gives false unless the text is a time, in any style.
  bool announce_time(std::string_view text);
  void announce_time(const Timestamp& time) { announced_time_ = time; }
  // Ends the open frame, and says whose the next ones are.
  void set_host(std::string_view name);
  const std::string& host() const { return host_; }
  // For a row that may begin a frame, and to which a wrapper may have added a prefix with its host or its time.
  void read_prefix(std::string_view prefix, int index);

  // Starts a new frame if the open one has this GPU already. The pointer is valid until the next GPU is added, and is
  // null if the index is beyond the limit.
  DeviceSample* add_gpu(Device device);
  DeviceSample* find_gpu(int index);
  std::span<DeviceSample> gpus() { return frame_.gpus; }

  // The text is a number, with or without a unit, or a placeholder. `column.scale` applies if it has no unit.
  void store(Metrics& metrics, const TableColumn& column, std::string_view text, Status status = Status::ok);
  void store(Metrics& metrics, Field field, std::string_view text) { store(metrics, TableColumn::of(field), text); }
  void store(Metrics& metrics, Field field, double number, Status status = Status::ok);

  // These fail the reading at their limits. A process's `command` may be a path, and its `user` empty.
  void add_process(DeviceSample& gpu, Process process, std::string_view command, std::string_view user = {});
  void add_instance(DeviceSample& gpu, Instance instance);

  void fail(Error error);
  Warnings& warnings() { return warnings_; }

 private:
  bool read_time_line(std::string_view text);
  void count_impossible(Metrics& metrics, Field field);

  FrameBuilder& frames_;
  Warnings& warnings_;
  Result<> status_;
  std::string plain_text_;  // the present line, without escapes
  std::size_t line_number_ = 0;

  std::string host_;
  Frame frame_;
  std::size_t processes_ = 0;  // in the open frame
  std::optional<Timestamp> time_;
  std::optional<Timestamp> announced_time_;
  std::optional<TimeStyle> time_style_;
  // By host and index. A device is reused while it is unchanged, because consumers compare the pointers.
  std::map<std::pair<std::string, int>, std::shared_ptr<const Device>> devices_;
};

}  // namespace gpuvane::importers
