#include "rma/window_table.hpp"

#include <bit>
#include <vector>

#include "base/lock.hpp"
#include "base/singleton.hpp"
#include "job/job.hpp"
#include "pt2pt/engine.hpp"

namespace starling::rma {

namespace {

/// An origin that has yet to hear that this rank has left a window would wait for ever for its reply.
void say_left(job::Process origin, std::uint64_t window) {
  pt2pt::Peer& peer = pt2pt::peer_of(origin);
  const auto held = peer.lock();
  peer.outgoing().send_control(pt2pt::FrameKind::active_message,
                               pt2pt::to_header(RmaHeader{.window = window, .opcode = Opcode::left}));
}

}  // namespace

WindowTable& WindowTable::instance() { return base::singleton<WindowTable>(); }

WindowTable::WindowTable() {
  Spinlock::this_process = job::current().rank;
  pt2pt::faults().add_listener(*this);
}

void WindowTable::add(Window& window) {
  pt2pt::engine().attach(*this);
  const base::Lock lock(mutex_);
  by_key_.emplace(window_key(window.comm()), window);
}

void WindowTable::remove(const Window& window) {
  const base::Lock lock(mutex_);
  by_key_.erase(window_key(window.comm()));
}

Ref<Window> WindowTable::find(std::uint64_t key) {
  const base::Lock lock(mutex_);
  const auto found = by_key_.find(key);
  return found == by_key_.end() ? Ref<Window>() : found->second;
}

void WindowTable::lose(job::Process process) {
  std::vector<Ref<Window>> windows;
  {
    const base::Lock lock(mutex_);
    for (const auto& [key, window] : by_key_) windows.push_back(window);
  }
  for (const Ref<Window>& window : windows) {
    if (const std::optional<int> rank = window->comm().group().rank_of(process)) window->lose(*rank, Loss::ended);
  }
}

void WindowTable::on_process_ended(job::Process process, job::Fate /*fate*/) {
  lose(process);
  WorkQueue::abandon(process);
}

void WindowTable::on_active_message(const transport::Frame& frame) {
  auto header = std::bit_cast<RmaHeader>(frame.header);
  if (header.opcode == Opcode::work_posted || header.opcode == Opcode::work_inline)
    return work_queue_server_.serve(frame);
  const Ref<Window> window = find(header.window);
  if (!window || window->has_left()) [[unlikely]] {
    const bool wants_answer =
        is_request(header.opcode) || (!window && header.opcode == Opcode::left && header.detail != 0);
    if (wants_answer && job::tolerates_failures()) return say_left(frame.sender, header.window);
    if (!window) return;  // A wake-up, or a reply that only returns credit, may arrive after its window has been freed.
  }
  const job::Group& group = window->comm().group();
  if (header.opcode == Opcode::left || header.opcode == Opcode::left_ack)
    header.sender = group.rank_of(frame.sender).value_or(-1);
  if (header.sender < 0 || header.sender >= group.size() || group[header.sender] != frame.sender) {
    fail(ErrorClass::intern, "a one-sided frame does not come from the rank that it names");
  }
  window->handle_frame(header, frame.payload);
}

}  // namespace starling::rma
