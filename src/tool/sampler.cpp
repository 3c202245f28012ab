#include "tool/sampler.hpp"

#include <optional>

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

void Sampler::enter(recording::SiteNumber site, Nanoseconds now) {
  if (header_.current.in_call()) return;
  header_.current.site = site;
  fill(now);
  header_.entered = now;
  header_.current = {.activity = Activity::working, .site = site};
  thread_ = std::this_thread::get_id();
}

void Sampler::leave(Nanoseconds now) {
  if (!samples_this_thread()) return;
  fill(now);
  header_.current = {.activity = Activity::outside, .previous = header_.current.site};
  thread_ = {};
}

void Sampler::note_sender(job::Process sender) {
  if (!samples_this_thread()) return;
  const auto name = [&](Sample& sample) {
    if (sample.awaiting() && sample.partner == Sample::unknown_partner) sample.partner = as_partner(sender);
  };
  name(header_.current);
  for (Sample& sample : header_.samples.since(header_.entered + header_.sample_offset)) name(sample);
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
  set_activity(awaited);
  fill(now);
  if (!may_sleep) set_activity({});
}

void Sampler::set_activity(Awaited awaited) {
  header_.current.activity = awaited.activity;
  header_.current.partner = awaited.partner;
}

}  // namespace starling::tool::profile
