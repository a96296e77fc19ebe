#include "capture/injector/short_transfer.h"

#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/uio.h>

#include <algorithm>
#include <climits>
#include <cstddef>
#include <filesystem>

#include "capture/processor/machine_code.h"

namespace vramscope::injector {
namespace {

struct Completion {
    processor::CompletionData head;
    msghdr message;
    int socketType;
    socklen_t socketTypeSize;
    std::array<iovec, IOV_MAX> buffers;
};

/// The most that one call transfers.
constexpr std::uint64_t kLargestCount = 0x7ffff000;

using Buffers = std::vector<iovec>;

Buffers oneBuffer(std::uint64_t address, std::uint64_t size) {
    return {{reinterpret_cast<void*>(address), size}};
}

Buffers readBuffers(const TargetImage& image, std::uint64_t address, std::uint64_t count) {
    Buffers buffers(count <= IOV_MAX ? count : 0);
    return image.read(address, buffers.data(), buffers.size() * sizeof(iovec)) ? buffers : Buffers();
}

/// Only a read from such a device is sure to be whole. Other reads may be short by nature.
bool isEndlessDevice(pid_t pid, std::uint64_t descriptor) {
    std::error_code ignored;
    const auto path = std::filesystem::read_symlink(
        "/proc/" + std::to_string(pid) + "/fd/" + std::to_string(static_cast<int>(descriptor)), ignored);
    return path == "/dev/zero" || path == "/dev/urandom" || path == "/dev/random";
}

bool receives(const SystemCall& call) {
    return call.number == SYS_recvfrom || call.number == SYS_recvmsg;
}

std::uint64_t socketFlags(const SystemCall& call) {
    return call.arguments[call.number == SYS_sendmsg || call.number == SYS_recvmsg ? 2 : 3];
}

/// What the call would have transferred whole. Nothing for a call that makes no such promise.
Buffers promisedBuffers(const SystemCall& call, const TargetImage& image) {
    const SystemCall::Arguments& arguments = call.arguments;
    if (receives(call) && (socketFlags(call) & MSG_WAITALL) == 0) return {};
    switch (call.number) {
    case SYS_read:
        return isEndlessDevice(image.pid(), arguments[0]) ? oneBuffer(arguments[1], arguments[2]) : Buffers();
    case SYS_write:
    case SYS_sendto:
    case SYS_recvfrom:
        return oneBuffer(arguments[1], arguments[2]);
    case SYS_getrandom:
        return oneBuffer(arguments[0], arguments[1]);
    case SYS_sendfile:
        return oneBuffer(0, arguments[3]);
    case SYS_pwritev2: // At an offset, it writes to a file, which no stop interrupts.
        if (static_cast<std::int64_t>(arguments[3]) != -1) return {};
        [[fallthrough]];
    case SYS_writev:
        return readBuffers(image, arguments[1], arguments[2]);
    case SYS_sendmsg:
    case SYS_recvmsg: {
        const msghdr message = image.read<msghdr>(arguments[1]).value_or(msghdr{});
        // The kernel has overwritten the size of the control buffer, so a second call could lose descriptors.
        if (receives(call) && message.msg_control != nullptr) return {};
        return readBuffers(image, reinterpret_cast<std::uint64_t>(message.msg_iov), message.msg_iovlen);
    }
    default:
        return {};
    }
}

Buffers withoutFirst(std::uint64_t bytes, const Buffers& buffers) {
    Buffers rest;
    for (const iovec& buffer : buffers) {
        const std::uint64_t skipped = std::min<std::uint64_t>(bytes, buffer.iov_len);
        bytes -= skipped;
        const std::uint64_t start = reinterpret_cast<std::uint64_t>(buffer.iov_base) + skipped;
        if (skipped < buffer.iov_len)
            rest.push_back({reinterpret_cast<void*>(start), buffer.iov_len - skipped});
    }
    return rest;
}

/// `completion` is the address of the Completion in the target.
SystemCall callForRest(SystemCall call, const Buffers& rest, std::uint64_t completion) {
    SystemCall::Arguments& arguments = call.arguments;
    const auto start = reinterpret_cast<std::uint64_t>(rest.front().iov_base);
    const std::uint64_t message = completion + offsetof(Completion, message);
    switch (call.number) {
    case SYS_read:
    case SYS_write:
        arguments = {arguments[0], start, rest.front().iov_len};
        break;
    case SYS_getrandom:
        arguments = {start, rest.front().iov_len, arguments[2]};
        break;
    case SYS_sendfile:
        arguments[3] = rest.front().iov_len;
        break;
    case SYS_writev:
    case SYS_pwritev2:
        arguments[1] = completion + offsetof(Completion, buffers);
        arguments[2] = rest.size();
        break;
    case SYS_sendto:
    case SYS_sendmsg: // A send that has made progress raises no SIGPIPE.
        return {SYS_sendmsg, {arguments[0], message, (socketFlags(call) | MSG_NOSIGNAL) & ~MSG_FASTOPEN}};
    default:
        return {SYS_recvmsg, {arguments[0], message, socketFlags(call)}};
    }
    return call;
}

/// A datagram is short by nature, even with MSG_WAITALL.
bool isStream(Tracee& tracee, std::uint64_t socket, std::uint64_t completion) {
    const std::uint64_t type = completion + offsetof(Completion, socketType);
    tracee.call(tracee.image().libcFunction("getsockopt"),
                {socket, SOL_SOCKET, SO_TYPE, type, completion + offsetof(Completion, socketTypeSize)});
    return tracee.image().read<int>(type) == SOCK_STREAM;
}

} // namespace

bool completeShortTransfer(Tracee& tracee) {
    if (!tracee.systemCall() || tracee.systemCallResult() <= 0) return false;
    const SystemCall call = *tracee.systemCall();
    const auto done = static_cast<std::uint64_t>(tracee.systemCallResult());
    const Buffers rest = withoutFirst(done, promisedBuffers(call, tracee.image()));
    if (rest.empty() || done >= kLargestCount) return false;
    // glibc keeps nothing in the register that may be lost. Another library that makes its own calls might.
    if (!processor::kCompletionKeepsRegisters && tracee.image().isInOtherLibrary(call.returnAddress))
        return false;

    const std::uint64_t code = tracee.install(processor::completionCode(), sizeof(Completion));
    const std::uint64_t data = code + processor::kLargestPage;
    Completion completion{{done, call}};
    completion.message.msg_iov = reinterpret_cast<iovec*>(data + offsetof(Completion, buffers));
    completion.message.msg_iovlen = rest.size();
    completion.socketTypeSize = sizeof completion.socketType;
    std::ranges::copy(rest, completion.buffers.begin());
    tracee.write(data, &completion, sizeof completion);

    if (receives(call) && !isStream(tracee, call.arguments[0], data)) return false;
    if (receives(call) && (socketFlags(call) & MSG_PEEK) != 0) {
        tracee.resumeWith(call); // It has taken nothing yet.
        return true;
    }
    SystemCall next = callForRest(call, rest, data);
    next.returnAddress = code + processor::kSyscallInstructionBytes;
    tracee.resumeWith(next);
    return true;
}

} // namespace vramscope::injector
