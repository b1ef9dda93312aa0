#pragma once

// The program's streams: data goes to stdout, talk to stderr.

#include <unistd.h>

#include <cstddef>
#include <functional>
#include <string_view>

#include "base/error.h"

namespace gpuvane {

// Makes a closed pipe or a file-size limit an error instead of a signal, and keeps our own files off descriptors 0
// to 2. A command that we start inherits none of this.
void prepare_streams();

// One line on stderr, under the program's name.
void say(std::string_view message);
void warn(std::string_view message);

// False if the reader has gone, which is no error.
Result<bool> write_output(int fd, std::string_view text, std::string_view name = "the output");

// The same, and waits for a file server's verdict.
Result<bool> deliver_output(int fd, std::string_view text, std::string_view name = "the output");

// Prints the whole of a command's output, and gives the exit status for success.
Result<int> print(std::string_view text);

// The terminal's width, or 80 if the stream is none.
std::size_t output_width(int stream = STDOUT_FILENO);

// A shell goes on with its loop after Ctrl-C unless the command dies of it. So if `status` says that it did, and a
// shell on a terminal has started us, we die of it too. The shell sees 130 either way.
void pass_on_interrupt(int status);

// Runs `body`, says its error if it has one, and gives the exit status.
int conclude(const std::function<Result<int>()>& body);

}  // namespace gpuvane
