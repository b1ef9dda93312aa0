#include <initializer_list>

#include "tui/draw/pages.h"

namespace gpuvane::tui {
namespace {

constexpr int kHelpSectionWidth = 38;

Section help_section(std::string_view title, std::initializer_list<std::pair<const char*, const char*>> entries) {
  Section section{title};
  for (const auto& [keys, effect] : entries) section.entries.emplace_back(Text{keys, kBold}, Text{effect});
  return section;
}

}  // namespace

void write_help_page(Sheet& sheet) {
  const std::array sections{help_section("Moving", {{"↑ ↓ k j", "choose; also wheel, click"},
                                                    {"PgUp PgDn", "a page; g G top, bottom"},
                                                    {"Tab", "GPUs or processes"},
                                                    {"Enter", "details"},
                                                    {"f r", "findings, reservations"},
                                                    {"Esc", "back"},
                                                    {"q", "back, then quit"}}),
                            help_section("Processes", {{"/", "filter by words"},
                                                       {"m", "only mine"},
                                                       {"s S", "sort by next column, reverse"},
                                                       {"t", "unfold a job's ranks"},
                                                       {"x F9", "signal, after asking"}}),
                            help_section("History", {{"+ -", "zoom in, out; also wheel"},
                                                     {"c", "chart power and temperature"},
                                                     {"w", "save as a recording"}}),
                            help_section("Replay", {{"Space", "pause"},
                                                    {", .", "step one sample"},
                                                    {"← → h l", "seek, as far as the zoom"},
                                                    {"0-9 $", "jump to a tenth, the end"},
                                                    {"[ ]", "slower, faster"},
                                                    {"n N", "next, previous finding"}}),
                            help_section("Signs", {{"■ □ ·", "memory used, reserved, free"},
                                                   {"4×", "four ranks in one row"},
                                                   {"/MIN", "MiB gained in the last minute"},
                                                   {"≥ ~", "at least, estimated"},
                                                   {"STALE", "no answer for so long"}})};
  sheet.sections(sections, kHelpSectionWidth, Align::left);
}

}  // namespace gpuvane::tui
