// What the frames of a stack say about PyTorch, from their files and functions. A path may be from Windows.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace vramscope {

/// The function of a made-up innermost frame, which says that the frames around it are those of the forward
/// operator, and that the work itself was done in backward.
inline constexpr std::string_view kBackwardFrame = "autograd::Engine::(backward)";

/// Whether it is in Python source, a notebook cell or a script with no suffix, and not in native code.
bool isPythonFrame(std::string_view path, int line);
/// "forward" for "Net.forward". A live capture names a method's class too, and PyTorch's files do not.
inline std::string_view withoutClass(std::string_view function) {
    return function.substr(function.rfind('.') + 1);
}

/// Whether a stack that starts in this function is of the program's main thread or of one that Python
/// started, and not of a thread of PyTorch's that has called back into Python.
inline bool isProgramEntry(std::string_view function) {
    return function == "<module>" || function == "_run_module_as_main" || function == "_bootstrap";
}
/// The method in which a module does its work.
inline constexpr std::string_view kForwardMethod = "forward";

/// Whose code a frame is in.
enum class FrameHome : std::uint8_t { Native, TorchOrPython, Package, Job };
FrameHome homeOf(std::string_view path, int line);
/// Whether it is in an installed package, PyTorch included.
bool isInstalled(std::string_view path);
/// Whether a DataLoader gets its samples and collates them inside a frame of that file.
inline bool isLoaderFetch(std::string_view path) {
    return path.ends_with("utils/data/_utils/fetch.py");
}
bool isInOptimizerPackage(std::string_view path);

/// The part of a training step that everything inside the frame belongs to.
enum class FrameRole : std::uint8_t { Other, Module, Optimizer, Backward };
FrameRole roleOfFrame(std::string_view path, std::string_view function);

/// What the tensors that are made or freed inside a frame are for. These are bits.
enum FrameHint : unsigned {
    MakesParameters = 1,
    MakesOptimizerState = 2,
    ClearsGradients = 4,
    InConstructor = 8,
    MakesBuckets = 16
};
unsigned hintsOfFrame(std::string_view path, std::string_view function);

/// These are for native frames.
bool isAutogradNodeFrame(std::string_view function);
/// Not empty() and its like, which every operator calls for its output.
bool isOperatorFrame(std::string_view function);
/// "MulBackward0" for "torch::autograd::generated::MulBackward0::apply(...)".
std::string shortNativeName(std::string_view function);

} // namespace vramscope
