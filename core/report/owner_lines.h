// A census's owners as a few lines for a terminal.
#pragma once

#include "core/present/findings/verdict.h"

namespace vramscope {

class OwnerLines {
public:
    /// A leak's pace goes beside its owner.
    OwnerLines(const Recording& recording, CensusId census, const Verdicts& verdicts);

    /// The spaces that are worth a look, the main one first.
    const std::vector<MemorySpace>& spaces() const { return spaces_; }
    /// How many lines it would take to show all that is not a trifle.
    std::size_t linesWanted(MemorySpace space) const;
    /// What does not fit is summed up in the last.
    std::vector<std::string> lines(MemorySpace space, std::size_t most, std::size_t columns) const;

private:
    /// An owner, or all of a model's parameters or the like.
    struct Line {
        std::string path, remark;
        std::int64_t bytes = 0, tensors = 0;
        bool isBlamed = false;
    };

    void gather(const Recording& recording, CensusId census, const Verdicts& verdicts);

    std::vector<MemorySpace> spaces_;
    std::map<MemorySpace, std::vector<Line>> lines_;
};

} // namespace vramscope
