#include "launcher/host.hpp"

#include <csignal>

#include "base/system_file.hpp"
#include "job/cpus.hpp"

namespace starling::launcher {
namespace {

using Kind = Message::Kind;

}  // namespace

Host::Host(const Assignment& assignment, int number, std::vector<int> ranks, const job::Inheritance& inheritance)
    : assignment_(assignment),
      number_(number),
      ranks_(std::move(ranks)),
      running_(ranks_.size()),
      rendezvous_(assignment, ranks_) {
  keeper_.emplace(Keeper::Brief{assignment, ranks_, number != 0, rendezvous_.socket_name(), inheritance});
  for (int stream = 0; stream < std::ssize(assignment.destinations); ++stream) collectors_.emplace_back(stream, news_);
}

void Host::obey(const Message& order) {
  if (order.kind == Kind::printed) {
    collectors_[order.value].printed(order.detail);
  } else if (order.kind == Kind::look_up) {
    rendezvous_.ask_for_card(order.subject, order.value);
    pass_on_notices();
  } else if (order.kind == Kind::card) {
    rendezvous_.deliver_card(order.subject, order.value, order.bytes);
  } else if (order.kind == Kind::question) {
    rendezvous_.put_question(order.value);
    pass_on_notices();
  } else if (order.kind == Kind::release_sends) {
    rendezvous_.release_sends();
  } else if (order.kind == Kind::input) {
    if (order.bytes.empty()) input_ = {};
    unfed_ += order.bytes;
  } else if (keeper_) {
    command_keeper(*keeper_, order);
  }
}

void Host::command_keeper(Keeper& keeper, const Message& order) {
  constexpr auto everyone = Keeper::Audience::descendants;
  const bool shares_terminal = number_ == 0;
  if (order.kind == Kind::kill || (order.kind == Kind::terminate && !started_)) {
    keeper.kill_all();
  } else if (!started_) {
    if (order.kind != Kind::start) return;
    started_ = true;
    keeper.start({order.value, order.detail});
    rendezvous_.set_crowded(order.value > job::usable_cpu_count());
  } else if (order.kind == Kind::signal) {
    keeper.send_signal(order.value, Keeper::Audience::ranks);
  } else if (order.kind == Kind::pause) {
    // The kernel does not let SIGTSTP stop a process that no shell could continue.
    keeper.send_signal(shares_terminal ? SIGTSTP : SIGSTOP, everyone);
  } else if (order.kind == Kind::resume) {
    keeper.send_signal(SIGCONT, everyone);
  } else if (order.kind == Kind::terminate && !(shares_terminal && order.detail != 0)) {
    keeper.send_signal(order.value, everyone);
  }
}

void Host::watch(Wait& wait) const {
  if (!keeper_) return;
  wait.for_input(rendezvous_.descriptor());
  wait.for_input(keeper_->descriptor());
  for (const Collector& collector : collectors_) collector.watch(wait);
  if (!unfed_.empty()) wait.for_room(input_.get());
}

void Host::serve(const Wait& wait) {
  if (!keeper_) return;
  // The keeper comes first, with the conduits of the ranks that are about to be heard.
  const bool notices = wait.ready(rendezvous_.descriptor());
  if (notices || wait.ready(keeper_->descriptor())) serve_keeper();
  if (notices) rendezvous_.serve();
  pass_on_notices();
  for (Collector& collector : collectors_) collector.serve(wait);
  if (wait.ready(input_.get())) feed_input();
}

void Host::serve_keeper() {
  while (keeper_) {
    Keeper::Event event;
    std::array<base::Descriptor, max_destinations> attached;
    const base::Channel::Receipt receipt = keeper_->receive(event, attached);
    if (receipt == base::Channel::Receipt::nothing_yet) return;

    if (receipt == base::Channel::Receipt::closed) {
      keeper_.reset();
      for (Collector& collector : collectors_) collector.close();
      // Verdict ignores this if the job was being ended anyway.
      if (running_ > 0) report_failure(1, "the ranks' parent process, starling-keeper, was killed");
    } else if (event.kind == Keeper::Event::Kind::prepared) {
      input_ = std::move(attached.front());
      // Containers on one kernel compete only if they have the same CPUs.
      std::string machine = base::read_system_file("/proc/sys/kernel/random/boot_id");
      if (machine.empty()) machine = assignment_.layout.hosts[number_];
      for (const auto cpu : job::allowed_cpus()) machine += base::format(" {}", cpu);
      news_.push_back({Kind::prepared, number_, 0, 0, machine});
    } else if (event.kind == Keeper::Event::Kind::started) {
      for (std::size_t index = 0; Collector & each : collectors_) each.attach(event.rank, std::move(attached[index++]));
    } else if (event.kind == Keeper::Event::Kind::exited) {
      --running_;
      rendezvous_.retire(event.rank, event.value);
      pass_on_notices();
    } else {
      report_failure(event.value, event.text.data());
    }
  }
}

void Host::pass_on_notices() {
  for (Message& notice : rendezvous_.take_news()) {
    if (notice.kind >= Kind::aborted) {
      for (Collector& collector : collectors_) collector.catch_up(notice.subject);
    }
    news_.push_back(std::move(notice));
  }
}

/// Once rank 0 has closed its input, mpiexec is never asked for more.
void Host::feed_input() {
  const ssize_t size = ::write(input_.get(), unfed_.data(), unfed_.size());
  if (size < 0 && errno != EAGAIN) input_ = {};
  if (size <= 0) return;
  unfed_.erase(0, size);
  if (unfed_.empty()) news_.push_back({Kind::input_taken});
}

void Host::report_failure(int exit_code, std::string_view text) {
  const Layout& layout = assignment_.layout;
  const std::string place = layout.is_local() ? "" : base::format("host {}: ", layout.hosts[number_]);
  news_.push_back({.kind = Kind::failed, .value = exit_code, .bytes = place + std::string(text)});
}

}  // namespace starling::launcher
