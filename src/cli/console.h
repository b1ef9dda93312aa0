#pragma once

// The program's streams: data goes to stdout, and messages go to stderr.

#include <unistd.h>

#include <cstddef>
#include <functional>
#include <string_view>

#include "base/error.h"

namespace gpuvane {

// Makes a closed pipe or a file-size limit an error instead of a signal, and keeps our own files off descriptors 0
// to 2. A command that we start inherits none of this.
void prepare_streams();

// Write one message to stderr, after the program's name.
void say(std::string_view message);
void warn(std::string_view message);

// Gives false if the reader has gone away, as `head` does. That is not an error.
Result<bool> write_output(int fd, std::string_view text, std::string_view name = "the output");

// Like write_output(), but also waits until a file server has accepted the data, since NFS reports a full disk late.
Result<bool> deliver_output(int fd, std::string_view text, std::string_view name = "the output");

// Prints the whole of a command's output, and gives the exit status for success.
Result<int> print(std::string_view text);

// The terminal's width, or 80 if the stream is not a terminal.
std::size_t output_width(int stream = STDOUT_FILENO);

// After Ctrl-C, a shell stops its loop only if the command died of SIGINT, and not if it exited with status 130. So
// this ends the process with SIGINT if it `was_signalled` itself, or runs in a terminal's foreground. `$?` is 130
// either way. The leader of a session has no shell above it, and is left to exit.
void pass_on_interrupt(bool was_signalled = false);

// Runs `body`, prints its error if it has one, and gives the exit status.
int conclude(const std::function<Result<int>()>& body);

}  // namespace gpuvane
