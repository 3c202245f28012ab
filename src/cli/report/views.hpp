// The three ways to show a profile. Each has a file of its own, and each grows only with the pairs that talk.
#pragma once

#include <string>
#include <string_view>

#include "cli/report/profile.hpp"

namespace starling::cli {

/// For a terminal: about a screen, however many ranks there are.
std::string summary(const Profile& profile);

/// A row for each kind of traffic and pair. It holds no name of the user's, so a spreadsheet finds no formula in it.
std::string csv(const Profile& profile);

/// HTML that needs no other file.
std::string page(const Profile& profile, std::string_view title);

}  // namespace starling::cli
