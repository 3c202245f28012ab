// The part of a profile that is about call sites: their times, and the delays that late ranks caused between them.
#pragma once

#include <span>
#include <string>

#include "cli/report/json.hpp"
#include "cli/report/profile.hpp"

namespace starling::cli {

/// Fills in the profile's sites and delays from the ranks' entries.
void read_sites(const JsonFile& file, std::span<const JsonFile::Value> entries, Profile& profile);

/// Gives printable text such as "MPI_Recv at heat.c:12".
std::string site_text(const Profile::Site& site);

}  // namespace starling::cli
