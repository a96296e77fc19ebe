// Which source file of one run is which of another.
#pragma once

#include <map>
#include <set>
#include <string_view>

namespace vramscope {

/// The later path of each earlier file that has one. A job may have moved, so two paths need only end alike,
/// in the file's name at least. The longer the shared end, the sooner they pair, and an end that fits several
/// files pairs none.
std::map<std::string_view, std::string_view> pairFiles(std::set<std::string_view> before,
                                                       std::set<std::string_view> after);

} // namespace vramscope
