// A message is one packet on the wire. A write is three: a request, which the target checks against its regions, the
// data, and the target's reply. A read or an atomic is a request and the data. So the target's rules are enforced where
// a real adapter enforces them.
#include "endpoint.hpp"

#include <rdma/fi_cm.h>
#include <rdma/fi_rma.h>

#include <algorithm>
#include <cstring>
#include <memory>
#include <random>
#include <set>
#include <utility>

#include "responder.hpp"

namespace fabric_stand_in {
namespace {

constexpr Wire::Tag message_tag = 0;

Wire* enabled_wire = nullptr;

Fault next_fault = Fault::refusal;
int faults_left = 0;

bool takes_fault(Fault fault) {
  if (next_fault != fault || faults_left == 0) return false;
  --faults_left;
  return true;
}

/// What the provider holds of an operation, from when it is posted until its completion is read.
struct Operation {
  void* context;
  Access memory;
  std::size_t* queue_length;
  const iovec* vector = nullptr;  ///< The application's own, which must not change under FI_ASYNC_IOV.
  iovec vector_as_posted{};
};

class Endpoint : public fid_ep, public Child {
 public:
  using Handle = fid_ep;

  explicit Endpoint(Domain& its_domain) : fid_ep{}, Child(its_domain) {
    fid.fclass = FI_CLASS_EP;
    fid.ops = table_of<fi_ops>([](fi_ops& table) {
      table.close = [](struct fid* self) { return of(self).close(); };
      table.bind = [](struct fid* self, struct fid* other, std::uint64_t) { return of(self).bind(other); };
      table.control = [](struct fid* self, int command, void*) {
        return command == FI_ENABLE ? of(self).enable() : -FI_ENOSYS;
      };
    });
    cm = table_of<fi_ops_cm>([](fi_ops_cm& table) {
      table.getname = [](struct fid* self, void* name, std::size_t* size) { return of(self).get_name(name, *size); };
    });
    msg = table_of<fi_ops_msg>([](fi_ops_msg& table) {
      table.recv = [](fid_ep* self, void* buffer, std::size_t size, void* descriptor, fi_addr_t, void* context) {
        return of(&self->fid).receive({buffer, size}, descriptor, context);
      };
      table.inject = [](fid_ep* self, const void* data, std::size_t size, fi_addr_t peer) {
        return of(&self->fid).inject({static_cast<const std::byte*>(data), size}, peer);
      };
      table.sendmsg = [](fid_ep* self, const fi_msg* message, std::uint64_t flags) {
        return of(&self->fid).send(*message, flags);
      };
    });
    rma = table_of<fi_ops_rma>([](fi_ops_rma& table) {
      table.writemsg = [](fid_ep* self, const fi_msg_rma* message, std::uint64_t flags) {
        return of(&self->fid).write(*message, flags);
      };
      table.readmsg = [](fid_ep* self, const fi_msg_rma* message, std::uint64_t) {
        return of(&self->fid).read(*message);
      };
    });
    ops = table_of<fi_ops_ep>([](fi_ops_ep& table) {
      table.getopt = [](struct fid* self, int level, int option, void* value, std::size_t* size) {
        return level == FI_OPT_ENDPOINT ? of(self).get_option(option, value, *size) : -FI_ENOPROTOOPT;
      };
    });
    if ((domain.capabilities & FI_ATOMIC) == 0) return;
    atomic = table_of<fi_ops_atomic>([](fi_ops_atomic& table) {
      table.readwritemsg = [](fid_ep* self, const fi_msg_atomic* message, fi_ioc* result, void** descriptor,
                              std::size_t results, std::uint64_t flags) {
        return of(&self->fid).update(*message, {}, nullptr, {result, results}, descriptor, flags);
      };
      table.compwritemsg = [](fid_ep* self, const fi_msg_atomic* message, const fi_ioc* expected,
                              void** expected_descriptor, std::size_t count, fi_ioc* result, void** descriptor,
                              std::size_t results, std::uint64_t flags) {
        return of(&self->fid)
            .update(*message, {expected, count}, expected_descriptor, {result, results}, descriptor, flags);
      };
    });
  }

 private:
  static Endpoint& of(struct fid* self) { return object_of<Endpoint>(self); }

