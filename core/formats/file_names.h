// Which files of a folder or an archive are tried as recordings.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace vramscope {

/// The endings of their names.
std::vector<std::string_view> recordingSuffixes();
/// Those of archives and logs, which open only when they are named.
std::vector<std::string_view> otherOpenedSuffixes();

bool isNamedLikeRecording(std::string_view path);
/// PyTorch names a flight recorder's dump by a prefix of the user's and the rank, with no suffix.
bool isNamedLikeDump(std::string_view path);
bool startsDump(std::string_view start);

/// The files in a folder and below it that are tried, in order of their paths.
std::vector<std::string> findRecordings(const std::string& folder);

} // namespace vramscope
