// Two-phase collective I/O (collective buffering), which turns many ranks' short interleaved runs into a few large
// system calls.
//
// Each aggregator is an ordinary rank that has a file domain (file_domains.hpp), and handles one window of it in each
// round. In a round, each rank that has data in a window sends the aggregator a header, and then a list of the runs
// where the data lies. Then the data moves directly between the message and the window, through a datatype built from
// that list.
//
// A header names the next round in which its sender has data for that aggregator. So after one initial all-to-all, no
// round involves every rank, and an empty window costs nothing. Each rank goes through its rounds in order, so the
// ranks cannot deadlock.
//
// A rank that cannot get its data from a GPU sends headers with no runs, so the file never gets bytes that it did not
// give.
#pragma once

#include "io/error_agreement.hpp"
#include "io/file_domains.hpp"
#include "io/transfer.hpp"

namespace starling::io {

/// Collective. `aggregators` has the rank of each of the domains' aggregators. The transfer's positions must be
/// ascending, and those of a read must lie within the file.
coll::Coroutine transfer_in_two_phases(coll::Exchange& exchange, Storage& storage, const FileTransfer& transfer,
                                       const FileDomains& domains, std::span<const int> aggregators,
                                       ErrorAgreement& agreement);

}  // namespace starling::io
