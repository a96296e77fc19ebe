#pragma once

namespace vramscope {

enum class GroupBy { Site, Module, Category, Stream, Owner };

} // namespace vramscope
