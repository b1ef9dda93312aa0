#pragma once

// Tells a recording that is still being written from one whose writer was killed. Their bytes look the same, so the
// writer holds a lock, which the kernel drops when it ends. Nobody ever waits for that lock.

namespace gpuvane {

// Lasts until the file is closed. Where the file system has no locks, it does nothing.
void mark_as_being_written(int fd);

// Whether another process has marked the file.
bool is_being_written(int fd);

}  // namespace gpuvane
