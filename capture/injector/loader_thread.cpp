#include "capture/injector/loader_thread.h"

#include <dlfcn.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <cstddef>
#include <ctime>

#include "capture/injector/thread_choice.h"

// The thread's whole program, and its fork handlers. They are copied into the target, one page before their
// Parameters. A child forked in the middle of dlopen would have a locked, half-built list of libraries, so
// forks and the loading take turns.
asm(R"(
    .pushsection .rodata
    .intel_syntax noprefix
    .set .Lparameters, vramscope_loader_start + 4096
    .set .Ldlopen, 0
    .set .Ldlsym, 8
    .set .Ldlerror, 16
    .set .LpthreadDetach, 24
    .set .LregisterAtfork, 32
    .set .Lthread, 40
    .set .Loutcome, 48
    .set .LforksUnderWay, 56
    .set .LisLoading, 60
    .set .LforkNapsLeft, 64
    .set .Lnap, 72
    .set .LthreadName, 88
    .set .Lentry, 104
    .set .Lerror, 192
    .set .Llibrary, 1024
vramscope_loader_start:
    endbr64
    push rbx
    lea rbx, [rip + .Lparameters]
    mov eax, 157
    mov edi, 15
    lea rsi, [rbx + .LthreadName]
    syscall                                 # prctl(PR_SET_NAME, threadName)
    mov rdi, [rbx + .Lthread]
    call [rbx + .LpthreadDetach]
    lea rdi, [rip + .LbeforeFork]
    lea rsi, [rip + .LafterForkInParent]
    lea rdx, [rip + .LafterForkInChild]
    xor ecx, ecx
    call [rbx + .LregisterAtfork]
    lock inc dword ptr [rbx + .LisLoading]
1:  call .LtakeNap                          # At least once, for a fork that began without our handlers.
    cmp dword ptr [rbx + .LforksUnderWay], 0
    jg 1b
    lea rdi, [rbx + .Llibrary]
    mov esi, 2
    call [rbx + .Ldlopen]                   # dlopen(library, RTLD_NOW)
    test rax, rax
    jz 2f
    mov rdi, rax
    lea rsi, [rbx + .Lentry]
    call [rbx + .Ldlsym]
    test rax, rax
    jz 2f
    mov dword ptr [rbx + .LisLoading], 0    # Before glibc 2.36, a waiting fork would block its pthread_atfork.
    call rax
    mov qword ptr [rbx + .Loutcome], 1
    pop rbx
    ret
2:  call [rbx + .Ldlerror]
    mov dword ptr [rbx + .LisLoading], 0
    test rax, rax
    jz 4f
    mov rsi, rax
    lea rdi, [rbx + .Lerror]
    mov ecx, .Llibrary - .Lerror - 1
3:  lodsb
    stosb
    test al, al
    loopnz 3b
4:  mov qword ptr [rbx + .Loutcome], 2
    pop rbx
    ret

.LbeforeFork:
    endbr64
    lock inc dword ptr [rip + .Lparameters + .LforksUnderWay]
    cmp dword ptr [rip + .Lparameters + .LisLoading], 0
    je 5f
    lock dec dword ptr [rip + .Lparameters + .LforkNapsLeft]
    js 5f
    lock dec dword ptr [rip + .Lparameters + .LforksUnderWay]
    call .LtakeNap
    jmp .LbeforeFork
5:  ret
.LafterForkInParent:
    endbr64
    lock dec dword ptr [rip + .Lparameters + .LforksUnderWay]
    ret
.LafterForkInChild:
    endbr64
    mov dword ptr [rip + .Lparameters + .LisLoading], 0
    ret
.LtakeNap:
    mov eax, 35
    lea rdi, [rip + .Lparameters + .Lnap]
    xor esi, esi
    syscall                                 # nanosleep(&nap, nullptr)
    ret
vramscope_loader_end:
    .att_syntax
    .popsection
)");
// NOLINTNEXTLINE(modernize-avoid-c-arrays, readability-identifier-naming)
extern "C" [[gnu::visibility("hidden")]] const char vramscope_loader_start[], vramscope_loader_end[];

namespace vramscope::injector {
namespace {

struct Parameters {
    std::uint64_t dlopen, dlsym, dlerror, pthreadDetach, registerAtfork;
    std::uint64_t thread = 0;
    enum : std::uint64_t { Loading, Loaded, Failed } outcome = Loading;
    std::int32_t forksUnderWay = 0;
    std::int32_t isLoading = 0;
    /// How often forks may still sleep while dlopen runs, all together. They cannot wait for ever, since one
    /// may hold the lock that dlopen waits for.
    std::int32_t forkNapsLeft = 1000;
    timespec nap{0, 2'000'000};
    std::array<char, 16> threadName{"vramscope-load"};
    std::array<char, 88> entry{};
    std::array<char, 832> error{};
    std::array<char, Tracee::kPage - 1024> library{};
};
static_assert(offsetof(Parameters, thread) == 40 && offsetof(Parameters, forksUnderWay) == 56 &&
              offsetof(Parameters, nap) == 72 && offsetof(Parameters, entry) == 104 &&
              offsetof(Parameters, error) == 192 && offsetof(Parameters, library) == 1024);
static_assert(RTLD_NOW == 2 && SYS_prctl == 157 && PR_SET_NAME == 15 && SYS_nanosleep == 35);

/// Returns the address of the parameters in the target.
std::uint64_t startThread(const TargetImage& image, const Parameters& parameters) {
    // pthread_create gets a stack of ours, since the borrowed thread may have little to spare.
    constexpr std::size_t kDataAndStack = sizeof parameters + (128 << 10);
    const std::uint64_t create = image.libcFunction("pthread_create");

    const auto tracee = borrowThread(image);
    const std::uint64_t code = tracee->install({vramscope_loader_start, vramscope_loader_end}, kDataAndStack);
    const std::uint64_t data = code + Tracee::kPage;
    tracee->write(data, &parameters, sizeof parameters);
    if (const auto error = static_cast<int>(
            tracee->call(create, {data + offsetof(Parameters, thread), 0, code, 0}, data + kDataAndStack))) {
        throw Error("it cannot start a thread: " + describeErrno(error));
    }
    return data;
}

} // namespace

void loadInProcess(const TargetImage& image, const std::string& library, const std::string& entry) {
    Parameters parameters{image.libcFunction("dlopen"), image.libcFunction("dlsym"),
                          image.libcFunction("dlerror"), image.libcFunction("pthread_detach"),
                          image.libcFunction("__register_atfork")};
    if (library.size() >= parameters.library.size()) throw Error("the path " + library + " is too long");
    library.copy(parameters.library.data(), library.size());
    entry.copy(parameters.entry.data(), parameters.entry.size() - 1);

    const std::uint64_t remote = startThread(image, parameters);
    // The job may be holding the loader's lock, as it does for seconds while it imports PyTorch.
    for (int waited = 0; parameters.outcome == Parameters::Loading; ++waited) {
        if (waited == 30'000) throw Error("it has been loading another library for 30 s. Try again");
        usleep(1000);
        image.read(remote, &parameters, sizeof parameters);
        image.requireUnchanged();
    }
    parameters.error.back() = '\0';
    if (parameters.outcome != Parameters::Loaded)
        throw Error(std::string("it could not load the agent: ") + parameters.error.data());
}

} // namespace vramscope::injector
