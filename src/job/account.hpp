// What a rank says that it is doing, in words, and how the accounts of many ranks are folded into a few lines.
//
// An account is text with two kinds of thing marked in it: ranks, so that "each waits for the next" can be seen as one
// state, and details, which do not keep ranks apart. The marks are control characters, so a user's name goes in
// through base::printable.
#pragma once

#include <map>
#include <string>
#include <string_view>

#include "job/group.hpp"

namespace starling::job {

/// Such as "rank 3", for use in an account.
std::string mention(Process process);

/// Text for an account that is left out where ranks differ in it. Details do not nest.
std::string as_detail(std::string_view text);

/// An account as it reads for one rank alone.
std::string plain(std::string_view account);

/// A line for each state, or more if the account has more, such as "  ranks 0-6: in MPI_Barrier at heat.c:40\n".
/// Accounts that agree up to their first comma get only a few lines between them.
std::string fold(const std::map<int, std::string>& accounts_by_rank, int job_size);

}  // namespace starling::job
