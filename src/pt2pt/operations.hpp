// The standard's point-to-point operations. The arguments have been checked, and any destination or source may be
// no_process. `start_` makes the nonblocking form of an operation, and `prepare_` the persistent one.
//
// An operation that delivers a status reports its failure beside it, in an Outcome. Other failures are thrown.
#pragma once

#include "datatype/buffer.hpp"
#include "pt2pt/communicator.hpp"
#include "pt2pt/protocols/send.hpp"
#include "request/request.hpp"

namespace starling::pt2pt {

/// The request of a send to no_process, or on a revoked communicator, which is then the request's error.
Ref<Request> send_nothing(PointToPointComm& comm);

void send(PointToPointComm& comm, const Buffer& data, int destination, TagAndFlags tag_and_flags, SendMode mode);
Ref<Request> start_send(PointToPointComm& comm, const Buffer& data, int destination, TagAndFlags tag_and_flags,
                        SendMode mode);
Ref<Request> prepare_send(PointToPointComm& comm, const Buffer& data, int destination, TagAndFlags tag_and_flags,
                          SendMode mode);

Outcome receive(PointToPointComm& comm, const Buffer& buffer, int source, int tag);
Ref<Request> start_receive(PointToPointComm& comm, const Buffer& buffer, int source, int tag);
Ref<Request> prepare_receive(PointToPointComm& comm, const Buffer& buffer, int source, int tag);

/// `data` and `buffer` may be the same buffer, which is then replaced.
Outcome send_receive(PointToPointComm& comm, const Buffer& data, int destination, TagAndFlags tag_and_flags,
                     const Buffer& buffer, int source, int receive_tag);
Ref<Request> start_send_receive(PointToPointComm& comm, const Buffer& data, int destination, TagAndFlags tag_and_flags,
                                const Buffer& buffer, int source, int receive_tag);

}  // namespace starling::pt2pt
