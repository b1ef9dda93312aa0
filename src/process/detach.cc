#include "process/detach.h"

#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/file.h"
#include "base/units.h"
#include "host/directory.h"
#include "process/child.h"

namespace gpuvane {

Result<int> fork_until_ready(const std::function<int(const std::function<void()>& ready)>& body) {
  auto pipe = make_pipe();
  if (!pipe) return propagate(pipe);
  const auto child = fork_child([&] {
    return body([&] {
      std::ignore = write_all(pipe->write_end.get(), "y");
      pipe->write_end.close();
    });
  });
  if (!child) return propagate(child);
  pipe->write_end.close();
  if (char byte = 0; read_some(pipe->read_end.get(), {&byte, 1}).value_or(0) == 1) return 0;
  int wait_status = 0;
  return waitpid(*child, &wait_status, 0) == *child ? exit_status_of(wait_status) : 1;
}

void close_inherited_descriptors() {
  Directory open_files("/dev/fd");
  if (!open_files) return;
  // Our own descriptors, the listing's among them, are all close-on-exec. Any other one was inherited.
  while (const char* const name = open_files.next()) {
    const int fd = parse_integer<int>(name).value_or(0);
    if (fd > STDERR_FILENO && (fcntl(fd, F_GETFD) & FD_CLOEXEC) == 0) close(fd);
  }
}

void discard_stream(int stream) {
  if (const auto null = open_file("/dev/null", O_RDWR)) dup2(null->get(), stream);
}

void leave_the_terminal(int messages) {
  setsid();
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) discard_stream(stream);
  if (messages >= 0) dup2(messages, STDERR_FILENO);
}

}  // namespace gpuvane
