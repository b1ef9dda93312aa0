#pragma once

// Sorts the words of a command line into options and operands, with getopt_long(). Help, completion, the manual and the
// configuration all come from the commands' own tables of options, so this is all that a parser has to do.

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "cli/command.h"

namespace gpuvane {

struct OptionWords {
  // The values of each option by its long name, in the order given. A flag without a value has "true".
  std::map<std::string_view, std::vector<std::string>> values;
  std::vector<std::string> operands;
  std::vector<std::string> refused;     // options that the command lacks, and operands beyond those that it takes
  const Option* lacks_value = nullptr;  // the last word is this option, which needs a value
  bool asks_for_help = false;
};

// Not thread-safe, because getopt_long() keeps its state in globals.
OptionWords sort_option_words(const Command& command, std::vector<std::string> words);

}  // namespace gpuvane
