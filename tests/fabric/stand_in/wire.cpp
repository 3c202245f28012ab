#include "wire.hpp"

#include <rdma/fi_cm.h>
#include <rdma/fi_errno.h>
#include <rdma/fi_tagged.h>

#include <array>
#include <cstdlib>
#include <utility>

#include "provider.hpp"
#include "serial_call.hpp"

namespace fabric_stand_in {
namespace {

template <typename Function>
Function* real(const char* name) {
  static void* const file = ::dlopen(REAL_LIBFABRIC, RTLD_NOW | RTLD_LOCAL);
  if (!file) misuse("cannot load %s", REAL_LIBFABRIC);
  return reinterpret_cast<Function*>(::dlsym(file, name));
}

void must(ssize_t result, const char* call) {
  if (result < 0) misuse("the real library's %s failed with error %zd", call, -result);
}

/// The variables that the real library reads are meant for the imitated provider, and so are replaced for a scope.
class Override {
 public:
  Override(const char* name, const char* value) : name_(name), before_(variable(name)) { ::setenv(name, value, 1); }
  Override(const Override&) = delete;
  Override& operator=(const Override&) = delete;
  ~Override() { before_.empty() ? ::unsetenv(name_) : ::setenv(name_, before_.c_str(), 1); }

 private:
  const char* name_;
  std::string before_;
};

fi_info* choose_interface(fi_info* offers, bool between_hosts) {
  fi_info* loopback = nullptr;
  for (fi_info* offer = offers; offer; offer = offer->next) {
    const bool is_loopback = static_cast<sockaddr_in*>(offer->src_addr)->sin_addr.s_addr == htonl(INADDR_LOOPBACK);
    if (is_loopback && !loopback) loopback = offer;
    if (!is_loopback && between_hosts && !is_container_bridge(offer->domain_attr->name)) return offer;
  }
  if (!loopback) misuse("the real library has no loopback address");
  return loopback;
}

}  // namespace

Wire::Wire(bool between_hosts) {
  const std::array<Override, 4> settings{{{"FI_PROVIDER", "tcp"},
                                          {"FI_MR_CACHE_MONITOR", "disabled"},
                                          {"FI_OFI_RXM_USE_SRX", "1"},
                                          {"FI_OFI_RXM_MSG_RX_SIZE", "128"}}};
  fi_info* hints = real<decltype(fi_dupinfo)>("fi_dupinfo")(nullptr);
  hints->caps = FI_TAGGED;
  hints->mode = FI_CONTEXT | FI_CONTEXT2;
  hints->addr_format = FI_SOCKADDR_IN;
  hints->ep_attr->type = FI_EP_RDM;
  hints->tx_attr->msg_order = hints->rx_attr->msg_order = FI_ORDER_SAS;
  hints->domain_attr->threading = FI_THREAD_DOMAIN;
  fi_info* offers = nullptr;
  must(real<decltype(fi_getinfo)>("fi_getinfo")(FI_VERSION(1, 9), nullptr, nullptr, 0, hints, &offers), "fi_getinfo");
  fi_info* offer = choose_interface(offers, between_hosts);

  fi_av_attr address_attributes{};
  fi_cq_attr queue_attributes{};
  queue_attributes.format = FI_CQ_FORMAT_MSG;
  queue_attributes.wait_obj = FI_WAIT_FD;
  must(real<decltype(fi_fabric)>("fi_fabric")(offer->fabric_attr, &fabric_, nullptr), "fi_fabric");
  must(fi_domain(fabric_, offer, &domain_, nullptr), "fi_domain");
  must(fi_av_open(domain_, &address_attributes, &addresses_, nullptr), "fi_av_open");
  must(fi_cq_open(domain_, &queue_attributes, &queue_, nullptr), "fi_cq_open");
  must(fi_endpoint(domain_, offer, &endpoint_, nullptr), "fi_endpoint");
  must(fi_ep_bind(endpoint_, &addresses_->fid, 0), "fi_ep_bind");
  must(fi_ep_bind(endpoint_, &queue_->fid, FI_TRANSMIT | FI_RECV), "fi_ep_bind");
  must(fi_enable(endpoint_), "fi_enable");
  for (fi_info* info : {hints, offers}) real<decltype(fi_freeinfo)>("fi_freeinfo")(info);
}

Wire::~Wire() {
  for (fid* object : {&endpoint_->fid, &queue_->fid, &addresses_->fid, &domain_->fid, &fabric_->fid}) fi_close(object);
}

sockaddr_in Wire::address() const {
  sockaddr_in own{};
  std::size_t size = sizeof own;
  must(fi_getname(&endpoint_->fid, &own, &size), "fi_getname");
  return own;
}

fi_addr_t Wire::peer_at(const sockaddr_in& address) {
  const SerialCall call;
  const auto [entry, is_new] = peers_.try_emplace({address.sin_addr.s_addr, address.sin_port});
  if (is_new) must(fi_av_insert(addresses_, &address, 1, &entry->second, 0, nullptr) - 1, "fi_av_insert");
  return entry->second;
}

void Wire::disconnect(fi_addr_t peer) {
  const SerialCall call;
  sockaddr_in address{};
  std::size_t size = sizeof address;
  must(fi_av_lookup(addresses_, peer, &address, &size), "fi_av_lookup");
  must(fi_av_remove(addresses_, &peer, 1, 0), "fi_av_remove");
  // The address takes its place again, so that no other peer gets its number.
  must(fi_av_insert(addresses_, &address, 1, &peer, 0, nullptr) - 1, "fi_av_insert");
  disconnected_.insert(peer);
}

Wire::Transfer& Wire::add(std::function<ssize_t(Transfer&)> post, Done done) {
  const auto place = transfers_.emplace(transfers_.end());
  place->post = std::move(post);
  place->done = std::move(done);
  place->place = place;
  return *place;
}

bool Wire::try_to_post(Transfer& transfer) {
  const ssize_t result = transfer.post(transfer);
  if (result < 0 && result != -FI_EAGAIN) {
    transfer.error = static_cast<int>(-result);
    failed_.push_back(&transfer);
  }
  return result != -FI_EAGAIN;
}

bool Wire::send(std::span<const std::byte> bytes, fi_addr_t peer, Tag tag, std::uint64_t flags, WhenBusy when_busy,
                Done done) {
  const SerialCall call;
  Transfer& transfer = add(
      [=, this](Transfer& context) -> ssize_t {
        static const std::string cut_off = variable("STAND_IN_CUT_OFF");
        if (!cut_off.empty()) return cut_off == "silently" ? -FI_EAGAIN : -FI_EHOSTUNREACH;
        if (disconnected_.contains(peer)) return -FI_ECANCELED;
        const iovec piece{const_cast<std::byte*>(bytes.data()), bytes.size()};
        const fi_msg_tagged message{&piece, nullptr, 1, peer, tag, 0, &context, 0};
        return fi_tsendmsg(endpoint_, &message, FI_COMPLETION | flags);
      },
      std::move(done));
  if (!unposted_.contains(peer) && try_to_post(transfer)) return true;
  if (when_busy == WhenBusy::refuse) {
    transfers_.erase(transfer.place);
    return false;
  }
  unposted_[peer].push_back(&transfer);
  return true;
}

void Wire::receive(std::span<std::byte> buffer, Tag tag, Done done) {
  const SerialCall call;
  Transfer& transfer = add(
      [=, this](Transfer& context) {
        return fi_trecv(endpoint_, buffer.data(), buffer.size(), nullptr, FI_ADDR_UNSPEC, tag, 0, &context);
      },
      std::move(done));
  if (unposted_.contains(FI_ADDR_UNSPEC) || !try_to_post(transfer)) unposted_[FI_ADDR_UNSPEC].push_back(&transfer);
}

void Wire::finish(Transfer& transfer, std::size_t size, int error) {
  const Done done = std::move(transfer.done);
  transfers_.erase(transfer.place);
  done(size, error);
}

void Wire::poll() {
  const SerialCall call;
  for (auto due = std::exchange(deferred_, {}); !due.empty(); due.pop_back()) due.back()();
  for (auto& [peer, waiting] : unposted_) {
    while (!waiting.empty() && try_to_post(*waiting.front())) waiting.pop_front();
  }
  std::erase_if(unposted_, [](const auto& entry) { return entry.second.empty(); });
  for (; !failed_.empty(); failed_.pop_front()) finish(*failed_.front(), 0, failed_.front()->error);

  std::array<fi_cq_msg_entry, 16> entries{};
  const ssize_t count = fi_cq_read(queue_, entries.data(), entries.size());
  for (ssize_t index = 0; index < count; ++index) {
    finish(*static_cast<Transfer*>(entries[index].op_context), entries[index].len, 0);
  }
  if (fi_cq_err_entry entry{}; count == -FI_EAVAIL && fi_cq_readerr(queue_, &entry, 0) == 1 && entry.op_context) {
    finish(*static_cast<Transfer*>(entry.op_context), 0, entry.err != 0 ? std::abs(entry.err) : FI_EOTHER);
  }
}

int Wire::wait_descriptor() const {
  int descriptor = -1;
  must(fi_control(&queue_->fid, FI_GETWAIT, &descriptor), "fi_control");
  return descriptor;
}

bool Wire::may_sleep() {
  const SerialCall call;
  fid* queue = &queue_->fid;
  return unposted_.empty() && failed_.empty() && deferred_.empty() && fi_trywait(fabric_, &queue, 1) == 0;
}

}  // namespace fabric_stand_in