  int bind(struct fid* other) {
    if (queue_ && addresses_) return -FI_EOPBADSTATE;
    if (other->fclass == FI_CLASS_AV) addresses_ = &object_of<AddressVector>(other);
    if (other->fclass == FI_CLASS_CQ) queue_ = &object_of<CompletionQueue>(other);
    return 0;
  }

  int enable() {
    if (!addresses_) return -FI_ENOAV;
    if (!queue_) return -FI_ENOCQ;
    register_own_buffers(domain);
    enabled_ = true;
    enabled_wire = &domain.wire;
    responder_.await_request();
    return 0;
  }

  int close() {
    if (has_bound_regions(domain)) return -FI_EBUSY;
    for (const auto& operation : operations_) operation->memory.release();
    enabled_wire = nullptr;
    delete this;
    return 0;
  }

  int get_name(void* name, std::size_t& size) const {
    Address address{domain.wire.address(), domain.job, {}};
    provider_.name.copy(address.provider.data(), address.provider.size() - 1);
    if (std::exchange(size, sizeof address) < sizeof address) return -FI_ETOOSMALL;
    std::memcpy(name, &address, sizeof address);
    return 0;
  }

  /// efa has FI_OPT_EFA_EMULATED_READ, _WRITE and _ATOMICS (prov/efa/src/rdm/efa_rdm_ep_fiops.c).
  int get_option(int option, void* value, std::size_t& size) const {
    const int which = option + (0xefa << 16);
    if (provider_.name != "efa" || fi_version() < FI_VERSION(1, 18) || which < 1 || which > 3) return -FI_ENOPROTOOPT;
    if (std::exchange(size, sizeof(bool)) < sizeof(bool)) return -FI_ETOOSMALL;
    *static_cast<bool*>(value) = which == 3 || is_listed(which == 1 ? "read" : "write", variable("STAND_IN_EMULATED"));
    return 0;
  }

  [[nodiscard]] fi_addr_t wire_peer(fi_addr_t peer) const {
    if (peer >= addresses_->wire_peers.size()) misuse("a peer's address is not in the address vector");
    return addresses_->wire_peers[peer];
  }

  [[nodiscard]] Wire::WhenBusy when_busy() const {
    return provider_.connects ? Wire::WhenBusy::refuse : Wire::WhenBusy::queue;
  }

  /// Returns zero if an operation may be posted.
  [[nodiscard]] ssize_t admit(std::size_t size, std::size_t largest, std::size_t queued, std::size_t most) const {
    if (!enabled_) return -FI_EOPBADSTATE;
    if (size > largest) return -FI_EMSGSIZE;
    return queued < most ? 0 : -FI_EAGAIN;
  }

  [[nodiscard]] std::span<std::byte> owned_part_of(void* context) const {
    const std::size_t size = (domain.mode & FI_CONTEXT2) != 0  ? sizeof(fi_context2)
                             : (domain.mode & FI_CONTEXT) != 0 ? sizeof(fi_context)
                                                               : 0;
    return {static_cast<std::byte*>(context), size};
  }

  std::shared_ptr<Operation> begin(void* context, const Access& memory, std::size_t& queue_length,
                                   const iovec* vector = nullptr) {
    std::ranges::fill(owned_part_of(context), scribble);
    ++queue_length;
    auto operation = std::make_shared<Operation>(Operation{context, memory, &queue_length});
    if (vector && (domain.mode & FI_ASYNC_IOV) != 0) {
      operation->vector = vector;
      operation->vector_as_posted = *vector;
    }
    operations_.insert(operation);
    return operation;
  }

  void end(const std::shared_ptr<Operation>& operation) {
    const auto owned = owned_part_of(operation->context);
    if (std::ranges::count(owned, scribble) != std::ssize(owned)) misuse("a context changed before its completion");
    if (operation->vector && std::memcmp(operation->vector, &operation->vector_as_posted, sizeof(iovec)) != 0) {
      misuse("an iovec changed before its completion, which FI_ASYNC_IOV forbids");
    }
    operation->memory.release();
    --*operation->queue_length;
    operations_.erase(operation);
  }

  Wire::Done completion_of(const std::shared_ptr<Operation>& operation) {
    return [this, operation](std::size_t size, int error) {
      queue_->entries.push_back({operation->context, size, error, [this, operation] { end(operation); }});
    };
  }

