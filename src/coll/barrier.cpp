#include "coll/local.hpp"

namespace starling::coll {
namespace {

/// Dissemination: log n steps, and n log n messages in all.
Routine disseminate(Exchange& exchange) {
  for (int distance = 1; distance < exchange.size(); distance *= 2) {
    exchange.send(exchange.ahead(exchange.rank(), distance), {});
    exchange.receive(exchange.ahead(exchange.rank(), -distance), {});
    co_await exchange.step();
  }
}

/// Everyone reports to rank 0, which lets them go: 2n messages, and one turn on a CPU for each rank.
Routine meet_at_first_rank(Exchange& exchange) {
  if (exchange.rank() == 0) {
    for (int rank = 1; rank < exchange.size(); ++rank) exchange.receive(rank, {});
    co_await exchange.step();
    for (int rank = 1; rank < exchange.size(); ++rank) exchange.send(rank, {});
  } else {
    exchange.send(0, {});
    exchange.receive(0, {});
  }
  co_await exchange.step();
}

/// Only one rank of each host uses the network.
Routine meet_by_hosts(Exchange& exchange) {
  const Buffer nothing;
  co_await exchange.on_host([&] { return local_barrier(exchange); });
  if (exchange.hierarchy()->leads(0)) co_await exchange.among_leaders(0, [&] { return local_barrier(exchange); });
  co_await exchange.on_host([&] { return local_broadcast(exchange, nothing, 0); });
}

Routine inter_barrier(Exchange& exchange) {
  co_await local_barrier(exchange);
  if (exchange.rank() == 0) {
    exchange.send(exchange.remote(0), {});
    exchange.receive(exchange.remote(0), {});
    co_await exchange.step();
  }
  const Buffer nothing;
  co_await local_broadcast(exchange, nothing, 0);
}

Routine meet_on_board(Exchange& exchange) {
  if (!exchange.board()) co_return co_await local_barrier(exchange);
  exchange.meet({});
  co_await exchange.step();
}

}  // namespace

Routine local_barrier(Exchange& exchange) {
  if (exchange.hierarchy()) return meet_by_hosts(exchange);
  return exchange.crowded() && exchange.size() > 2 ? meet_at_first_rank(exchange) : disseminate(exchange);
}

Routine barrier(Exchange& exchange) {
  if (exchange.inter()) return inter_barrier(exchange);
  return exchange.book_board(0) ? meet_on_board(exchange) : local_barrier(exchange);
}

}  // namespace starling::coll
