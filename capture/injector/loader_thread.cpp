#include "capture/injector/loader_thread.h"

#include <unistd.h>

#include <cstddef>

#include "capture/injector/thread_choice.h"
#include "capture/processor/machine_code.h"

namespace vramscope::injector {
namespace {

using processor::LoaderData;

/// Returns the address of the parameters in the target.
std::uint64_t startThread(const TargetImage& image, const LoaderData& parameters) {
    // pthread_create gets a stack of ours, since the borrowed thread may have little to spare.
    constexpr std::size_t kDataAndStack = sizeof parameters + (128 << 10);
    const std::uint64_t create = image.libcFunction("pthread_create");

    const auto tracee = borrowThread(image);
    const std::uint64_t code = tracee->install(processor::loaderCode(), kDataAndStack);
    const std::uint64_t data = code + processor::kLargestPage;
    tracee->write(data, &parameters, sizeof parameters);
    if (const auto error = static_cast<int>(
            tracee->call(create, {data + offsetof(LoaderData, thread), 0, code, 0}, data + kDataAndStack))) {
        throw Error("it cannot start a thread: " + describeErrno(error));
    }
    return data;
}

} // namespace

void loadInProcess(const TargetImage& image, const std::string& library, const std::string& entry) {
    LoaderData parameters{image.libcFunction("dlopen"), image.libcFunction("dlsym"),
                          image.libcFunction("dlerror"), image.libcFunction("pthread_detach"),
                          image.libcFunction("__register_atfork")};
    if (library.size() >= parameters.library.size()) throw Error("the path " + library + " is too long");
    library.copy(parameters.library.data(), library.size());
    entry.copy(parameters.entry.data(), parameters.entry.size() - 1);

    const std::uint64_t remote = startThread(image, parameters);
    // The job may be holding the loader's lock, as it does for seconds while it imports PyTorch.
    for (int waited = 0; parameters.outcome == LoaderData::Loading; ++waited) {
        if (waited == 30'000) throw Error("it has been loading another library for 30 s. Try again");
        usleep(1000);
        image.read(remote, &parameters, sizeof parameters);
        image.requireUnchanged();
    }
    if (parameters.outcome == LoaderData::Loaded) return;
    image.read(remote, &parameters,
               sizeof parameters); // The last copy may have seen the outcome before the error.
    parameters.error.back() = '\0';
    throw Error(std::string("it could not load the agent: ") + parameters.error.data());
}

} // namespace vramscope::injector
