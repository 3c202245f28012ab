// page.html, with page.css and page.js inside it. The build makes the definition from page_template.cpp.in.
#pragma once

#include <string_view>

namespace starling::cli {

std::string_view page_template();

}  // namespace starling::cli
