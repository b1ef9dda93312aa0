#pragma once

// Puts values into a line for the shell without letting the shell parse them.
//
// Each value goes into an environment variable, and its placeholder becomes a reference to that variable. A shell does
// not look for commands in what a variable expands to, so a value is data whatever it holds. Some syntax takes no
// variable, so two kinds of value that cannot be code are written into the line: digits, as in {1..{n}}, and letters,
// digits and underscores that are part of a variable's name, as in $LR_{model}.

#include <string>
#include <string_view>

#include "process/command.h"
#include "process/placeholders.h"

namespace gpuvane {

struct ShellLine {
  std::string text;
  EnvironmentChanges environment;  // the shell must be started with these
};

// Each value stays one literal word, whether or not its placeholder is within quotes.
ShellLine fill_shell_line(std::string_view line, const Placeholders& values);

// The line with the values themselves quoted into it. This is for people to read: do not run it.
std::string show_shell_line(std::string_view line, const Placeholders& values);

}  // namespace gpuvane