  ssize_t receive(const iovec& buffer, void* descriptor, void* context) {
    if (const ssize_t refusal = admit(0, 0, receives_, provider_.receive_queue_size); refusal != 0) return refusal;
    const auto operation = begin(context, access_locally(domain, buffer, descriptor, FI_RECV), receives_);
    domain.wire.receive(operation->memory.bytes, message_tag, completion_of(operation));
    return 0;
  }

  ssize_t inject(std::span<const std::byte> bytes, fi_addr_t peer) {
    if (const ssize_t refusal = admit(bytes.size(), provider_.inject_size, sends_, provider_.send_queue_size);
        refusal != 0) {
      return refusal;
    }
    if (is_device_memory(bytes.data())) misuse("device memory was injected");
    const auto copy = std::make_shared<std::vector<std::byte>>(bytes.begin(), bytes.end());
    const auto done = [this, copy](std::size_t /*size*/, int error) {
      --sends_;
      if (error != 0) queue_->entries.push_back({nullptr, 0, error, [] {}});
    };
    if (!domain.wire.send(*copy, wire_peer(peer), message_tag, 0, when_busy(), done)) return -FI_EAGAIN;
    ++sends_;
    ++library().counters.injections;
    library().counters.bytes_sent += std::ssize(bytes);
    return 0;
  }

  ssize_t send(const fi_msg& message, std::uint64_t flags) {
    if (message.iov_count != 1 || (flags & FI_INJECT) != 0) misuse("a send has one piece here, and no FI_INJECT");
    const iovec& buffer = *message.msg_iov;
    if (const ssize_t refusal = admit(buffer.iov_len, provider_.max_message_size, sends_, provider_.send_queue_size);
        refusal != 0) {
      return refusal;
    }
    const Access memory = access_locally(domain, buffer, message.desc ? *message.desc : nullptr, FI_SEND);
    const auto operation = begin(message.context, memory, sends_, &buffer);
    if (!domain.wire.send(memory.bytes, wire_peer(message.addr), message_tag, flags, when_busy(),
                          completion_of(operation))) {
      end(operation);
      return -FI_EAGAIN;
    }
    library().counters.bytes_sent += std::ssize(memory.bytes);
    return 0;
  }

  /// The operation completes once all its packets have, or at the first failure. The request lasts until then.
  Wire::Done after_packets(int count, const std::shared_ptr<Operation>& operation,
                           const std::shared_ptr<RmaRequest>& request) {
    return [complete = completion_of(operation), left = std::make_shared<int>(count), request](std::size_t /*size*/,
                                                                                               int error) {
      if (*left == 0) return;
      *left = error != 0 ? 0 : *left - 1;
      if (*left == 0) complete(0, error);
    };
  }

  /// Posts a write, a read or an atomic. `access` is what it does to the local buffer: FI_WRITE or FI_READ.
  ssize_t transfer(const fi_msg_rma& message, std::uint64_t access, const std::optional<Atomic>& update = {}) {
    if ((domain.capabilities & access) == 0) misuse("an endpoint lacks FI_READ or FI_WRITE, and was asked for it");
    if (message.iov_count != 1 || message.rma_iov_count != 1) misuse("a write or a read has one piece here");
    const iovec& buffer = *message.msg_iov;
    if (buffer.iov_len != message.rma_iov->len) misuse("the two sides of a write or a read differ in size");
    if (const ssize_t refusal = admit(buffer.iov_len, provider_.max_message_size, sends_, provider_.send_queue_size);
        refusal != 0) {
      return refusal;
    }
    if (takes_fault(Fault::full_queue)) return -FI_EAGAIN;
    if (takes_fault(Fault::refusal)) return -FI_EINVAL;
    const bool writes = access == FI_WRITE;
    const fi_addr_t peer = wire_peer(message.addr);
    const Access memory = access_locally(domain, buffer, message.desc ? *message.desc : nullptr, access, peer);
    const auto operation = begin(message.context, memory, sends_, update ? nullptr : &buffer);
    if (takes_fault(Fault::failed_completion)) {
      completion_of(operation)(0, FI_EIO);
      return 0;
    }

    const auto request =
        std::make_shared<RmaRequest>(RmaRequest{domain.wire.address(), next_tag_ += 2, *message.rma_iov,
                                                writes || update ? FI_REMOTE_WRITE : FI_REMOTE_READ, update});
    const Wire::Done step = after_packets(writes ? 3 : 2, operation, request);
    if (!domain.wire.send(std::as_bytes(std::span(request.get(), 1)), peer, request_tag, 0, when_busy(), step)) {
      end(operation);
      return -FI_EAGAIN;
    }
    if (writes) domain.wire.send(memory.bytes, peer, request->data_tag, 0, Wire::WhenBusy::queue, step);
    domain.wire.receive(writes ? std::span<std::byte>() : memory.bytes, request->data_tag + (writes ? 1 : 0), step);

    Counters& counters = library().counters;
    ++(update ? counters.atomics : writes ? counters.writes : counters.reads);
    if (!update) (writes ? counters.bytes_written : counters.bytes_read) += std::ssize(memory.bytes);
    if (writes && memory.on_device) counters.bytes_written_from_device += std::ssize(memory.bytes);
    return 0;
  }

