// The standard's point-to-point operations. Arguments are valid; any destination or source may be no_process.
//
// An operation that delivers a status reports its failure beside it, in an Outcome. Other failures are thrown.
#pragma once

#include "datatype/buffer.hpp"
#include "message/request.hpp"
#include "message/scope.hpp"
#include "message/send.hpp"

namespace starling::message {

void send(Scope& scope, const Buffer& data, int destination, Postmark postmark, Mode mode);
Ref<Request> start_send(Scope& scope, const Buffer& data, int destination, Postmark postmark, Mode mode);
Ref<Request> prepare_send(Scope& scope, const Buffer& data, int destination, Postmark postmark, Mode mode);

Outcome receive(Scope& scope, const Buffer& room, int source, int tag);
Ref<Request> start_receive(Scope& scope, const Buffer& room, int source, int tag);
Ref<Request> prepare_receive(Scope& scope, const Buffer& room, int source, int tag);

/// `data` and `room` may be the same buffer, which is then replaced.
Outcome send_receive(Scope& scope, const Buffer& data, int destination, Postmark postmark, const Buffer& room,
                     int source, int receive_tag);
Ref<Request> start_send_receive(Scope& scope, const Buffer& data, int destination, Postmark postmark,
                                const Buffer& room, int source, int receive_tag);

}  // namespace starling::message
