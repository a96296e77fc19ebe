#pragma once

#include <span>

#include "core/base/error.h"
#include "core/store/rows.h"

namespace vramscope {

/// A recording's file was changed or became unreadable while rows were still to be read from it.
class RowsLost : public Error {
public:
    using Error::Error;
};

enum class PagedTable { Slices, GpuWork, Memory };

/// Where a recording's pages can be read back from. For any thread.
class Archive {
public:
    virtual ~Archive() = default;

    /// Whether it has the page in its final state. `device` is 0 but for memory.
    virtual bool holds(PagedTable table, int device, std::size_t page) const = 0;
    /// These throw RowsLost.
    virtual void read(int device, std::size_t page, std::span<Slice> rows) const = 0;
    virtual void read(int device, std::size_t page, std::span<GpuWork> rows) const = 0;
    virtual void read(int device, std::size_t page, std::span<MemoryEvent> rows) const = 0;
};

} // namespace vramscope
