#include "launcher/daemons/local_ranks.hpp"

#include <algorithm>
#include <csignal>

#include "base/system_file.hpp"
#include "job/cpus.hpp"
#include "launcher/events/notice_message.hpp"

namespace starling::launcher {
namespace {

using Kind = TreeMessage::Kind;

}  // namespace

LocalRanks::LocalRanks(const JobDescription& description, int number, std::vector<int> ranks,
                       const job::InheritedState& inherited_state)
    : description_(description),
      number_(number),
      ranks_(std::move(ranks)),
      running_(ranks_.size()),
      pmi_server_(description, ranks_) {
  if (number != 0 && number == description.host_beside_mpiexec) job::try_to_bind(description.context.cpus);
  subreaper_.emplace(Subreaper::Setup{description, ranks_, number, pmi_server_.socket_name(), inherited_state});
  for (int stream = 0; stream < std::ssize(description.destinations); ++stream) {
    collectors_.emplace_back(stream, upward_);
  }
}

void LocalRanks::send_down(const TreeMessage& message) {
  if (message.kind == Kind::output_credit) {
    collectors_[message.value].add_credit(message.detail);
  } else if (message.kind == Kind::look_up) {
    pmi_server_.request_card(message.subject, message.value);
    forward_rank_messages();
  } else if (message.kind == Kind::card) {
    pmi_server_.deliver_card(message.subject, message.value, message.bytes);
  } else if (message.kind == Kind::query) {
    pmi_server_.send_query(message.value);
    if (message.detail != 0) pmi_server_.inspect_silent_ranks();
  } else if (message.kind == Kind::release_sends) {
    pmi_server_.release_sends();
  } else if (message.kind == Kind::notices) {
    pmi_server_.add_notices(notices_in(message));
  } else if (message.kind == Kind::input) {
    if (message.bytes.empty()) input_ = {};
    pending_input_ += message.bytes;
  } else if (subreaper_) {
    control_subreaper(*subreaper_, message);
  }
}

void LocalRanks::control_subreaper(Subreaper& subreaper, const TreeMessage& message) {
  constexpr auto everyone = Subreaper::SignalTarget::descendants;
  const bool shares_terminal = number_ == 0;
  if (message.kind == Kind::kill || (message.kind == Kind::terminate && !started_)) {
    subreaper.kill_all();
  } else if (!started_) {
    if (message.kind != Kind::start) return;
    started_ = true;
    subreaper.start({message.value, message.detail});
    const int machine_ranks = std::max(message.value, description_.plan.former_machine_ranks(ranks_));
    pmi_server_.set_oversubscribed(machine_ranks > job::usable_cpu_count());
  } else if (message.kind == Kind::lease) {
    subreaper.renew_lease(message.value);
  } else if (message.kind == Kind::signal) {
    signal_for_mpiexec(subreaper, message.value, Subreaper::SignalTarget::ranks);
  } else if (message.kind == Kind::pause) {
    // The kernel does not let SIGTSTP stop a process that no shell could continue.
    subreaper.send_signal(shares_terminal ? SIGTSTP : SIGSTOP, everyone);
  } else if (message.kind == Kind::resume) {
    subreaper.send_signal(SIGCONT, everyone);
  } else if (message.kind == Kind::terminate && !(shares_terminal && message.detail != 0)) {
    signal_for_mpiexec(subreaper, message.value, everyone);
  }
}

/// A scheduler that has signalled mpiexec may have signalled this host too.
void LocalRanks::signal_for_mpiexec(const Subreaper& subreaper, int signal, Subreaper::SignalTarget target) const {
  if (description_.scheduler == Scheduler::none) return subreaper.send_signal(signal, target);
  subreaper.send_signal_once(signal, target, SignalSource::mpiexec);
}

bool LocalRanks::pass_on_signal(int signal) {
  using Target = Subreaper::SignalTarget;
  const Target target = std::ranges::count(ending_signals, signal) > 0 ? Target::descendants : Target::ranks;
  if (started_ && subreaper_) subreaper_->send_signal_once(signal, target, SignalSource::daemon);
  return started_;
}

void LocalRanks::watch(PollSet& poll_set) const {
  if (!subreaper_) return;
  poll_set.for_input(pmi_server_.descriptor());
  poll_set.for_input(subreaper_->descriptor());
  pmi_server_.inspector().watch(poll_set);
  for (const OutputCollector& collector : collectors_) collector.watch(poll_set);
  if (!pending_input_.empty()) poll_set.for_output(input_.get());
}

void LocalRanks::serve(const PollSet& poll_set) {
  if (!subreaper_) return;
  // The subreaper is served first, because it brings the stdio pipes of the ranks whose messages are about to be read.
  const bool ranks_readable = poll_set.ready(pmi_server_.descriptor());
  if (ranks_readable || poll_set.ready(subreaper_->descriptor())) serve_subreaper();
  if (ranks_readable) pmi_server_.serve();
  forward_rank_messages();
  for (auto& [rank, text] : pmi_server_.inspector().serve(poll_set)) {
    upward_.push_back({Kind::inspected, rank, 0, 0, std::move(text)});
  }
  for (OutputCollector& collector : collectors_) collector.serve(poll_set);
  if (poll_set.ready(input_.get())) feed_input();
}

void LocalRanks::serve_subreaper() {
  while (subreaper_) {
    Subreaper::Event event;
    std::array<base::Descriptor, max_destinations> attached;
    const base::Channel::ReceiveResult result = subreaper_->receive(event, attached);
    if (result == base::Channel::ReceiveResult::nothing_yet) return;

    if (result == base::Channel::ReceiveResult::closed) {
      subreaper_.reset();
      for (OutputCollector& collector : collectors_) collector.close();
      // The FailureTracker ignores this report if the job was being ended anyway.
      if (running_ > 0 && (number_ == 0 || !description_.plan.tolerates_failures())) {
        report_failure(1, "the ranks' parent process, starling-keeper, was killed");
      } else if (description_.plan.tolerates_failures()) {
        pmi_server_.end_all_ranks();
      }
    } else if (event.kind == Subreaper::Event::Kind::prepared) {
      input_ = std::move(attached.front());
      // Containers on one kernel compete only if they have the same CPUs, so the CPUs are part of a machine's identity.
      std::string machine = base::read_system_file("/proc/sys/kernel/random/boot_id");
      if (machine.empty()) machine = description_.rank_map.hosts[number_];
      for (const auto cpu : job::allowed_cpus()) machine += base::format(" {}", cpu);
      upward_.push_back({Kind::prepared, number_, 0, 0, machine});
    } else if (event.kind == Subreaper::Event::Kind::started) {
      pmi_server_.rank_started(event.rank, event.value);
      if (description_.plan.displays.bindings)
        upward_.push_back({Kind::bound, event.rank, event.value, 0, event.text.data()});
      for (std::size_t index = 0; OutputCollector & each : collectors_) {
        each.attach(event.rank, std::move(attached[index++]));
      }
    } else if (event.kind == Subreaper::Event::Kind::exited) {
      --running_;
      pmi_server_.rank_exited(event.rank, event.value);
      if (description_.plan.tolerates_failures()) subreaper_->allow_reaping();
      forward_rank_messages();
    } else if (event.kind == Subreaper::Event::Kind::warned) {
      upward_.push_back({.kind = Kind::fell_back, .bytes = event.text.data()});
    } else {
      report_failure(event.value, event.text.data());
    }
  }
}

void LocalRanks::forward_rank_messages() {
  for (TreeMessage& message : pmi_server_.take_upward()) {
    if (message.kind >= Kind::aborted) {
      for (OutputCollector& collector : collectors_) collector.catch_up(message.subject);
    }
    upward_.push_back(std::move(message));
  }
}

/// Once the rank has closed its input, no `input_taken` is sent, so mpiexec reads no more.
void LocalRanks::feed_input() {
  const ssize_t size = ::write(input_.get(), pending_input_.data(), pending_input_.size());
  if (size < 0 && errno != EAGAIN) input_ = {};
  if (size <= 0) return;
  pending_input_.erase(0, size);
  if (pending_input_.empty()) upward_.push_back({Kind::input_taken});
}

void LocalRanks::report_failure(int exit_code, std::string_view text) {
  const RankMap& rank_map = description_.rank_map;
  const std::string host_text = rank_map.is_local() ? "" : base::format("host {}: ", rank_map.hosts[number_]);
  upward_.push_back({.kind = Kind::failed, .value = exit_code, .bytes = host_text + std::string(text)});
}

}  // namespace starling::launcher
