// S3, through the client that the user has: the AWS command line, or else boto3. Both find the credentials,
// the region and AWS_ENDPOINT_URL by themselves.
#pragma once

#include <string>
#include <vector>

namespace vramscope::s3 {

inline bool isUrl(std::string_view path) {
    return path.starts_with("s3://");
}

/// All of these throw Error.
void requireClientFor(const std::string& url);
void upload(const std::string& path, const std::string& url);

/// Returns the paths with each URL replaced by a copy, which lasts until the program ends. A URL may name an
/// object, or a folder of them.
std::vector<std::string> localCopies(std::vector<std::string> paths);

} // namespace vramscope::s3
