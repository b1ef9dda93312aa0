#include "launch/submit/job_note.h"

#include <algorithm>
#include <cmath>

#include "base/file_creation.h"
#include "base/text.h"
#include "process/message.h"

namespace gpuvane {

Room Room::left_by(const Decision& decision) {
  constexpr double kStepMib = 512;  // so that the note is not rewritten for every allocation
  Room room;
  for (const SlotVerdict& verdict : decision.choice.verdicts) {
    const GpuSlot& slot = decision.slots[verdict.slot];
    if (!slot.trouble.empty() || slot.is_taken_whole()) continue;
    if (block_reason_at(slot, {.max_utilization = kAnyUtilization}) == BlockReason::none) ++room.idle_slots;
    const double free_mib = slot.capacity_mib ? *slot.capacity_mib - slot.committed_mib() : 0;
    if (free_mib > 0) room.free_mib.push_back(std::ceil(free_mib / kStepMib) * kStepMib);
  }
  return room;
}

bool Room::may_hold(const Need& need) const {
  // An idle slot may be one whose memory is unknown, which any job takes whole.
  if (idle_slots >= need.count) return true;
  return need.mib && std::ranges::count_if(free_mib, [&](double mib) { return mib >= *need.mib; }) >= need.count;
}

std::string encode_note(const JobNote& note) {
  Message message{"note", std::to_string(note.waiter), note.text};
  if (!note.room) return encode_message(message);
  message.push_back(std::to_string(note.room->idle_slots));
  for (const double mib : note.room->free_mib) message.push_back(format_number(mib, 0));
  return encode_message(message);
}

JobNote decode_note(std::string_view text) {
  const auto message = decode_message(text.substr(0, text.find('\n')));
  if (!message) return {};
  const MessageFields fields(*message);
  JobNote note{fields.integer(1).value_or(0), printable(fields.text(2))};
  const auto idle_slots = fields.integer(3);
  if (!idle_slots) return note;
  note.room = Room{*idle_slots};
  for (std::size_t position = 4; position < message->size(); ++position)
    note.room->free_mib.push_back(fields.integer(position).value_or(0));
  return note;
}

JobNote read_note(const std::string& directory) {
  constexpr std::size_t kLongestNote = 16'384;
  return decode_note(read_file(directory + "/note", kLongestNote).value_or(""));
}

void write_note(const std::string& directory, const JobNote& note) {
  std::ignore = replace_file(directory + "/note", Privacy::personal, encode_note(note));
}

}  // namespace gpuvane
