#include "tool/sampler.hpp"

#include <algorithm>
#include <string_view>

#include "job/connected_processes.hpp"
#include "job/rank_report.hpp"
#include "progress/wait_reasons.hpp"

namespace starling::tool::profile {
namespace {

using recording::Sample;
using Activity = Sample::Activity;

int as_partner(std::optional<job::Process> process) {
  return process && !job::is_connected_process(*process) ? static_cast<int>(*process) : Sample::unknown_partner;
}

bool ends_with_any_request(std::string_view procedure) {
  return procedure == "MPI_Waitany" || procedure == "MPI_Waitsome";
}

/// A probe, and the calls with which a program finds out how much to receive.
bool precedes_receive(std::string_view procedure) {
  return procedure == "MPI_Probe" || procedure == "MPI_Mprobe" || procedure == "MPI_Imrecv" ||
         procedure.starts_with("MPI_Get_") || procedure.starts_with("MPI_Type_") || procedure == "MPI_Alloc_mem";
}

class FirstPartner final : public progress::WaitReasons {
 public:
  void add(std::string words) override {
    if (const auto process = job::first_rank_in(words)) note(Activity::awaiting_rank, process);
  }
  void add_receive(const progress::MessageSummary& message) override { note(Activity::awaiting_message, message.peer); }
  void add_send(const progress::MessageSummary& message, Bytes /*size*/) override {
    note(Activity::awaiting_message, message.peer);
  }

  Awaited awaited;

 private:
  void note(Activity activity, std::optional<job::Process> process) {
    if (awaited.partner == Sample::unknown_partner) awaited = {activity, as_partner(process)};
  }
};

}  // namespace

Awaited awaited_by(const progress::Waiter& waiter) {
  FirstPartner reasons;
  waiter.describer()(reasons);
  return reasons.awaited;
}

void Sampler::resume(Nanoseconds now) {
  fill(now);
  header_.current = {.activity = Activity::outside};
}

void Sampler::pause(Nanoseconds now) {
  fill(now);
  header_.current = {};
  thread_ = {};
}

void Sampler::enter(recording::SiteNumber number, Nanoseconds now) {
  if (header_.current.in_call()) {
    if (std::this_thread::get_id() != main_thread_) return;
    end_call(now);
  }
  header_.current.site = number;
  fill(now);
  header_.entered = now;
  header_.current = {.activity = Activity::working, .site = number};
  thread_ = std::this_thread::get_id();
}

void Sampler::leave(Nanoseconds now) {
  if (samples_this_thread()) end_call(now);
}

void Sampler::end_call(Nanoseconds now) {
  fill(now);
  site().sampled_time += std::max<Nanoseconds>(now - header_.entered, 0);
  if (unnamed_since_ && !precedes_receive(site().procedure.view())) unnamed_since_.reset();
  header_.current = {.activity = Activity::outside, .previous = header_.current.site};
  thread_ = {};
}

void Sampler::note_sender(job::Process sender) {
  if (!samples_this_thread() || !unnamed_since_) return;
  const auto name = [&](Sample& sample) {
    if (sample.awaiting() && sample.partner == Sample::unknown_partner) sample.partner = as_partner(sender);
  };
  name(header_.current);
  for (Sample& sample : header_.samples.since(*unnamed_since_ + header_.sample_offset)) name(sample);
  unnamed_since_.reset();
}

void Sampler::after_work(Nanoseconds now) {
  if (!samples_this_thread()) return;
  fill(now);
  set_activity({});
}

bool Sampler::wants_reason(Nanoseconds now, bool may_sleep) const {
  return samples_this_thread() &&
         (may_sleep || header_.current.awaiting() || header_.samples.due(now + header_.sample_offset));
}

void Sampler::after_idling(Nanoseconds now, Awaited awaited, bool may_sleep) {
  if (!samples_this_thread()) return;
  if (awaited.activity == Activity::awaiting_message) {
    if (ends_with_any_request(site().procedure.view())) awaited.partner = Sample::unknown_partner;
    if (awaited.partner == Sample::unknown_partner && !unnamed_since_) unnamed_since_ = header_.entered;
  }
  set_activity(awaited);
  fill(now);
  if (!may_sleep) set_activity({});
}

void Sampler::set_activity(Awaited awaited) {
  header_.current.activity = awaited.activity;
  header_.current.partner = awaited.partner;
}

}  // namespace starling::tool::profile
