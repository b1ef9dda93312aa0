#include "analysis/job/known_frames.h"

#include <algorithm>
#include <initializer_list>
#include <span>
#include <string_view>

namespace gpuvane {
namespace {

using Frames = std::span<const StackFrame>;

bool has_file(Frames frames, std::initializer_list<std::string_view> parts) {
  return std::ranges::any_of(frames, [&](const StackFrame& frame) {
    return std::ranges::any_of(parts,
                               [&](std::string_view part) { return frame.file.find(part) != std::string::npos; });
  });
}

bool has_function(Frames frames, std::string_view function) {
  return std::ranges::find(frames, function, &StackFrame::function) != frames.end();
}

// A forked process keeps the frames that its parent had at the fork, and they say nothing about what it does.
Frames own_frames(const Stack& stack) {
  return {stack.begin(), std::ranges::find(stack, "_bootstrap", &StackFrame::function)};
}

// The frames of libraries that the user's innermost line has called.
Frames frames_below_user(const Stack& stack) {
  const Frames own = own_frames(stack);
  const StackFrame* const user = find_user_frame(stack);
  return user == nullptr ? own : own.first(std::min<std::size_t>(own.size(), user - stack.data()));
}

bool is_in_queue(const Stack& stack) {
  return has_file(frames_below_user(stack), {"/multiprocessing/", "/concurrent/futures/", "/queue.py"});
}

}  // namespace

bool is_making_batch(const Stack& stack) { return has_file(own_frames(stack), {"/utils/data/_utils/fetch.py"}); }

bool is_waiting_for_workers(const Stack& stack) {
  return !is_making_batch(stack) && (has_file(own_frames(stack), {"/utils/data/dataloader.py"}) || is_in_queue(stack));
}

bool is_idle_worker(const Stack& stack) {
  return has_function(own_frames(stack), "_worker_loop") ? !is_making_batch(stack) : is_in_queue(stack);
}

bool is_in_collective(const Stack& stack) {
  return has_file(frames_below_user(stack), {"/torch/distributed/distributed_c10d.py", "/torch/distributed/utils.py"});
}

bool is_synchronizing(const Stack& stack) {
  return has_function(stack, "synchronize") || has_function(stack, "block_until_ready");
}

bool is_in_backward(const Stack& stack) { return has_file(frames_below_user(stack), {"/torch/autograd/"}); }

bool waits_for_others(const Stack& stack) {
  return is_in_collective(stack) || is_synchronizing(stack) || is_in_backward(stack);
}

bool is_on_network(const Stack& stack) {
  return has_file(frames_below_user(stack), {"/socket.py", "/ssl.py", "/http/client.py", "/urllib3/", "/httpcore/",
                                             "/grpc/_channel.py", "/concurrent/futures/", "/s3transfer/"});
}

bool is_running_program(const Stack& stack) { return has_file(frames_below_user(stack), {"/subprocess.py"}); }

bool is_serving(const Stack& stack) {
  return has_file(frames_below_user(stack), {"/asyncio/", "/socketserver.py", "/uvloop/", "/grpc/_server.py",
                                             "/prompt_toolkit/", "/_pyrepl/", "/pdb.py"});
}

}  // namespace gpuvane
