#pragma once

#include "core/base/error.h"

namespace vramscope {

/// Why a file cannot be read. The text goes on from the file's name: "is cut short. Copy it again."
class Unreadable : public Error {
public:
    using Error::Error;
};

/// A file of some other kind, which a folder may well hold. The text goes on from the name too: "is empty".
class ForeignFile : public Unreadable {
public:
    /// `hint` is a sentence that only matters to someone who asked for this file.
    explicit ForeignFile(const std::string& finding, const std::string& hint = {})
        : Unreadable(hint.empty() ? finding : finding + " " + hint), findingSize_(finding.size()) {}

    std::string finding() const { return {what(), findingSize_}; }

private:
    std::size_t findingSize_;
};

} // namespace vramscope
