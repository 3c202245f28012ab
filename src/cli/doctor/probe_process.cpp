// The inside of a probe. Its standard input is the socket to the rank that started it. See probe.hpp.
#include <sys/prctl.h>

#include <csignal>
#include <cstring>

#include "base/mapping.hpp"
#include "cli/doctor/command.hpp"
#include "cli/doctor/connection.hpp"
#include "cli/doctor/link_measurement.hpp"
#include "comm/world.hpp"
#include "gpu/drivers.hpp"
#include "job/launcher.hpp"
#include "progress/wait.hpp"
#include "transport/fabric/wire.hpp"
#include "transport/fallback.hpp"
#include "transport/tcp/wire.hpp"

namespace starling::cli::doctor {
namespace {

class ParentLauncher final : public job::Launcher {
 public:
  ParentLauncher(Connection& parent, int rank) : parent_(parent), rank_(rank) {}

  void add_card(int rank, std::vector<std::byte> card) { cards_[rank] = std::move(card); }

  void publish(std::span<const std::byte> card) override { add_card(rank_, {card.begin(), card.end()}); }
  std::vector<std::byte> look_up(job::Process process) override { return cards_.at(static_cast<int>(process)); }
  void report_initialized(job::Model /*model*/) override {}
  void report_finalized() override {}

  bool abort(int /*exit_code*/, std::string_view reason) override {
    parent_.send({{"abort", std::string(reason)}});
    return true;
  }

 private:
  Connection& parent_;
  int rank_;
  std::map<int, std::vector<std::byte>> cards_;
};

job::Job job_described_by(const Json& request) {
  std::vector<job::HostMap::Run> runs;
  for (const int host : request.at("hosts").get<std::vector<int>>()) {
    if (runs.empty() || runs.back().host != host) runs.push_back({host, 0});
    ++runs.back().ranks;
  }
  return {.id = request.at("id"),
          .rank = request.at("rank"),
          .size = static_cast<int>(request.at("hosts").size()),
          .hosts = job::HostMap(runs),
          .oversubscribed = request.at("oversubscribed"),
          .memory = base::make_memory_file("starling")};
}

/// Returns the text between the first `open` and the last `close`.
std::string enclosed(const std::string& text, char open, char close) {
  const std::size_t start = text.find(open);
  return start == std::string::npos ? "" : text.substr(start + 1, text.rfind(close) - start - 1);
}

NetworkFacts describe_network(job::Process self) {
  NetworkFacts network;
  network.fallback_cause = enclosed(transport::choice_of(self), '[', ']');
  // A fabric's name has the form "fabric (PROVIDER)", or for hardware "fabric (PROVIDER on DOMAIN)".
  const std::string fabric = enclosed(progress::engine().transports().names(), '(', ')');
  if (fabric.empty()) {
    transport::tcp::Card card;
    transport::fetch_card(self, card.kind, std::as_writable_bytes(std::span(&card, 1)));
    for (const transport::IpAddress& address : card.list_addresses()) network.addresses.push_back(address.text());
    return network;
  }
  network.provider = fabric.substr(0, fabric.find(' '));
  if (network.provider != fabric) network.adapter = fabric.substr(fabric.rfind(' ') + 1);
  transport::fabric::Card card;
  transport::fetch_card(self, card.kind, std::as_writable_bytes(std::span(&card, 1)));
  if (card.ip_address != transport::IpAddress{}) network.addresses.push_back(card.ip_address.text());
  return network;
}

std::vector<std::string> list_gpus() {
  if (!gpu::supports(gpu::Vendor::cuda)) return {};
  return gpu::load(gpu::Vendor::cuda).describe();
}

void serve_parent(Connection& parent) {
  const Json request = parent.receive(after(local_step_limit));
  if (request.at("do") == "gpus") return parent.send({{"gpus", list_gpus()}});

  const job::Process self{request.at("rank").get<int>()};
  auto owned = std::make_unique<ParentLauncher>(parent, static_cast<int>(self));
  ParentLauncher& launcher = *owned;
  job::join_with(std::move(owned), job_described_by(request));
  comm::initialize(comm::ThreadLevel::single);
  parent.send({{"network", describe_network(self)}, {"card", launcher.look_up(self)}});

  const Json test = parent.receive(Deadline::max());
  if (test.is_null()) return;
  launcher.add_card(test.at("peer"), test.at("card"));
  parent.send(test_link(test.at("peer"), [&](const Measurement& so_far) { parent.send(so_far); }));
  // The last message may leave only while this process makes progress, so it does until it is killed.
  progress::wait_until([] { return false; });
}

}  // namespace

void run_probe() {
  ::prctl(PR_SET_PDEATHSIG, SIGKILL);
  Connection parent{base::Descriptor(STDIN_FILENO)};
  try {
    serve_parent(parent);
  } catch (const std::exception& error) {
    parent.send({{"abort", error.what()}});
  }
  std::_Exit(0);
}

}  // namespace starling::cli::doctor