  ssize_t read(const fi_msg_rma& message) { return transfer(message, FI_READ); }

  ssize_t write(const fi_msg_rma& message, std::uint64_t flags) {
    if ((flags & FI_DELIVERY_COMPLETE) == 0) misuse("a write completes on delivery here");
    return transfer(message, FI_WRITE);
  }

  [[nodiscard]] Word load(const fi_ioc& element, std::size_t size, void** descriptor) const {
    const Access memory = access_locally(domain, {element.addr, size}, descriptor ? *descriptor : nullptr, FI_WRITE);
    Word word{};
    std::ranges::copy(memory.bytes, word.begin());
    memory.release();
    return word;
  }

  /// `expected` is empty unless the atomic compares.
  ssize_t update(const fi_msg_atomic& message, std::span<const fi_ioc> expected, void** expected_descriptor,
                 std::span<const fi_ioc> result, void** result_descriptor, std::uint64_t flags) {
    if ((flags & FI_DELIVERY_COMPLETE) == 0) misuse("an atomic completes on delivery here");
    const auto is_one_element = [](auto vector) { return vector.size() == 1 && vector[0].count == 1; };
    const bool has_operand = message.op != FI_ATOMIC_READ;
    if (!is_one_element(result) || !is_one_element(std::span(message.rma_iov, message.rma_iov_count)) ||
        (has_operand && !is_one_element(std::span(message.msg_iov, message.iov_count))) ||
        (!expected.empty() && !is_one_element(expected))) {
      return -FI_EINVAL;
    }
    fi_atomic_attr attributes{};
    const std::uint64_t form = expected.empty() ? FI_FETCH_ATOMIC : FI_COMPARE_ATOMIC;
    if (const int error = query_atomic(&domain, message.datatype, message.op, &attributes, form); error != 0)
      return error;

    const Atomic request{message.datatype, message.op,
                         has_operand ? load(*message.msg_iov, attributes.size, message.desc) : Word{},
                         expected.empty() ? Word{} : load(expected[0], attributes.size, expected_descriptor)};
    const iovec fetched{result[0].addr, attributes.size};
    const fi_rma_iov target{message.rma_iov->addr, attributes.size, message.rma_iov->key};
    return transfer({&fetched, result_descriptor, 1, message.addr, &target, 1, message.context, 0}, FI_READ, request);
  }

  static constexpr std::byte scribble{0xc5};

  const Provider& provider_ = domain.provider;
  AddressVector* addresses_ = nullptr;
  CompletionQueue* queue_ = nullptr;
  bool enabled_ = false;
  std::size_t sends_ = 0;
  std::size_t receives_ = 0;
  std::set<std::shared_ptr<Operation>> operations_;
  Responder responder_{domain};
  Wire::Tag next_tag_ = Wire::Tag{std::random_device()() | 1U} << 30;  ///< No two processes' requests have the same.
};

}  // namespace

STAND_IN_EXPORT void stand_in_run_adapter() {
  if (enabled_wire) enabled_wire->poll();
}

STAND_IN_EXPORT void stand_in_inject_faults(Fault fault, int count) {
  next_fault = fault;
  faults_left = count;
}

int open_endpoint(fid_domain* domain, fi_info* /*info*/, fid_ep** made, void* /*context*/) {
  *made = new Endpoint(static_cast<Domain&>(*domain));
  return 0;
}

}  // namespace fabric_stand_in
