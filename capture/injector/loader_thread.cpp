#include "capture/injector/loader_thread.h"

#include <dlfcn.h>
#include <sys/mman.h>
#include <sys/uio.h>
#include <unistd.h>

#include <array>
#include <cstddef>

#include "capture/injector/tracee.h"

// The thread's whole program. It is copied into the target, and gets a Parameters in rdi.
asm(R"(
    .pushsection .rodata
    .intel_syntax noprefix
vramscope_loader_start:
    endbr64
    push rbx
    mov rbx, rdi
    mov rdi, [rbx + 32]
    call [rbx + 24]         # pthread_detach(thread)
    lea rdi, [rbx + 1024]
    mov esi, 2
    call [rbx]              # dlopen(library, RTLD_NOW)
    test rax, rax
    jz 2f
    mov rdi, rax
    lea rsi, [rbx + 48]
    call [rbx + 8]          # dlsym(handle, entry)
    test rax, rax
    jz 2f
    call rax
    mov qword ptr [rbx + 40], 1
    pop rbx
    ret
2:  call [rbx + 16]         # dlerror(), copied into `error`
    test rax, rax
    jz 4f
    mov rsi, rax
    lea rdi, [rbx + 128]
    mov ecx, 895
3:  lodsb
    stosb
    test al, al
    loopnz 3b
4:  mov qword ptr [rbx + 40], 2
    pop rbx
    ret
vramscope_loader_end:
    .att_syntax
    .popsection
)");
// NOLINTNEXTLINE(modernize-avoid-c-arrays, readability-identifier-naming)
extern "C" [[gnu::visibility("hidden")]] const char vramscope_loader_start[], vramscope_loader_end[];

namespace vramscope::injector {
namespace {

constexpr std::uint64_t kPage = 4096;

struct Parameters {
    std::uint64_t dlopen, dlsym, dlerror, pthreadDetach;
    std::uint64_t thread;
    enum : std::uint64_t { Loading, Loaded, Failed } outcome;
    std::array<char, 80> entry;
    std::array<char, 896> error;
    std::array<char, kPage - 1024> library;
};
static_assert(offsetof(Parameters, thread) == 32 && offsetof(Parameters, outcome) == 40 &&
              offsetof(Parameters, entry) == 48);
static_assert(offsetof(Parameters, error) == 128 && offsetof(Parameters, library) == 1024 && RTLD_NOW == 2);

/// Returns the address of the parameters in the target.
std::uint64_t startThread(pid_t pid, const TargetImage& image, const Parameters& parameters) {
    const std::uint64_t mmapAt = image.libcFunction("mmap");
    const std::uint64_t mprotectAt = image.libcFunction("mprotect");
    const std::uint64_t createAt = image.libcFunction("pthread_create");

    Tracee tracee(pid, image);
    const std::uint64_t code = tracee.call(
        mmapAt, {0, 2 * kPage, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, ~std::uint64_t{0}, 0});
    if (code == ~std::uint64_t{0}) throw Error("it has no memory to spare");
    const std::uint64_t data = code + kPage;
    tracee.write(code, vramscope_loader_start,
                 static_cast<std::size_t>(vramscope_loader_end - vramscope_loader_start));
    tracee.write(data, &parameters, sizeof parameters);
    if (static_cast<int>(tracee.call(mprotectAt, {code, kPage, PROT_READ | PROT_EXEC})) != 0) {
        throw Error("a security policy forbids it to run new code. Start it with `vramscope record`");
    }
    if (const auto error =
            static_cast<int>(tracee.call(createAt, {data + offsetof(Parameters, thread), 0, code, data}))) {
        throw Error("it cannot start a thread: " + describeErrno(error));
    }
    return data;
}

} // namespace

void loadInProcess(pid_t pid, const std::string& library, const std::string& entry) {
    const TargetImage image(pid);
    Parameters parameters{image.libcFunction("dlopen"), image.libcFunction("dlsym"),
                          image.libcFunction("dlerror"), image.libcFunction("pthread_detach")};
    if (library.size() >= parameters.library.size()) throw Error("the path " + library + " is too long");
    library.copy(parameters.library.data(), library.size());
    entry.copy(parameters.entry.data(), parameters.entry.size() - 1);

    const iovec remote{reinterpret_cast<void*>(startThread(pid, image, parameters)), sizeof parameters};
    const iovec local{&parameters, sizeof parameters};
    // The job may be holding the loader's lock, as it does for seconds while it imports PyTorch.
    for (int waited = 0; parameters.outcome == Parameters::Loading; ++waited) {
        if (waited == 30'000) throw Error("it has been loading another library for 30 s. Try again");
        usleep(1000);
        if (process_vm_readv(pid, &local, 1, &remote, 1, 0) < 0) throw Error("it has ended");
    }
    parameters.error.back() = '\0';
    if (parameters.outcome != Parameters::Loaded)
        throw Error(std::string("it could not load the agent: ") + parameters.error.data());
}

} // namespace vramscope::injector
